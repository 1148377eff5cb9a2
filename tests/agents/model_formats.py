"""An answer of model_server.py, as the events of each provider's stream."""

import itertools
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
CALL_NUMBERS = itertools.count()


@dataclass
class Answer:
    text: str = ""
    calls: list[tuple[str, Any]] = field(default_factory=list)
    # Of a thinking block, in Anthropic's format.
    signature: str = ""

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
    if answer.signature:
        thinking = {"type": "thinking", "thinking": "", "signature": ""}
        blocks.insert(0, (thinking, {"type": "signature_delta", "signature": answer.signature}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        if block["type"] == "thinking":
            yield {"type": "content_block_delta", "index": index, "delta": {"type": "thinking_delta", "thinking": "Hm"}}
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


def code_assist(answer: Answer) -> Iterator[Json | str]:
    """Gemini, as a Google account reaches it."""
    return ({"response": event} for event in gemini(answer))


FORMATS = {
    "/v1/chat/completions": openai_chat,
    "/v1/responses": openai_responses,
    "/v1/messages": anthropic,
    "/v1internal:streamGenerateContent": code_assist,
    ":streamGenerateContent": gemini,
}
