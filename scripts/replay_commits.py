"""Replays a project's real commits as tickets, to count how much honest work the gates refuse.

It takes the newest commits of REVISIONS that change both tests and code, in history's order. Each
is one run on its parent: its tests are the `tests` phase and the rest is `code`. The card is what
a planner would write: a feature that drops the tests whose declarations the commit removes or, if
no new test shows its work, a chore.

A commit that does not land is tried outside deepwork, unconfined in a plain clone. It passes there
if set-up and the suite pass, and the linter has no more findings, warnings too, than on the parent.
Other flags go to `deepwork run`.
"""

import argparse
import json
import re
import shlex
import subprocess
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench import Project, card

# Copies the phase's files in, deletes those that it lists, and approves everything.
AGENT = """
case $DEEPWORK_PHASE in
tests | code | work)
    cp -R "$1/$DEEPWORK_PHASE/." .
    while IFS= read -r path; do rm -f "$path"; done < "$1/$DEEPWORK_PHASE.deleted" ;;
*) echo '{"verdict": "pass"}' > "$DEEPWORK_RESULT" ;;
esac
"""

TEST_PATH = re.compile(r"(^|/)(tests?|testdata|__tests__|__snapshots__)/|(^|/)test_|[._](test|spec)\.|^tox\.ini$")
INLINE_TESTS = b"#[cfg(test)]"
# What names a test in each language. A Rust doctest has the name of the item that it documents.
DECLARATIONS = [
    r"def (test\w*)",
    r"class (\w+)",
    r"func (Test\w*)",
    r"(?:pub )?(?:fn|struct|enum|trait) (\w+)",
    r"t!\((\w+)",
    r"""(?:test|it|describe)\(['"](.*)['"],""",
]
REMOVED_TEST = re.compile(rf"^-\s*(?:{'|'.join(DECLARATIONS)})", re.MULTILINE)
# A linter's finding starts with its place: `--> a.rs:1:2`, `a.go:1:2:`, or `1:2` under a file's name.
FINDING = re.compile(r"^ *(?:--> )?(?:\S+:)?\d+:\d+\b", re.MULTILINE)
# How the gates say that no new test shows the work.
NO_FEATURE = ("no new or changed test", "fails in the same way", "ask for a chore")

Files = dict[str, bytes | None]


@dataclass
class Result:
    landed: bool
    outcome: str
    kind: str
    gate: str | None
    reason: str
    report: str = ""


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
        if path.endswith(".rs") and old and new and INLINE_TESTS in new:
            red = old.partition(INLINE_TESTS)[0] + b"".join(new.partition(INLINE_TESTS)[1:])
            tests |= {path: red} if red != old else {}
            code |= {path: new} if red != new else {}
        else:
            (tests if TEST_PATH.search(path) else code)[path] = new
    return tests, code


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


def run(project: Project, ticket: dict[str, Any], flags: list[str]) -> Result:
    words = project.run_words([ticket], "--json", "--attempts=1", "--max-rounds=1", *flags, agent=AGENT)
    done = subprocess.run(words, cwd=project.root, env=project.env, capture_output=True, text=True, check=False)
    report = json.loads(done.stdout or "{}")
    if not report.get("tickets"):
        return Result(False, report.get("stop", "error"), ticket["kind"], None, report.get("text", done.stderr))
    item = report["tickets"][0]
    # A run whose baseline cannot run has a problem, and a ticket that never started.
    outcome, reason = item["outcome"] or report["stop"], "\n".join(item["reasons"] + report["problems"])
    return Result(bool(item["commit"]), outcome, ticket["kind"], item["gate"], reason, report["text"])


def replay(project: Project, commit: str, test: str, flags: list[str]) -> Result:
    tests, code = split(project.root, commit)
    project.call("rm", "-rf", *project.kit.iterdir())
    for phase, files in (("tests", tests), ("code", code), ("work", tests | code)):
        stage(project, phase, files)
    project.call("git", "checkout", "-B", "replay", f"{commit}^")
    drops = sorted({name for path in tests for name in dropped(project.root, commit, path)})
    ticket = card("replay", kind="feature", files=list(tests | code), test=test, test_first="Its tests", drops=drops)
    result = run(project, ticket, flags)
    is_no_feature = any(words in result.reason for words in NO_FEATURE)
    if is_no_feature or (result.gate, result.outcome) == ("red", "blocked"):
        result = run(project, ticket | {"kind": "chore"}, flags)
    return result


def run_plainly(project: Project, commit: str, commands: list[list[str]]) -> tuple[list[str], str]:
    """Runs commands in a new clone. Gives the first that fails, or no words, and the last output."""
    output = ""
    with tempfile.TemporaryDirectory() as folder:
        git(project.root, "clone", "--shared", "--no-checkout", ".", folder)
        git(Path(folder), "checkout", "--detach", commit)
        for words in filter(None, commands):
            try:
                done = subprocess.run(
                    words, cwd=folder, env=project.env, stdin=subprocess.DEVNULL, capture_output=True, timeout=600
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                return words, str(error)
            output = (done.stdout + done.stderr).decode(errors="replace")
            if done.returncode != 0:
                return words, output
    return [], output


def fault_outside(project: Project, commit: str) -> str | None:
    """Why the commit that was last replayed fails outside deepwork, if it does."""
    doctor = subprocess.check_output([project.binary, "doctor", "--json"], cwd=project.root, env=project.env)
    commands = json.loads(doctor)["commands"] | project.commands
    setup, suite, lint = (commands[name] or [] for name in ("setup", "suite", "lint"))
    failed, output = run_plainly(project, commit, [setup, suite, lint])
    # A linter that fails and names no place has not run.
    if lint and failed in ([], lint) and (findings := len(FINDING.findall(output))):
        before = len(FINDING.findall(run_plainly(project, f"{commit}^", [setup, lint])[1]))
        return f"{findings} lint findings, and {before} on the parent" if findings > before else None
    return f"`{shlex.join(failed)}` fails:\n{output[-600:]}" if failed else None


def indented(text: str) -> str:
    return textwrap.indent(text.strip(), "    ")


def replay_all(project: Project, commits: list[str], test: str, flags: list[str], verbose: bool) -> None:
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
    parser.add_argument("test", help="the test command")
    parser.add_argument("--setup", help="the set-up command, in place of the detected one; '' is none")
    parser.add_argument("--suite", help="the suite's command, in place of the test command")
    parser.add_argument("--lint", help="the lint command, in place of the detected one; '' is none")
    parser.add_argument("--revisions", default="HEAD")
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--verbose", action="store_true", help="print each run's report")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work in this new folder, and leave it")
    args, flags = parser.parse_known_args()
    named = {"setup": args.setup, "suite": args.test if args.suite is None else args.suite, "lint": args.lint}
    with tempfile.TemporaryDirectory() as folder:
        project = Project(args.binary.resolve(), Path(args.keep or folder).resolve())
        project.commands = {name: shlex.split(command) for name, command in named.items() if command is not None}
        identity = ["--config=user.name=Replay", "--config=user.email=replay@example.com"]
        project.call("git", "clone", *identity, args.repository.resolve(), ".")
        history = git(project.root, "rev-list", "--no-merges", "--min-parents=1", args.revisions).decode().split()
        mixed = (commit for commit in history if all(split(project.root, commit)))
        commits = [commit for _, commit in zip(range(args.count), mixed, strict=False)]
        replay_all(project, commits[::-1], args.test, flags, args.verbose)


if __name__ == "__main__":
    main()
