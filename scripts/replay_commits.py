"""Replays a project's real commits as tickets, to count how much honest work the gates refuse.

It takes the newest commits of REVISIONS that change both tests and code, in history's order. Each
is one run on its parent: its tests are the `tests` phase and the rest is `code`. The card is what
a planner would write: a feature that drops the tests whose declarations the commit removes or, if
its tests pass already or are only reformatted, a chore.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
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

Files = dict[str, bytes | None]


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


def run(project: Project, ticket: dict[str, Any], flags: list[str]) -> dict[str, Any]:
    words = project.run_words([ticket], "--json", "--attempts=1", "--max-rounds=1", *flags, agent=AGENT)
    done = subprocess.run(words, cwd=project.root, env=project.env, capture_output=True, text=True, check=False)
    report = json.loads(done.stdout)
    if "tickets" not in report:
        sys.exit(done.stderr)
    result: dict[str, Any] = report["tickets"][0]
    return result


def replay(project: Project, commit: str, test: str, flags: list[str]) -> bool:
    tests, code = split(project.root, commit)
    project.call("rm", "-rf", *project.kit.iterdir())
    for phase, files in (("tests", tests), ("code", code), ("work", tests | code)):
        stage(project, phase, files)
    project.call("git", "checkout", "-B", "replay", f"{commit}^")
    drops = sorted({name for path in tests for name in dropped(project.root, commit, path)})
    ticket = card("replay", files=list(tests | code), test=test, test_first="Its tests", drops=drops)
    result = run(project, ticket, flags)
    changes_no_test = "no new or changed test" in "".join(result["reasons"])
    if result["gate"] == "red" and (result["outcome"] == "blocked" or changes_no_test):
        result = run(project, ticket | {"kind": "chore"}, flags)
    subject = git(project.root, "log", "-1", "--format=%h %s", commit).decode().strip()
    print(f"{result['outcome']:9} {result['kind']:8} {subject}", flush=True)
    for reason in result["reasons"]:
        print(f"    {result['gate']}: {reason[:1000]}".replace("\n", "\n    "), flush=True)
    return bool(result["commit"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("repository", type=Path, help="a local clone, which is only read")
    parser.add_argument("test", help="the test command")
    parser.add_argument("--setup", help="the set-up command, in place of the detected one")
    parser.add_argument("--revisions", default="HEAD")
    parser.add_argument("--count", type=int, default=10)
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Project(args.binary.resolve(), Path(folder).resolve())
        project.commands = {"setup": args.setup} if args.setup else {}
        identity = ["--config=user.name=Replay", "--config=user.email=replay@example.com"]
        project.call("git", "clone", *identity, args.repository.resolve(), ".")
        history = git(project.root, "rev-list", "--no-merges", "--min-parents=1", args.revisions).decode().split()
        mixed = (commit for commit in history if all(split(project.root, commit)))
        commits = [commit for _, commit in zip(range(args.count), mixed, strict=False)]
        landed = sum(replay(project, commit, args.test, flags) for commit in reversed(commits))
    print(f"{landed} of {len(commits)} landed")


if __name__ == "__main__":
    main()
