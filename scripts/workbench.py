"""What the benchmarks share: a throw-away repository, instant agents, and one way to print a ratio."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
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
tests) printf 'import unittest, %s as m\\nclass T(unittest.TestCase):\\n def test(self): %s\\n' \\
           "$DEEPWORK_ITEM" 'self.assertEqual(m.ANSWER, 42)' > "test_$DEEPWORK_ITEM.py" ;;
code) [ -f "$1/$DEEPWORK_ITEM" ] && sleep "$(cat "$1/$DEEPWORK_ITEM")"
      echo 'ANSWER = 42' > "$DEEPWORK_ITEM.py" ;;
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

    def call(self, *words: str | Path, statuses: tuple[int, ...] = (0,)) -> str:
        """Runs a program in the repository, and returns its standard error."""
        done = subprocess.run(words, cwd=self.root, env=self.env, capture_output=True, text=True, check=False)
        if done.returncode not in statuses:
            sys.exit(f"{shlex.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
        return done.stderr

    def report(self, words: list[str]) -> dict[str, Any]:
        """The report of a run with `--json`, whether or not its tickets landed."""
        done = subprocess.run(words, cwd=self.root, env=self.env, capture_output=True, text=True, check=False)
        report: dict[str, Any] = json.loads(done.stdout or "{}")
        if not report.get("tickets"):
            sys.exit(f"{shlex.join(words)} ran no ticket:\n{done.stdout}{done.stderr}")
        return report

    def with_warm_cache(self, test: list[str], folder: Path) -> list[str]:
        """Has Go keep its build cache in the folder. Each new repository would compile the standard library."""
        if test[0] != "go":
            return test
        cache = folder.resolve() / "go-build"
        cache.mkdir(exist_ok=True)
        self.grants.append(f"--allow-write={cache}")
        return ["env", f"GOCACHE={cache}", *test]

    def timed(self, *words: str | Path, statuses: tuple[int, ...] = (0,)) -> float:
        start = time.perf_counter()
        self.call(*words, statuses=statuses)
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


class Results(dict[str, Any]):
    """A trial's results by name. Each is written to a file as it comes, so a trial can go on later."""

    def __init__(self, file: Path, only: str, again: bool) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        super().__init__(map(json.loads, file.read_text().splitlines()))
        self.file, self.only, self.again, self.lock = file, only, again, threading.Lock()

    def wants(self, name: str) -> bool:
        return bool(re.search(self.only, name)) and (self.again or name not in self)

    def add(self, name: str, result: Any, summary: str) -> None:
        with self.lock, self.file.open("a") as file:
            self[name] = result
            print(json.dumps([name, result]), file=file)
            print(f"{summary:9} {name}", flush=True)


def add_trial_options(parser: argparse.ArgumentParser, names: str) -> None:
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path, help="where the results are kept")
    parser.add_argument("--clones", type=Path, help="a folder with clones at OWNER/NAME, in place of GitHub")
    parser.add_argument("--only", default="", metavar="REGEX", help=f"run only where {names} matches")
    parser.add_argument("--again", action="store_true", help="also run what has a result")
    parser.add_argument("--jobs", type=int, default=2)


def clone(repository: str, commit: str, clones: Path | None, into: Path) -> Path:
    """Checks out a commit of OWNER/NAME. A clone that is there already is used."""
    if not (into / ".git").exists():
        source = clones.resolve() / repository if clones else f"https://github.com/{repository}"
        identity = ["--config=user.name=Replay", "--config=user.email=replay@example.com"]
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", *identity, source, into], check=True)
    subprocess.run(["git", "checkout", "--quiet", "--force", "--detach", commit], cwd=into, check=True)
    return into


def card(name: str, **fields: Any) -> dict[str, Any]:
    return {"id": name} | dict.fromkeys(("title", "deliverable", "implement", "commit"), f"Add {name}") | fields


def module_card(name: str, **fields: Any) -> dict[str, Any]:
    """A feature: a Python module with one constant, and a test of it."""
    test = [PYTHON, "-m", "unittest", f"test_{name}"]
    return card(name, files=[f"{name}.py", f"test_{name}.py"], test_first="It has the answer", test=test, **fields)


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
