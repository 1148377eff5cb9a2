"""A model's tool loop, with tools to read and write files."""

import json
from typing import cast

import sdk
import wit_world
from componentize_py_types import Err
from contract import PhaseDocument, WorkerJob
from wit_world.imports import model
from wit_world.imports.fs import Worktree
from wit_world.imports.tasks import Task

SYSTEM = "You work in a repository. Use the tools, and end by calling `finish`."
TURNS = 40


def tool(name: str, description: str, **types: str) -> sdk.Json:
    properties = {key: {"type": kind} for key, kind in types.items()}
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": description, "schema": schema}


TOOLS = [
    tool("read", "Read a file", path="string"),
    tool("write", "Write a whole file", path="string", text="string"),
    tool("finish", "Hand in your document", document="object"),
]


def work(task: Task, job: WorkerJob) -> PhaseDocument:
    worktree = task.worktree()
    if worktree is None:
        raise ValueError("there is no worktree")
    messages = [{"role": "user", "text": job["prompt"]}]
    for _ in range(TURNS):
        request = {"system": SYSTEM, "messages": messages, "tools": TOOLS}
        answer = json.loads(model.complete(json.dumps(request)))
        messages.append(answer)
        if not answer["calls"]:
            messages.append({"role": "user", "text": "Call a tool."})
        for call in answer["calls"]:
            try:
                if call["name"] == "finish":
                    return cast(PhaseDocument, dict(call["arguments"]["document"]))
                result = apply(worktree, call["name"], call["arguments"])
            except (Err, KeyError, TypeError, ValueError) as error:
                result = sdk.message(error)
            messages.append({"role": "tool", "id": call["id"], "text": result})
    raise TimeoutError(f"the model had not finished after {TURNS} turns")


def apply(worktree: Worktree, name: str, arguments: sdk.Json) -> str:
    path = str(arguments["path"])
    if name == "read":
        return worktree.read(path).content.decode(errors="replace")
    if name != "write":
        raise ValueError("there is no such tool")
    content = str(arguments["text"]).encode()
    try:
        revision = worktree.read(path).revision
    except Err:
        worktree.create(path, content)
    else:
        worktree.edit(path, revision, content)
    return "written"


class WitWorld(wit_world.WitWorld):
    def work(self, task: Task) -> str:
        return sdk.call(work, task)
