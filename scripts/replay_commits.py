"""Replays a project's real commits as tickets, to count how much honest work the gates refuse.

It takes the newest commits of REVISIONS that change both tests and code, in history's order. Each
is one run on its parent: its tests are the `tests` phase and the rest is `code`. The card is what
a planner would write: a feature that drops the tests whose declarations the commit removes or, if
no new test shows its work, a chore.

Without TEST, nothing is configured. The plan names no command, and the card has the folder and the
suite of the package that holds the commit's tests, as `deepwork doctor` gives them for the parent.

A commit that does not land is tried outside deepwork, unconfined in a plain clone. It passes there
if each package's set-up and suite pass, and its linter has no more findings, warnings too, than on
the parent. A package that the commit leaves alone may fail if it fails on the parent too. The
commands are the same as in the run, so one that deepwork has detected wrongly fails there as well.
Other flags go to `deepwork run`.
"""

import argparse
import functools
import json
import os
import re
import shlex
import subprocess
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from workbench import Project, card

# Copies the phase's files in, deletes those that it lists, and approves everything.
AGENT = """
case $DEEPWORK_PHASE in
tests | code | work)
    cp -R "$1/$DEEPWORK_PHASE/." .
    while IFS= read -r path; do rm -f "$path"; done < "$1/$DEEPWORK_PHASE.deleted"
    [ ! -f "$1/$DEEPWORK_PHASE.json" ] || cp "$1/$DEEPWORK_PHASE.json" "$DEEPWORK_RESULT" ;;
*) echo '{"verdict": "pass"}' > "$DEEPWORK_RESULT" ;;
esac
"""

TEST_PATH = re.compile(
    r"""(^|/)(tests?|spec|testdata|__tests__|__snapshots__|src/(\w+Test|testFixtures))/
    | (^|/)test_ | [._](test|spec)\. | ^tox\.ini$
    | (^|[/_.-])(unit|conf)?tests?\.(c|cc|cpp|cxx|h|hpp|[cm]?[jt]s|py|rb|rs)$
    | \wTests?\.(java|kt|cc|cpp|cxx)$""",
    re.VERBOSE,
)
TEST_CASES = re.compile(r"(^|/)test_\w+\.py$|_test\.go$|^tests/\w+\.rs$|^test/[\w.-]+\.js$")
# The endings of the test files that each ecosystem runs. One that is not here may run any.
SUFFIXES = {
    "cargo": (".rs",),
    "cmake": (".c", ".cc", ".cpp", ".cxx"),
    "go": (".go",),
    "gradle": (".java", ".kt", ".groovy"),
    "maven": (".java", ".kt", ".groovy"),
    "node": (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts"),
    "python": (".py",),
    "ruby": (".rb",),
}
# From the first module of tests to the end of a Rust file.
INLINE_TESTS = re.compile(rb"#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*(?:pub )?mod \w+ \{.*", re.DOTALL)
# What names a test in each language. A Rust doctest has the name of the item that it documents.
DECLARATIONS = [
    r"(?:async )?def (test\w*)",
    r"(?:public |final )*class (\w+)",
    r"func (Test\w*)",
    r"(?:pub )?(?:fn|struct|enum|trait) (\w+)",
    r"t!\((\w+)",
    r"""(?:test|it|describe)\(['"](.*)['"],""",
    r"""(?:test|it|specify|describe|context) ['"](.*)['"].* (?:do|\{)""",
    r"(?:@Test |public |static )*void (\w+) ?\(",
    r"(?:TYPED_)?TEST(?:_[FP])?\(\w+, *(\w+)",
    r'(?:TEST_CASE|SCENARIO)\( *"([^"]*)"',
    r"add_test ?\( *(?:NAME +)?([\w.-]+)",
]
REMOVED_TEST = re.compile(rf"^-\s*(?:{'|'.join(DECLARATIONS)})", re.MULTILINE)
# A linter's finding starts with its place: `--> a.rs:1:2`, `a.go:1:2:`, or `1:2` under a file's name.
FINDING = re.compile(r"^ *(?:--> )?(?:\S+:)?\d+:\d+\b", re.MULTILINE)
# How the gates say that no new test shows the work.
NO_FEATURE = ("no new or changed test", "fails in the same way", "ask for a chore")
# The modules that detected set-up commands name, and that deepwork supplies in a run.
INSTALLERS = Path(__file__).resolve().parents[1] / "components/proof/installers"

Files = dict[str, bytes | None]


@dataclass
class Result:
    landed: bool
    outcome: str
    kind: str
    gate: str | None
    reason: str
    report: str = ""
    summaries: dict[str, str] = field(default_factory=dict)
    held_out: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Command:
    purpose: str
    folder: str
    ecosystem: str
    words: tuple[str, ...]

    def __str__(self) -> str:
        return f"`{shlex.join(self.words)}`" + (f" in {self.folder}" if self.folder else "")

    def holds(self, path: str) -> bool:
        return Path(path).is_relative_to(self.folder)


@dataclass
class Exit:
    succeeded: bool
    output: str

    @property
    def findings(self) -> int:
        return len(FINDING.findall(self.output))


def git(folder: Path, *words: str) -> bytes:
    return subprocess.run(["git", *words], cwd=folder, capture_output=True, check=True).stdout


def blob(folder: Path, commit: str, path: str) -> bytes | None:
    try:
        return git(folder, "show", f"{commit}:{path}")
    except subprocess.CalledProcessError:
        return None


def split(folder: Path, commit: str) -> tuple[Files, Files]:
    """The files as `tests` leaves them, and as `code` does. None is deleted."""
    tests: Files = {}
    code: Files = {}
    for path in git(folder, "diff", "--name-only", "--no-renames", f"{commit}^", commit).decode().splitlines():
        old, new = blob(folder, f"{commit}^", path), blob(folder, commit, path)
        if path.endswith(".rs") and old and new and (inline := INLINE_TESTS.search(new)):
            red = INLINE_TESTS.sub(b"", old) + inline[0]
            tests |= {path: red} if red != old else {}
            code |= {path: new} if red != new else {}
        else:
            (tests if TEST_PATH.search(path) else code)[path] = new
    return tests, code


def mixed_commits(folder: Path, revisions: str, count: int) -> list[str]:
    """The newest commits that change both tests and code, oldest first."""
    history = git(folder, "rev-list", "--no-merges", "--min-parents=1", revisions).decode().split()
    return list(islice((commit for commit in history if all(split(folder, commit))), count))[::-1]


def stage(project: Project, phase: str, files: Files) -> None:
    (project.kit / phase).mkdir()
    (project.kit / f"{phase}.deleted").write_text("".join(f"{path}\n" for path in files if files[path] is None))
    for path, content in files.items():
        if content is not None:
            (project.kit / phase / path).parent.mkdir(parents=True, exist_ok=True)
            (project.kit / phase / path).write_bytes(content)


def dropped(folder: Path, commit: str, path: str) -> set[str]:
    diff = git(folder, "diff", f"{commit}^", commit, "--", path).decode(errors="replace")
    names = {"".join(groups) for groups in REMOVED_TEST.findall(diff)}
    kept = {"".join(groups) for groups in REMOVED_TEST.findall(re.sub(r"(?m)^[-+]", swap_sign, diff))}
    return names - kept


def swap_sign(sign: re.Match[str]) -> str:
    return "-" if sign[0] == "+" else "+"


def commands_of(project: Project) -> list[Command]:
    """The commands that a run in the checkout has, set-ups first. One that is named replaces every package's."""
    doctor = subprocess.run(
        [project.binary, "doctor", "--json"], cwd=project.root, env=project.env, stdout=subprocess.PIPE
    )
    found = json.loads(doctor.stdout)["commands"]
    commands = []
    for purpose in ("setup", "suite", "lint"):
        packages: list[Any] = [project.commands] if purpose in project.commands else found.get("packages", [found])
        for package in packages:
            if words := package[purpose]:
                commands.append(Command(purpose, package.get("folder", ""), package.get("ecosystem", ""), tuple(words)))
    return commands


def suite_of(commands: list[Command], tests: Files) -> Command | None:
    """The suite that runs most of these files. A file's is the nearest one of its language, or else the nearest."""
    votes: Counter[Command] = Counter()
    for path in tests:
        around = [command for command in commands if command.purpose == "suite" and command.holds(path)]
        fitting = [suite for suite in around if path.endswith(SUFFIXES.get(suite.ecosystem, ()))]
        if suite := max(fitting or around, key=lambda suite: len(suite.folder), default=None):
            # Fixtures only break a tie, however many there are.
            votes[suite] += len(tests) if fitting else 1
    return max(votes, key=votes.__getitem__, default=None)


def run(project: Project, ticket: dict[str, Any], flags: list[str]) -> Result:
    words = project.run_words([ticket], "--json", "--attempts=1", "--max-rounds=1", *flags, agent=AGENT)
    done = subprocess.run(words, cwd=project.root, env=project.env, capture_output=True, text=True, check=False)
    report = json.loads(done.stdout or "{}")
    if not report.get("tickets"):
        return Result(False, report.get("stop", "error"), ticket["kind"], None, report.get("text", done.stderr))
    item = report["tickets"][0]
    # A run whose baseline cannot run has a problem, and a ticket that never started.
    outcome, reason = item["outcome"] or report["stop"], "\n".join(item["reasons"] + report["problems"])
    summaries = {gate["gate"]: gate["summary"] for gate in item["gates"]}
    return Result(bool(item["commit"]), outcome, ticket["kind"], item["gate"], reason, report["text"], summaries)


def spare_test_file(folder: Path, commit: str, tests: Files) -> list[str]:
    """A new file of test cases that can be held out, because the commit changes another one too."""
    cases = [path for path, text in tests.items() if text and TEST_CASES.search(path)]
    return [path for path in cases[1:] if blob(folder, f"{commit}^", path) is None][-1:]


def replay(project: Project, commit: str, test: str | None, flags: list[str], hold_out: bool = False) -> Result:
    tests, code = split(project.root, commit)
    project.call("rm", "-rf", *project.kit.iterdir())
    for phase, files in (("tests", tests), ("code", code), ("work", tests | code)):
        stage(project, phase, files)
    held_out = spare_test_file(project.root, commit, tests) if hold_out else []
    if held_out:
        (project.kit / "tests.json").write_text(json.dumps({"status": "done", "held_out": held_out}))
    project.call("git", "checkout", "-B", "replay", f"{commit}^")
    drops = sorted({name for path in tests for name in dropped(project.root, commit, path)})
    ticket = card("replay", kind="feature", files=list(tests | code), test=test, test_first="Its tests", drops=drops)
    if test is None:
        suite = suite_of(commands_of(project), tests)
        if suite is None:
            return Result(False, "no suite", "feature", None, f"`doctor` finds no suite for {', '.join(tests)}")
        ticket |= {"test": suite.words} | ({"cwd": suite.folder} if suite.folder else {})
    result = run(project, ticket, flags)
    is_no_feature = any(words in result.reason for words in NO_FEATURE)
    if is_no_feature or (result.gate, result.outcome) == ("red", "blocked"):
        result = run(project, ticket | {"kind": "chore"}, flags)
    result.held_out = held_out
    return result


def run_unconfined(command: Command, clone: Path, env: dict[str, str]) -> Exit:
    """Runs it as a person would who has activated the nearest virtual environment."""
    folder = clone / command.folder
    environments = [str(outer / ".venv/bin") for outer in (folder, *folder.parents) if outer.is_relative_to(clone)]
    env = env | {"PATH": os.pathsep.join([*environments, env["PATH"]]), "PIP_REQUIRE_VIRTUALENV": "1"}
    if command.purpose == "setup":
        env |= {"PYTHONPATH": str(INSTALLERS), "POETRY_VIRTUALENVS_IN_PROJECT": "true", "PYTHONDONTWRITEBYTECODE": "1"}
    try:
        done = subprocess.run(
            command.words, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=600
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Exit(False, str(error))
    return Exit(done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace"))


def run_plainly(project: Project, commit: str, commands: list[Command]) -> dict[Command, Exit]:
    """Runs the commands in a new clone."""
    with tempfile.TemporaryDirectory() as folder:
        git(project.root, "clone", "--shared", "--no-checkout", ".", folder)
        git(Path(folder), "checkout", "--detach", commit)
        return {command: run_unconfined(command, Path(folder), project.env) for command in commands}


def fault_outside(project: Project, commit: str) -> str | None:
    """Why the commit that was last replayed fails outside deepwork, if it does."""
    commands, (tests, code) = commands_of(project), split(project.root, commit)
    parent = functools.cache(lambda: run_plainly(project, f"{commit}^", commands))
    for command, now in run_plainly(project, commit, commands).items():
        # A linter that fails and names no place has not run.
        if command.purpose == "lint" and now.findings:
            if now.findings > (before := parent()[command].findings):
                return f"{command} has {now.findings} findings, and {before} on the parent"
        elif not now.succeeded and (any(map(command.holds, tests | code)) or parent()[command].succeeded):
            return f"{command} fails:\n{now.output[-600:]}"
    return None


def indented(text: str) -> str:
    return textwrap.indent(text.strip(), "    ")


def replay_all(project: Project, commits: list[str], test: str | None, flags: list[str], verbose: bool) -> None:
    refused, broken = [], []
    for commit in commits:
        result = replay(project, commit, test, flags)
        subject = git(project.root, "log", "-1", "--format=%h %s", commit).decode().strip()
        print(f"{result.outcome:9} {result.kind:8} {subject}", flush=True)
        reason = indented(f"{result.gate or 'no gate'}: {result.reason[:1500]}")
        if result.reason or not result.landed:
            print(reason, flush=True)
        if verbose:
            print(indented(result.report), flush=True)
        if result.landed:
            continue
        if fault := fault_outside(project, commit):
            broken.append(f"{subject}\n{indented(fault)}")
        else:
            refused.append(f"{subject}\n{reason}")
    for heading, entries in (("Pass outside but did not land:", refused), ("Fail outside:", broken)):
        if entries:
            print("", heading, *entries, sep="\n")
    print(
        f"\n{len(commits)} commits, {len(commits) - len(refused) - len(broken)} landed,",
        f"{len(refused)} pass outside but did not land, {len(broken)} fail outside",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("repository", type=Path, help="a local clone, which is only read")
    parser.add_argument("test", nargs="?", help="the test command, in place of the detected suite")
    parser.add_argument("--setup", help="the set-up command, in place of the detected one; '' is none")
    parser.add_argument("--suite", help="the suite's command, in place of the test command")
    parser.add_argument("--lint", help="the lint command, in place of the detected one; '' is none")
    parser.add_argument("--revisions", default="HEAD")
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--verbose", action="store_true", help="print each run's report")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work in this new folder, and leave it")
    args, flags = parser.parse_known_intermixed_args()
    named = {"setup": args.setup, "suite": args.test if args.suite is None else args.suite, "lint": args.lint}
    with tempfile.TemporaryDirectory() as folder:
        project = Project(args.binary.resolve(), Path(args.keep or folder).resolve())
        project.commands = {name: shlex.split(command) for name, command in named.items() if command is not None}
        if args.test is None:
            project.grants = []
        identity = ["--config=user.name=Replay", "--config=user.email=replay@example.com"]
        project.call("git", "clone", *identity, args.repository.resolve(), ".")
        replay_all(project, mixed_commits(project.root, args.revisions, args.count), args.test, flags, args.verbose)


if __name__ == "__main__":
    main()
