"""The smallest workflow: one agent reads the folder and answers the goal."""

import json

import sdk
import wit_world
from contract import RunEnd, RunJob
from wit_world.imports import runs
from wit_world.imports.agent import Phase
from wit_world.imports.kanban import Edit, Lane
from wit_world.imports.tasks import Task

HAND_IN = 'Change nothing. Hand in {"status": "done", "summary": "your answer"}.'


def orchestrate(task: Task, job: RunJob) -> RunEnd:
    run = runs.current()
    edit = Edit()
    edit.title(job["goal"].partition("\n")[0] or "Answer a question")
    edit.lane(Lane.IN_PROGRESS)
    ticket = run.open(edit)

    reply = Phase.run(Phase("work", f"{job['goal']}\n\n{HAND_IN}"), run.folder().read_only())
    work = json.loads(reply.document() or "{}")
    done = reply.failure() is None and work.get("status", "done") == "done"

    edit = Edit()
    edit.lane(Lane.DONE if done else Lane.BACKLOG)
    ticket.apply(edit)
    return {
        "run": ticket.read().key(),
        "stop": "done" if done else "blocked",
        "tickets": [],
        "text": reply.failure() or work.get("summary", ""),
    }


class WitWorld(wit_world.WitWorld):
    def orchestrate(self, task: Task) -> str:
        return sdk.call(orchestrate, task)
