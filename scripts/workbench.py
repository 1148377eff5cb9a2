"""What the benchmarks share: a throw-away repository, instant agents, and one way to print a ratio."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PYTHON = os.path.realpath(sys.executable)

# Does a `module_card` at once and approves everything. In `code` it first sleeps for as long
# as the file named after its ticket says, if the kit has one.
AGENT = """
case $DEEPWORK_PHASE in
tests) printf 'import unittest, %s\\nclass T(unittest.TestCase):\\n def test(self): pass\\n' \\
           "$DEEPWORK_ITEM" > "test_$DEEPWORK_ITEM.py" ;;
code) [ -f "$1/$DEEPWORK_ITEM" ] && sleep "$(cat "$1/$DEEPWORK_ITEM")"
      echo > "$DEEPWORK_ITEM.py" ;;
*) echo '{"verdict": "pass"}' > "$DEEPWORK_RESULT" ;;
esac
"""


@dataclass
class Project:
    binary: Path
    folder: Path

    def __post_init__(self) -> None:
        self.root, self.kit = self.folder / "repo", self.folder / "kit"
        self.root.mkdir(parents=True)
        self.kit.mkdir()
        self.env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "XDG_CONFIG_HOME": str(self.kit)}
        self.env["DEEPWORK_WORKTREES"] = str(self.folder / "worktrees")
        # The plan's `setup`, `suite` and `lint`. One that is left out is detected.
        self.commands: dict[str, str | list[str]] = {"suite": [], "lint": []}
        # What the tests may use beyond the default policy.
        self.grants = [f"--allow-read={sys.base_prefix}"]

    def beside(self, name: str) -> "Project":
        return Project(self.binary, self.folder / name)

    def call(self, *words: str | Path) -> str:
        """Runs a program in the repository, and returns its standard error."""
        done = subprocess.run(words, cwd=self.root, env=self.env, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{shlex.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
        return done.stderr

    def timed(self, *words: str | Path) -> float:
        start = time.perf_counter()
        self.call(*words)
        return time.perf_counter() - start

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def commit(self, filler: int = 0) -> None:
        """Makes the repository, with this many more small files."""
        self.write({f"data/{n % 60}/{n}.txt": f"line {n}\n" * 200 for n in range(filler)})
        self.call("git", "init")
        self.call("git", "config", "user.name", "Benchmark")
        self.call("git", "config", "user.email", "benchmark@example.com")
        self.call("git", "add", "--all")
        self.call("git", "commit", "--allow-empty", "--message=Start")

    def run_words(self, tickets: list[dict[str, Any]], *flags: str, agent: str = AGENT) -> list[str]:
        """The command that runs these tickets. The agent is a shell script that is given the kit."""
        (self.kit / "agent.sh").write_text(agent)
        plan = {"goal": "Measure", **self.commands, "ticket": tickets}
        (self.kit / "plan.json").write_text(json.dumps(plan))
        return [
            str(self.binary),
            "run",
            f"--plan={self.kit / 'plan.json'}",
            f"--agent=cmd:{shlex.join(['sh', str(self.kit / 'agent.sh'), str(self.kit)])}",
            f"--allow-write={self.kit}",
            *self.grants,
            "--approve=off",
            *flags,
        ]


def card(name: str, **fields: Any) -> dict[str, Any]:
    return {"id": name} | dict.fromkeys(("title", "deliverable", "implement", "commit"), f"Add {name}") | fields


def module_card(name: str, **fields: Any) -> dict[str, Any]:
    """A feature: an empty Python module and a test that imports it."""
    test = [PYTHON, "-m", "unittest", f"test_{name}"]
    return card(name, files=[f"{name}.py", f"test_{name}.py"], test_first="It can be imported", test=test, **fields)


def show(what: str, seconds: float, against: str, their_seconds: float) -> None:
    def text(value: float) -> str:
        return f"{value:.1f} s" if value >= 2 else f"{value * 1000:.1f} ms"

    ratio = seconds / their_seconds
    print(
        f"{what}: {text(seconds)}; {against}: {text(their_seconds)}; ratio {ratio:.3f} (1/{1 / ratio:.1f})", flush=True
    )


def main(description: str | None, measures: dict[str, Callable[[Project], None]]) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("measure", nargs="?", choices=measures)
    args = parser.parse_args()
    for name in [args.measure] if args.measure else measures:
        with tempfile.TemporaryDirectory() as folder:
            measures[name](Project(args.binary.resolve(), Path(folder).resolve()))
