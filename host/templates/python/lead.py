"""Has the built-in lead work the ticket, then rejects a commit that changes too many files."""

import json

import sdk
import wit_world
from wit_world.imports.tasks import Task


def lead(task: Task, job: sdk.Json) -> sdk.Json:
    most = json.loads(task.settings()).get("max_files", 10)
    built_in = sdk.child(task, "lead", job)
    built_in.built_in()
    report = sdk.run(built_in)

    repository = task.repository()
    if repository and report["commit"] and report["outcome"] in ("verified", "accepted"):
        count = len(repository.changes(job["base"], report["commit"]))
        if count > most:
            reason = f"it changes {count} files; change at most {most}"
            report |= {"outcome": "failed", "gate": "scope", "reasons": [reason]}
    return report


class WitWorld(wit_world.WitWorld):
    def lead(self, task: Task) -> str:
        return sdk.call(lead, task)
