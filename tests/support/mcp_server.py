"""Serves a server of the official MCP SDK on a free loopback port."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from tests.support.waiting import until


@contextmanager
def serve_mcp(server, **options):
    """Yields the URL of `server`, an MCPServer. `options` go to its `streamable_http_app`."""
    with serve_asgi(server.streamable_http_app(**options)) as url:
        yield url + options.get("streamable_http_path", "/mcp")


@contextmanager
def serve_asgi(app):
    running = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=running.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            until(lambda: running.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            running.should_exit = True
            thread.join(30)
