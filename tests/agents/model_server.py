"""A model server on loopback that plays a script: model_server.py SCRIPT LOG.

It speaks the streaming formats of OpenAI (chat and Responses), Anthropic and Gemini, prints its
address, and runs until its input closes. Each request is a line of JSON in LOG.

Agents make requests of their own between those of a task, so answers go by content: the phase
that the prompt is for, and how many answers the conversation holds. SCRIPT may have:

  PHASE          a list of steps: `write` one file with whichever tool is offered, make raw `calls`,
                 or `say` something. One with `forever` repeats. After the last comes the document.
                 In a call, ATTACHED stands for the path of the first attached file
  key            the only key that is accepted
  context_bytes  the longest request
  faults         what the first requests get instead, each `times` over: a `status` with `headers`
                 and a `message` and other fields of the `error`, or a stream that is `cut`,
                 `endless` or `silent`
  thinks         whether answers have a thinking block, which is refused if what led to it changes
"""

import hashlib
import json
import re
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shlex import quote
from typing import Any

from model_formats import FORMATS, Answer, Json, openai_chat

COMPONENTS = Path(__file__).resolve().parents[2] / "components"
PROMPTS = {"tests": "lead", "code": "lead", "work": "lead", "review": "verifier"}
# What programs ask about an account: the status and the body.
ACCOUNT: dict[str, tuple[int, Json]] = {
    "/v1internal:loadCodeAssist": (200, {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "made-up"}),
    "/oauth/token": (401, {"error": {"code": "refresh_token_expired"}}),
}


class Conversation:
    """One request, in any of the formats."""

    def __init__(self, body: Json) -> None:
        self.text = json.dumps(body)
        declared = (one for tool in body.get("tools", []) for one in tool.get("functionDeclarations", [tool]))
        self.tools = [tool.get("function", tool).get("name") for tool in declared]
        messages = body.get("messages") or body.get("contents") or body.get("input") or []
        self.answers = sum(
            message.get("role") in ("assistant", "model") or message.get("type") == "function_call"
            for message in messages
        )
        self.messages = messages
        self.phase = next((phase for phase in PROMPTS if self.has_heading_of(phase)), "other")

    def signature(self, count: int) -> str:
        """Of the first `count` messages. Cache marks may move."""
        contents = [message["content"] for message in self.messages[:count]]
        blocks = [[{"type": "text", "text": it}] if isinstance(it, str) else it for it in contents]
        unmarked = [block | {"cache_control": None} for content in blocks for block in content]
        return hashlib.sha256(json.dumps(unmarked, sort_keys=True).encode()).hexdigest()

    def has_stale_thought(self) -> bool:
        return any(
            block["type"] == "thinking" and block["signature"] != self.signature(index)
            for index, message in enumerate(self.messages)
            if isinstance(message["content"], list)
            for block in message["content"]
        )

    def has_heading_of(self, phase: str) -> bool:
        prompt = COMPONENTS / PROMPTS[phase] / "prompts" / f"{phase}.md"
        return json.dumps(prompt.read_text().splitlines()[0])[1:-1] in self.text

    def play(self, steps: list[Json]) -> Answer:
        if not self.tools:
            return Answer("A title")
        step = steps[self.answers] if self.answers < len(steps) else steps[-1] if steps else {}
        if self.answers >= len(steps) and not step.get("forever"):
            return self.hand_in()
        calls = [self.write(path, content) for path, content in step.get("write", {}).items()]
        attached = re.search(r"- `(/[^`]+\.md)`", self.text)
        raw = json.loads(json.dumps(step.get("calls", [])).replace("ATTACHED", attached[1] if attached else ""))
        return Answer(step.get("say", ""), calls + [(name, args) for name, args in raw])

    def write(self, path: str, content: str) -> tuple[str, Json]:
        root = re.findall(r"DES-PROJECT-ROOT : (\S+)", self.text)[0]
        ways: Json = {
            "create": {"path": path, "content": content},
            "write": {"filePath": f"{root}/{path}", "content": content},
            "Write": {"file_path": f"{root}/{path}", "content": content},
            "write_file": {"file_path": f"{root}/{path}", "content": content},
            "exec_command": {"cmd": f"printf %s {quote(content)} > {quote(path)}"},
        }
        return next(way for way in ways.items() if way[0] in self.tools)

    def hand_in(self) -> Answer:
        document = json.dumps({"status": "done"} if PROMPTS.get(self.phase) == "lead" else {"verdict": "pass"})
        if "finish" in self.tools:
            return Answer(calls=[("finish", {"document": document})])
        return Answer(f"All set.\n\n```json\n{document}\n```")


class Server(ThreadingHTTPServer):
    def __init__(self, script: Json, log: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.log, self.lock = script, log, threading.Lock()
        self.faults = [fault for fault in script.get("faults", []) for _ in range(fault.get("times", 1))]

    def admit(self, conversation: Conversation, record: Json) -> Json:
        """Logs a request, and returns the fault that it is to get."""
        with self.lock, self.log.open("a") as log:
            print(json.dumps(record | {"at": time.time()}), file=log)
            if record["key"] != self.script.get("key", record["key"]):
                return {"status": 401, "message": f"Incorrect API key provided: {record['key']}"}
            if len(conversation.text) > self.script.get("context_bytes", sys.maxsize):
                return {"status": 400, "message": "the request exceeds the available context size"}
            if self.script.get("thinks") and conversation.has_stale_thought():
                return {"status": 400, "message": "The block is bound to a different conversation"}
            fault: Json = self.faults.pop(0) if self.faults and conversation.tools else {}
            return fault


class Handler(BaseHTTPRequestHandler):
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        speak = next((speak for ending, speak in FORMATS.items() if path.endswith(ending)), None)
        if path in ACCOUNT:
            return self.answer(*ACCOUNT[path], {})
        if speak is None:
            return self.refuse({"status": 404, "message": f"there is no {path}"})
        headers = (self.headers[name] for name in ("x-api-key", "x-goog-api-key", "authorization"))
        key = next(filter(None, headers), "").removeprefix("Bearer ")
        conversation = Conversation(body.get("request", body))
        record = {"path": path, "key": key, "phase": conversation.phase, "tools": conversation.tools}
        fault = self.server.admit(conversation, record | {"body": body})
        if "status" in fault:
            return self.refuse(fault)
        answer = conversation.play(self.server.script.get(conversation.phase, []))
        if self.server.script.get("thinks"):
            answer.signature = conversation.signature(len(conversation.messages))
        with suppress(ConnectionError):
            self.stream(list(speak(answer)), fault.get("stream"))

    def refuse(self, fault: Json) -> None:
        error = {"code": fault["status"], "type": "error", "message": fault.get("message", "scripted")}
        body = {"type": "error", "error": error | fault.get("error", {})}
        self.answer(fault["status"], body, fault.get("headers", {}))

    def answer(self, status: int, body: Json, headers: dict[str, str]) -> None:
        self.begin(status, {"content-type": "application/json"} | headers)
        self.wfile.write(json.dumps(body).encode())

    def stream(self, events: list[Json | str], fault: str | None) -> None:
        self.begin(200, {"content-type": "text/event-stream"})
        if fault == "silent":
            self.rfile.read()
            return
        while fault == "endless":
            self.send(next(openai_chat(Answer("la " * 10_000))))
        for event in events[:-1] if fault == "cut" else events:
            self.send(event)

    def begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def send(self, event: Json | str) -> None:
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        data = event if isinstance(event, str) else json.dumps(event)
        self.wfile.write(f"{name}data: {data}\n\n".encode())


def main() -> None:
    server = Server(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(f"http://{server.socket.getsockname()[0]}:{server.server_port}", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
