"""Rejects a change that adds the word TODO."""

import re

import sdk
import wit_world
from contract import CheckJob, Verdict
from wit_world.imports.tasks import Task


def verify(task: Task, job: CheckJob) -> Verdict:
    unfinished = [line for line in sdk.added_lines(task, job) if re.search(r"\bTODO\b", line.text)]
    return sdk.verdict([f"{line.path}:{line.number} adds a TODO" for line in unfinished])


class WitWorld(wit_world.WitWorld):
    def verify(self, task: Task) -> str:
        return sdk.call(verify, task)
