"""The system that the drill's jobs write to. It has no idempotency keys, and counts every write."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER_SECONDS = 0.05
"""So that faults find writes that have arrived, but are not answered yet."""


class Bank(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Teller)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.payments: list[int] = []


class _Teller(BaseHTTPRequestHandler):
    server: Bank

    def do_POST(self) -> None:
        self.server.payments.append(int(self.path.rpartition("/")[2]))
        time.sleep(ANSWER_SECONDS)
        self.send_response(204)
        self.end_headers()

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def open_bank() -> Iterator[Bank]:
    with Bank() as bank:
        threading.Thread(target=bank.serve_forever, daemon=True).start()
        try:
            yield bank
        finally:
            bank.shutdown()
