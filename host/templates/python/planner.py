"""Makes the goal a single ticket, with no model."""

import sdk
import wit_world
from contract import PartialCard, PlanAnswer, PlanJob
from wit_world.imports.tasks import Task


def plan(task: Task, job: PlanJob) -> PlanAnswer:
    if job["job"] != "plan":
        raise ValueError("this planner only makes a first plan")
    test = job["commands"]["suite"] or []
    card: PartialCard = {
        "id": "goal",
        "title": job["goal"].partition("\n")[0],
        "deliverable": job["goal"],
        "files": ["**"],
        # With no suite to show a new test failing, it can only be a chore.
        "kind": "feature" if test else "chore",
        "test": test,
    }
    return {"goal": job["goal"], "ticket": [card]}


class WitWorld(wit_world.WitWorld):
    def plan(self, task: Task) -> str:
        return sdk.call(plan, task)
