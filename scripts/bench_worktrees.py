"""Measures what reusing worktrees saves: bench_worktrees.py BINARY [pool | build].

pool:  a ticket's worktree of 3,000 files from the pool, against `git worktree add`.
build: a later ticket's first `cargo test`, against the first ticket's cold one.
       It fetches the crate `regex`.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FILES = 3000
TICKETS = 8

PYTHON_AGENT = """
case $DEEPWORK_PHASE in
tests) printf 'import unittest, %s\\nclass T(unittest.TestCase):\\n def test(self): pass\\n' \\
           "$DEEPWORK_ITEM" > "test_$DEEPWORK_ITEM.py" ;;
code) echo > "$DEEPWORK_ITEM.py" ;;
*) echo '{"verdict": "pass"}' > "$DEEPWORK_RESULT" ;;
esac
"""

# Like a real agent, it runs the tests before it changes anything.
RUST_AGENT = """
if [ "$DEEPWORK_PHASE" = work ]; then
    python3 -c 'import subprocess, time
start = time.perf_counter()
subprocess.run(["cargo", "test", "--offline"], check=True, capture_output=True)
print(time.perf_counter() - start)' >> "$1/builds" || exit
    echo "// $DEEPWORK_ITEM" >> src/lib.rs
fi
"""

CRATE = {
    "Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n[dependencies]\nregex = "1"\n',
    "src/lib.rs": '#[test]\nfn matches() { assert!(regex::Regex::new("a").is_ok()); }\n',
}


@dataclass
class Project:
    binary: Path
    folder: Path

    def call(self, *words: str | Path) -> str:
        """Runs a program in the repository, and returns its standard error."""
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "DEEPWORK_LOG": "debug"}
        done = subprocess.run(
            words, cwd=self.folder / "repo", env=env, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            sys.exit(f"{shlex.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
        return done.stderr

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self.folder / "repo" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def commit(self) -> None:
        self.call("git", "init")
        self.call("git", "config", "user.name", "Benchmark")
        self.call("git", "config", "user.email", "benchmark@example.com")
        self.call("git", "add", "--all")
        self.call("git", "commit", "--message=Start")

    def run(self, agent: str, tickets: list[dict[str, Any]], *flags: str) -> str:
        """Runs the tickets one after another, and returns the log."""
        kit = self.folder / "kit"
        kit.mkdir()
        (kit / "agent.sh").write_text(agent)
        plan = {"goal": "Measure", "suite": [], "lint": [], "ticket": tickets}
        (kit / "plan.json").write_text(json.dumps(plan))
        return self.call(
            self.binary,
            "run",
            f"--plan={kit / 'plan.json'}",
            f"--agent=cmd:{shlex.join(['sh', str(kit / 'agent.sh'), str(kit)])}",
            f"--allow-write={kit}",
            "--approve=off",
            "--concurrency=1",
            *flags,
        )


def card(name: str, **fields: Any) -> dict[str, Any]:
    texts = ("title", "deliverable", "implement", "commit")
    return {"id": name} | dict.fromkeys(texts, f"Add {name}") | fields


def show(what: str, fast: float, against: str, slow: float) -> None:
    print(f"{what}: {fast * 1000:.0f} ms; {against}: {slow * 1000:.0f} ms; {slow / fast:.1f}x")


def measure_pool(project: Project) -> None:
    project.write({f"data/{n % 60}/{n}.txt": f"line {n}\n" * 200 for n in range(FILES)})
    project.commit()
    added = []
    for number in range(TICKETS):
        start = time.perf_counter()
        project.call("git", "worktree", "add", "--detach", f"../added-{number}")
        added.append(time.perf_counter() - start)

    tickets = [
        card(
            name,
            files=[f"{name}.py", f"test_{name}.py"],
            test_first="It can be imported",
            test=f"python3 -m unittest test_{name}",
        )
        for name in (f"module{number}" for number in range(TICKETS))
    ]
    log = project.run(PYTHON_AGENT, tickets)
    # The first ticket finds the pool empty.
    _, *reused = re.findall(r"the worktree of \S+-kan-\d+ took (\d+) µs", log)
    from_pool = statistics.median(int(micros) / 1e6 for micros in reused)
    show("a worktree from the pool", from_pool, "git worktree add", statistics.median(added))


def measure_build(project: Project) -> None:
    project.write(CRATE)
    project.call("cargo", "generate-lockfile")
    project.commit()
    tickets = [
        card(f"note{number}", kind="chore", files=["src/lib.rs"], test="cargo test")
        for number in range(4)
    ]
    project.run(RUST_AGENT, tickets, "--verify=off")
    cold, *warm = map(float, (project.folder / "kit/builds").read_text().split())
    show("a later ticket's build", statistics.median(warm), "a cold build", cold)


def main() -> None:
    measures = {"pool": measure_pool, "build": measure_build}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("measure", nargs="?", choices=measures)
    args = parser.parse_args()
    for name in [args.measure] if args.measure else measures:
        with tempfile.TemporaryDirectory() as folder:
            measures[name](Project(args.binary.resolve(), Path(folder).resolve()))


if __name__ == "__main__":
    main()
