"""An outside system on loopback: it records each request, and answers as it is told to."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs


@dataclass
class Answer:
    body: object = field(default_factory=dict)
    """Bytes and text go as they are, and anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    gate: threading.Event | None = None
    """The answer is held back until this is set."""
    drop: bool = False
    """The connection is closed with no answer."""
    raw: bytes | None = None
    """Sent in place of an HTTP answer."""
    stall: bool = False
    """Having answered, the server keeps the connection open and says no more."""


def redirect(location, status=302):
    return Answer(status=status, headers={"location": location})


@dataclass
class Received:
    method: str
    path: str
    """As it was sent, with its query."""
    headers: dict
    """With lower-case names."""
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return parse_qs(self.body.decode())


class RecordingServer(ThreadingHTTPServer):
    """Use it in a `with`. An answer is an Answer, or a function from a Received to one."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, default=None, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.requests = []
        self.default = default or Answer()
        """For when the script has run out."""
        self.closing = threading.Event()
        self._script = []
        self._lock = threading.Lock()

    def script(self, *answers):
        """For the next requests, in order."""
        self._script += answers

    @property
    def writes(self):
        return [request for request in self.requests if request.method not in ("GET", "HEAD")]

    def answer_to(self, request):
        with self._lock:
            self.requests.append(request)
            answer = self._script.pop(0) if self._script else self.default
        return answer(request) if callable(answer) else answer

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


@contextmanager
def closed_port():
    """The URL of a server that is down. The port is held, so that nothing else can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def _serve(self):
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        path = self.requestline.split()[1]
        answer = self.server.answer_to(Received(self.command, path, headers, body))
        while answer.gate and not answer.gate.wait(0.02) and not self.server.closing.is_set():
            pass
        if answer.drop or answer.raw is not None:
            self.close_connection = True
            self.wfile.write(answer.raw or b"")
        else:
            self._write(answer)
        if answer.stall:
            self.server.closing.wait()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _serve

    def _write(self, answer):
        content, kind = answer.body, "text/plain"
        if not isinstance(content, bytes | str):
            content, kind = json.dumps(content), "application/json"
        content = content.encode() if isinstance(content, str) else content
        self.send_response(answer.status)
        usual = {"content-type": kind, "content-length": len(content)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass
