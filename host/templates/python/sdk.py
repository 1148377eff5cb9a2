"""Short ways to do what most deepwork components do."""

import json
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from componentize_py_types import Err
from contract import CheckJob, Verdict
from wit_world.imports import tasks

Json: TypeAlias = Any
"""JSON that the type checker leaves alone. `contract` has the types that it checks."""

Job = TypeVar("Job")


def call(entry: Callable[[tasks.Task, Job], object], task: tasks.Task) -> str:
    """Runs `entry` on the task's job and encodes its document. An exception fails the task."""
    try:
        return json.dumps(entry(task, json.loads(task.input())))
    except Exception as error:
        traceback.print_exc()
        raise Err(message(error)) from error
    finally:
        sys.stdout.flush()


def message(error: Exception) -> str:
    """The cause and fix. A call to the host raises `Err`, whose `value` is the kind of error."""
    if isinstance(error, Err):
        return str(getattr(error.value, "value", error.value))
    return f"{type(error).__name__}: {error}"


def verdict(faults: list[str]) -> Verdict:
    """A fail with these reasons, or a pass if there is none."""
    return {"verdict": "fail" if faults else "pass", "reasons": faults}


@dataclass
class AddedLine:
    path: str
    number: int
    text: str


def added_lines(task: tasks.Task, job: CheckJob) -> Iterator[AddedLine]:
    """The lines that the job's commit adds to text files. A ticket that only reads adds none."""
    repository, base, commit = task.repository(), job["base"], job["commit"]
    if repository is None or base is None or commit is None:
        return
    for path in job["changed"]:
        number = 0
        for line in repository.diff(base, commit, [path], 0).split("\n"):
            if hunk := re.match(r"@@ \S+ \+(\d+)", line):
                number = int(hunk[1])
            elif number and line.startswith("+"):
                yield AddedLine(path, number, line[1:].removesuffix("\r"))
                number += 1


def child(task: tasks.Task, role: str, job: Json) -> tasks.Spawn:
    """A child that gets this task's ticket, worktree and scope."""
    spawn = tasks.Spawn(role, json.dumps(job))
    if ticket := task.ticket():
        spawn.ticket(ticket)
    if worktree := task.worktree():
        spawn.worktree(worktree)
    if scope := task.scope():
        spawn.scope(scope)
    return spawn


def run(spawn: tasks.Spawn) -> Json:
    """Starts the child and waits for its document. Every other ending raises."""
    with tasks.Spawn.start(spawn) as started:
        while (ending := started.ending()) is None:
            tasks.wait([started], 60_000)
    if not isinstance(ending, tasks.Ending_Returned):
        raise Err(f"the child returned nothing: {ending}")
    return json.loads(ending.value)
