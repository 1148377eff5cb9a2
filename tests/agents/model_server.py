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
                 and a `message`, or a stream that is `cut`, `endless` or `silent`
"""

import itertools
import json
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from shlex import quote
from typing import Any

Json = dict[str, Any]
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
COMPONENTS = Path(__file__).resolve().parents[2] / "components"
PROMPTS = {"tests": "lead", "code": "lead", "work": "lead", "review": "verifier"}
CALL_NUMBERS = itertools.count()


@dataclass
class Answer:
    text: str = ""
    calls: list[tuple[str, Any]] = field(default_factory=list)

    def numbered_calls(self) -> Iterator[tuple[int, str, str, str]]:
        """Each call's index, id, name and arguments. Arguments given as text stay as they are."""
        for index, (name, arguments) in enumerate(self.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield index, f"call_{next(CALL_NUMBERS)}", name, text


def openai_chat(answer: Answer) -> Iterator[Json | str]:
    def chunk(delta: Json, reason: str | None = None) -> Json:
        return {"id": "chat", "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    yield chunk({"role": "assistant", "content": answer.text})
    for index, call, name, arguments in answer.numbered_calls():
        start = {"index": index, "id": call, "type": "function", "function": {"name": name}}
        yield chunk({"tool_calls": [start]})
        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": arguments}}]})
    yield chunk({}, "tool_calls" if answer.calls else "stop")
    yield {"choices": [], "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}}
    yield "[DONE]"


def openai_responses(answer: Answer) -> Iterator[Json | str]:
    response: Json = {"id": "response", "model": "m", "status": "in_progress", "output": []}
    yield {"type": "response.created", "response": response}
    items: list[Json] = [
        {"type": "function_call", "id": call, "call_id": call, "name": name, "arguments": arguments}
        for _, call, name, arguments in answer.numbered_calls()
    ]
    if answer.text:
        content = [{"type": "output_text", "text": answer.text}]
        items.append({"type": "message", "id": "message", "role": "assistant", "content": content})
    for index, item in enumerate(items):
        place = {"output_index": index, "item_id": item["id"], "content_index": 0}
        yield {"type": "response.output_item.added", "item": item | {"content": []}, **place}
        if item["type"] == "message":
            yield {"type": "response.output_text.delta", "delta": answer.text, **place}
        yield {"type": "response.output_item.done", "item": item, **place}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = sum(usage.values())
    ended = response | {"status": "completed", "output": items, "usage": usage}
    yield {"type": "response.completed", "response": ended}


def anthropic(answer: Answer) -> Iterator[Json | str]:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 0}
    message = {"id": f"msg_{time.time_ns()}", "type": "message", "role": "assistant", "model": "m"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    blocks: list[tuple[Json, Json]] = [
        (
            {"type": "tool_use", "id": call, "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": arguments},
        )
        for _, call, name, arguments in answer.numbered_calls()
    ]
    if answer.text:
        blocks.insert(0, ({"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if answer.calls else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def gemini(answer: Answer) -> Iterator[Json | str]:
    parts: list[Json] = [{"text": answer.text}] if answer.text else []
    for name, arguments in answer.calls:
        parts.append({"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2lnbmVk"})
    yield {"candidates": [{"content": {"role": "model", "parts": parts}}]}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    last = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}
    yield {"candidates": [last], "usageMetadata": usage | {"totalTokenCount": sum(usage.values())}}


FORMATS = {
    "/v1/chat/completions": openai_chat,
    "/v1/responses": openai_responses,
    "/v1/messages": anthropic,
    ":streamGenerateContent": gemini,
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
        self.phase = next((phase for phase in PROMPTS if self.has_heading_of(phase)), "other")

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
        if speak is None:
            return self.refuse({"status": 404, "message": f"there is no {path}"})
        headers = (self.headers[name] for name in ("x-api-key", "x-goog-api-key", "authorization"))
        key = next(filter(None, headers), "").removeprefix("Bearer ")
        conversation = Conversation(body)
        record = {"path": path, "key": key, "phase": conversation.phase, "tools": conversation.tools}
        fault = self.server.admit(conversation, record | {"body": body})
        if "status" in fault:
            return self.refuse(fault)
        events = list(speak(conversation.play(self.server.script.get(conversation.phase, []))))
        with suppress(ConnectionError):
            self.stream(events, fault.get("stream"))

    def refuse(self, fault: Json) -> None:
        self.begin(fault["status"], {"content-type": "application/json"} | fault.get("headers", {}))
        error = {"code": fault["status"], "type": "error", "message": fault.get("message", "scripted")}
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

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
