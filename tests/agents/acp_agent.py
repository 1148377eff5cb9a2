"""An ACP agent that plays a script: acp_agent.py SCRIPT LOG.

SCRIPT maps a phase to a list of turns, one per prompt; the last repeats. A turn may `write` files
(once it is permitted to), run `sh`, send `updates`, `say` something, and then end with `usage` and
`meta`, an `error`, an `exit` status, or not at all (`hang`, `flood`). Unscripted, it approves
everything. `hello` is added to its answer to `initialize`, and `not_opened` are errors that it
gives before it opens a session.

A session is stored in the home. Loading or resuming it plays the turn `load`, and then the turns
`continued`. In a new session, the turns of an attempt may have a key of their own, such as `code 2`.
What the client sends goes to LOG, a line each.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
PHASE = os.environ["DEEPWORK_PHASE"]
OPTIONS = [
    {"optionId": "first", "name": "No", "kind": "reject_once"},
    {"optionId": "second", "name": "Yes", "kind": "allow_once"},
]


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive() -> Json:
    message: Json = json.loads(sys.stdin.readline() or sys.exit())
    with open(sys.argv[2], "a") as log:
        log.write(json.dumps(message | {"phase": PHASE}) + "\n")
    return message


def update(fields: Json) -> None:
    send(method="session/update", params={"sessionId": "one", "update": fields})


def say(text: str) -> None:
    update({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})


def write(name: str, text: str) -> None:
    call = {"toolCallId": name, "title": f"Write {name}"}
    update({"sessionUpdate": "tool_call", **call})
    # As opencode does, although the client has not offered it.
    send(id="fs", method="fs/write_text_file", params={"sessionId": "one", "path": name, "content": ""})
    assert "error" in receive()
    question = {"sessionId": "one", "toolCall": call, "options": OPTIONS}
    send(id="ask", method="session/request_permission", params=question)
    if receive()["result"]["outcome"]["optionId"] == "second":
        Path(name).write_text(text)


def play(turn: Json) -> Json:
    for name, text in turn.get("write", {}).items():
        write(name, text)
    if "sh" in turn:
        say(subprocess.run(turn["sh"], shell=True, check=False, capture_output=True, text=True).stdout)
    for fields in turn.get("updates", []):
        update(fields)
    while turn.get("flood"):
        say("la\n" * 100_000)
    if turn.get("hang"):
        receive()
        return {"result": {"stopReason": "cancelled"}}
    if "exit" in turn:
        sys.exit(turn["exit"])
    if "error" in turn:
        return {"error": turn["error"]}
    usual = {"status": "done"} if PHASE in ("tests", "code", "work") else {"verdict": "pass"}
    text = turn.get("say", f"Here it is:\n```json\n{json.dumps(usual)}\n```")
    say(text[:20])
    say(text[20:])
    return {"result": {"stopReason": "end_turn", "usage": turn.get("usage"), "_meta": turn.get("meta")}}


def main() -> None:
    script = json.loads(Path(sys.argv[1]).read_text())
    turns = script.get(f"{PHASE} {os.environ['DEEPWORK_ATTEMPT']}", script.get(PHASE, [{}]))
    print("A banner that is not JSON", flush=True)
    send(id=receive()["id"], result={"protocolVersion": 1} | script.get("hello", {}))
    opening, stored = receive(), Path.home() / "session"
    for error in script.get("not_opened", []):
        send(id=opening["id"], error=error)
        opening = receive()
    if opening["method"] == "session/new":
        if "agentCapabilities" in script.get("hello", {}):
            stored.write_text(f"the session of {PHASE}")
        send(id=opening["id"], result={"sessionId": "one"})
    else:
        assert stored.read_text() == f"the session of {PHASE}"
        turns, loaded = script["continued"], play(script.get("load", {"say": ""}))
        send(id=opening["id"], **(loaded if "error" in loaded else {"result": {}}))
    send(method="_own/invention", params={"sessionId": "one"})
    update({"sessionUpdate": "own_invention"})
    while True:
        send(id=receive()["id"], **play(turns.pop(0) if len(turns) > 1 else turns[0]))


if __name__ == "__main__":
    main()
