"""Has the built-in lead work the ticket, then rejects a commit that changes too many files."""

import json

import sdk
import wit_world
from contract import TicketJob, TicketReport
from wit_world.imports.tasks import Task


def lead(task: Task, job: TicketJob) -> TicketReport:
    most = json.loads(task.settings()).get("max_files", 10)
    built_in = sdk.child(task, "lead", job)
    built_in.built_in()
    report: TicketReport = sdk.run(built_in)

    repository, base, commit = task.repository(), job["base"], report.get("commit")
    if repository and base and commit and report["outcome"] in ("verified", "accepted"):
        count = len(repository.changes(base, commit))
        if count > most:
            reason = f"it changes {count} files; change at most {most}"
            report |= {"outcome": "failed", "gate": "scope", "reasons": [reason]}
    return report


class WitWorld(wit_world.WitWorld):
    def lead(self, task: Task) -> str:
        return sdk.call(lead, task)
