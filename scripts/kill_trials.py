"""Kills runs with SIGKILL at random moments, and checks what each resume makes of it. Linux only.

A trial runs three tickets, one of which depends on another, two at a time. Its seed picks the
isolation, the schedule and the moment. A run that ends before its moment is drawn again.
"""

import argparse
import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from workbench import AGENT, Project, module_card

CARDS = [module_card("first"), module_card("other"), module_card("second", depends_on=["first"])]
SUBJECTS = ["Add first (KAN-2)", "Add other (KAN-3)", "Add second (KAN-4)"]
RECORDING_AGENT = 'echo "$DEEPWORK_TICKET" >> "$1/calls"\n' + AGENT
SECONDS_TO_DIE = 10


class Broken(Exception):
    """A promise that did not hold."""


def require(holds: bool, promise: str) -> None:
    if not holds:
        raise Broken(promise)


def output(project: Project, *words: str | Path) -> str:
    done = subprocess.run(words, cwd=project.root, env=project.env, capture_output=True, text=True, timeout=600)
    require(done.returncode == 0, f"{words[1]} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def prepare(project: Project, *flags: str) -> list[str]:
    project.commit()
    (project.kit / "calls").touch()
    return project.run_words(CARDS, "--concurrency=2", "--json", *flags, agent=RECORDING_AGENT)


def processes_in(folder: Path) -> list[str]:
    """The processes that work in the folder or name it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            command = (process / "cmdline").read_text(errors="replace").replace("\0", " ")
            if str(folder) in command or (process / "cwd").readlink().is_relative_to(folder):
                found.append(f"{process.name} {command}")
    return found


def require_no_process(project: Project) -> None:
    limit = time.monotonic() + SECONDS_TO_DIE
    while left := processes_in(project.folder):
        require(time.monotonic() < limit, f"processes are left: {left}")
        time.sleep(0.02)


def kill_after(project: Project, words: list[str], seconds: float) -> bool:
    """Returns whether the run was still going."""
    silent = subprocess.DEVNULL
    with subprocess.Popen(words, cwd=project.root, env=project.env, stdin=silent, stdout=silent, stderr=silent) as run:
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.wait(seconds)
        run.kill()
    return run.returncode < 0


def landed(project: Project) -> list[str]:
    """The subjects on the run branch, whose name is the start of all the others'."""
    branches = output(project, "git", "branch", "--list", "--format=%(refname)", "deepwork/*").split()
    if not branches:
        return []
    return sorted(output(project, "git", "log", "--format=%s", f"HEAD..{min(branches)}").splitlines())


def check_resume(project: Project, run_words: list[str]) -> str:
    """Returns how far the run had come."""
    require_no_process(project)
    before = landed(project)
    (project.kit / "calls").write_text("")
    filed = bool(json.loads(output(project, project.binary, "ticket", "list", "--json")))
    report = json.loads(output(project, *([project.binary, "resume", "KAN-1", "--json"] if filed else run_words)))

    require([ticket["outcome"] for ticket in report["tickets"]] == ["verified"] * len(CARDS), report["text"])
    require(landed(project) == SUBJECTS, f"each ticket lands once: {landed(project)}")
    paid = [key for key in (project.kit / "calls").read_text().split() if f"({key})" in str(before)]
    require(not paid, f"agents were called for tickets that had landed: {paid}")
    output(project, "git", "fsck", "--strict", "--no-dangling")
    listing = output(project, "git", "worktree", "list", "--porcelain").splitlines()
    worktrees = [line.removeprefix("worktree ") for line in listing if line.startswith("worktree ")]
    require(len(worktrees) == 2, f"only the run's worktree is left:\n{worktrees}")
    for folder in worktrees:
        status = output(project, "git", "-C", folder, "status", "--porcelain")
        require(not status, f"{folder} is clean:\n{status}")
    require_no_process(project)
    return f"{len(before)} landed" if filed else "not filed yet"


def trial(binary: Path, seed: int, longest: float) -> str:
    dice = random.Random(seed)
    flags = [f"--isolation={dice.choice(['ticket'] * 3 + ['shared'])}", f"--schedule={dice.choice(['eager', 'waves'])}"]
    while True:
        with tempfile.TemporaryDirectory() as folder:
            project = Project(binary, Path(folder).resolve())
            words = prepare(project, *flags)
            if kill_after(project, words, dice.uniform(0, longest)):
                return check_resume(project, words)


def time_whole_run(binary: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(binary, Path(folder).resolve())
        return project.timed(*prepare(project))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    binary = args.binary.resolve()
    # The first run may have to compile the components.
    longest = 1.1 * min(time_whole_run(binary) for _ in range(2))
    held: Counter[str] = Counter()
    for seed in range(args.first_seed, args.first_seed + args.kills):
        try:
            held[trial(binary, seed, longest)] += 1
        except Broken as broken:
            print(f"seed {seed}: {broken}", flush=True)
    moments = ", ".join(f"{moment}: {count}" for moment, count in sorted(held.items()))
    print(f"{held.total()} of {args.kills} resumes held; at the kill: {moments}")
    return int(held.total() < args.kills)


if __name__ == "__main__":
    sys.exit(main())
