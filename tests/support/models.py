"""A scripted model behind HTTP, speaking OpenAI's chat completions and Anthropic's messages.

It refuses a malformed conversation with 400, as the real services do.
"""

import json
import re
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    """Each a name and its arguments. Arguments that are text are sent as they are."""
    ending: str | None = None
    """`truncated` or `refused`."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None
    gate: threading.Event | None = None
    """The reply is held back until this is set."""
    call_id: str | None = None


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def go(to, **arguments):
    return call("archmax_advance", to=to, reason="Done here.", **arguments)


def together(*replies):
    return Reply(calls=[each for reply in replies for each in reply.calls])


@dataclass
class Asked:
    """A request, in the same form for both providers."""

    system: str
    tools: list
    users: list
    calls: dict
    results: dict
    headers: dict
    body: dict

    def results_of(self, name):
        return [self.results[id] for id, (called, _) in self.calls.items() if called == name]


class Script:
    def __init__(self, server, provider, replies, name=None):
        self.name = name or f"scripted-{uuid.uuid4().hex}"
        self.replies = [Reply(each) if isinstance(each, str) else each for each in replies]
        """A function among them is given the request, and returns the reply."""
        self.asked = []
        base = server.url + ("/v1" if provider == "openai" else "")
        self.model = {"provider": provider, "name": self.name, "base_url": base}


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def script(self, provider, replies, name=None):
        script = Script(self, provider, replies, name)
        self.scripts[script.name] = script
        return script


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        read, write = (
            (_read_openai, _write_openai)
            if "/chat/" in self.path
            else (_read_anthropic, _write_anthropic)
        )
        script = self.server.scripts[body["model"]]
        try:
            headers = {name.lower(): value for name, value in self.headers.items()}
            script.asked.append(asked := _checked(Asked(*read(body), headers, body)))
            assert script.replies, "the script has no more replies"
            reply = script.replies.pop(0)
            reply = reply(asked) if callable(reply) else reply
            reply = Reply(reply) if isinstance(reply, str) else reply
        except (AssertionError, ValueError) as fault:
            reply = Reply(f"malformed request: {fault}", status=400)
        if reply.gate:
            reply.gate.wait(120)
        error = {"type": "error", "error": {"type": "scripted", "message": reply.text}}
        content = (
            reply.raw or json.dumps(write(reply, body) if reply.status == 200 else error).encode()
        )
        with suppress(OSError):
            self.send_response(reply.status)
            for name, value in ({"content-type": "application/json"} | reply.headers).items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


def _checked(asked):
    assert asked.calls.keys() == asked.results.keys(), "every call needs its result"
    for id, (name, arguments) in asked.calls.items():
        assert re.fullmatch(r"[\w-]{1,64}", name) and re.fullmatch(r"[\w-]+", id), "bad name or id"
        assert isinstance(arguments, dict), "arguments must be an object"
    return asked


def _text(content):
    return content if isinstance(content, str) else "\n".join(b["text"] for b in content or [])


def _read_openai(body):
    system, users, calls, results = [], [], {}, {}
    later = {message["role"] for message in body["messages"][1:]}
    assert not later & {"system", "developer"}, "many chat templates take one system message, first"
    for message in body["messages"]:
        if message["role"] == "tool":
            results[message["tool_call_id"]] = message["content"]
            continue
        assert calls.keys() == results.keys(), "results must follow their calls at once"
        if message["role"] != "assistant":
            (users if message["role"] == "user" else system).append(_text(message["content"]))
        for each in message.get("tool_calls") or []:
            assert each["id"] not in calls, "a call's id is used twice"
            calls[each["id"]] = each["function"]["name"], json.loads(each["function"]["arguments"])
    tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    return "\n".join(system), tools, users, calls, results


def _read_anthropic(body):
    users, calls, results = [], {}, {}
    messages = body["messages"]
    assert messages[0]["role"] == messages[-1]["role"] == "user", "the user speaks first and last"
    for message in messages:
        assert message["content"], "a message is empty"
        for block in message["content"]:
            for part in [block, *block.get("content", [])]:
                assert part["type"] != "text" or part["text"].strip(), "a text block is empty"
            if block["type"] == "tool_use":
                assert block["id"] not in calls, "a call's id is used twice"
                calls[block["id"]] = block["name"], block["input"]
            elif block["type"] == "tool_result":
                results[block["tool_use_id"]] = _text(block.get("content"))
            elif message["role"] == "user":
                users.append(block["text"])
        assert message["role"] != "user" or calls.keys() == results.keys(), "a result is late"
    return (
        _text(body["system"]),
        [tool["name"] for tool in body.get("tools", [])],
        users,
        calls,
        results,
    )


def _id(reply):
    return reply.call_id or f"call_{uuid.uuid4().hex[:20]}"


def _write_openai(reply, body):
    calls = [
        {
            "id": _id(reply),
            "type": "function",
            "function": {
                "name": name,
                "arguments": given if isinstance(given, str) else json.dumps(given),
            },
        }
        for name, given in reply.calls
    ]
    endings = {
        "truncated": "length",
        "refused": "content_filter",
        None: "tool_calls" if calls else "stop",
    }
    message = {"role": "assistant", "content": reply.text or None, "tool_calls": calls or None}
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [
            {
                "index": 0,
                "message": message,
                "finish_reason": endings.get(reply.ending, reply.ending),
            }
        ],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def _write_anthropic(reply, body):
    content = [{"type": "text", "text": reply.text}] if reply.text else []
    content += [
        {"type": "tool_use", "id": _id(reply), "name": n, "input": given}
        for n, given in reply.calls
    ]
    endings = {
        "truncated": "max_tokens",
        "refused": "refusal",
        None: "tool_use" if reply.calls else "end_turn",
    }
    return {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": endings.get(reply.ending, reply.ending),
        "stop_sequence": None,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }
