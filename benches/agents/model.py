"""A scripted model on loopback that speaks the protocols of Anthropic, OpenAI and Google."""

import json
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
FINAL_ANSWER = "Done."


@dataclass
class Call:
    """A tool call for the model to make. Text as `input` is for a tool that takes no JSON."""

    tool: str
    input: Json | str


# A function runs while the model "thinks", as a person's edit in the middle of a prompt does.
Script = list[Call | Callable[[], object]]


class Model(ThreadingHTTPServer):
    """Answers each request that offers tools with the script's next call, and then with text."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script: Script = []
        self.requests: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_call(self) -> Call | None:
        while self.script:
            item = self.script.pop(0)
            if isinstance(item, Call):
                return item
            item()
        return None


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.append(body)
        path = self.path.partition("?")[0]
        protocol = next((talk for end, talk in PROTOCOLS.items() if path.endswith(end)), None)
        if protocol is None:
            self.send_error(404)
            return
        # A request without tools asks for a title or a summary.
        call = self.server.next_call() if json.loads(body).get("tools") else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in protocol(call, uuid.uuid4().hex):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def anthropic(call: Call | None, key: str) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": FINAL_ANSWER}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.input)}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if call else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def openai_responses(call: Call | None, key: str) -> Iterator[Json]:
    text = [{"type": "output_text", "text": FINAL_ANSWER}]
    item: Json = {"type": "message", "role": "assistant", "content": text}
    if call and isinstance(call.input, str):
        item = {"type": "custom_tool_call", "input": call.input}
    elif call:
        item = {"type": "function_call", "arguments": json.dumps(call.input)}
    if call:
        item |= {"name": call.tool, "call_id": f"call_{key}"}
    yield {"type": "response.created", "response": {"id": f"resp_{key}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{key}"}}


def openai_chat(call: Call | None, key: str) -> Iterator[Json]:
    delta: Json = {"role": "assistant", "content": FINAL_ANSWER}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.input)}
        made = {"index": 0, "id": f"call_{key}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [made]}
    reason = "tool_calls" if call else "stop"
    yield {"id": key, "choices": [{"index": 0, "delta": delta}]}
    yield {"id": key, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


def google(call: Call | None, _key: str) -> Iterator[Json]:
    part: Json = {"text": FINAL_ANSWER}
    if call:
        part = {"functionCall": {"name": call.tool, "args": call.input}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


PROTOCOLS = {
    "/messages": anthropic,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":streamGenerateContent": google,
}
