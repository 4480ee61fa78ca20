"""2,000 agent sessions in one runtime: on a model that takes 2 s, and on one that awaits all."""

import asyncio
import json
import tempfile
import threading
import time
from pathlib import Path

from benchmarks import orders
from benchmarks.load import CONTENT_LENGTH
from benchmarks.servers import Backends
from benchmarks.setting import Memory, publish, send, start
from hookline_cli.serving.http import allow_many_sockets
from tests.support.files import config, deployment, flow
from tests.support.postgres import free_port
from tests.support.processes import write_files
from tests.support.waiting import until

SESSIONS = 2000
MODEL_SECONDS = 2
COMPLETED = "SELECT count(*) FROM sessions WHERE status = 'completed'"
ANSWER = {
    "id": "one", "object": "chat.completion", "created": 1, "model": "slow",
    "choices": [
        {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Done."}}
    ],
    "usage": {"prompt_tokens": 100, "completion_tokens": 2, "total_tokens": 102},
}  # fmt: skip


class SlowModel:
    """On one thread of its own, where the tests' model would need one for each call."""

    def __init__(self) -> None:
        self.port = free_port()
        self.waiting = self.most = 0
        self.awaits_all = False
        threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True).start()

    async def _serve(self) -> None:
        server = await asyncio.start_server(self._talk, "127.0.0.1", self.port, backlog=SESSIONS)
        await server.serve_forever()

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        body = json.dumps(ANSWER)
        head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}"
        try:
            while length := CONTENT_LENGTH.search(await reader.readuntil(b"\r\n\r\n")):
                await reader.readexactly(int(length[1]))
                self.waiting += 1
                self.most = max(self.most, self.waiting)
                await asyncio.sleep(MODEL_SECONDS)
                while self.awaits_all and self.most < SESSIONS:  # noqa: ASYNC110
                    await asyncio.sleep(MODEL_SECONDS)
                self.waiting -= 1
                writer.write(f"{head}\r\n\r\n{body}".encode())
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


def main() -> None:
    allow_many_sockets()
    model = SlowModel()
    slow = {"provider": "openai", "name": "slow", "base_url": f"http://127.0.0.1:{model.port}/v1"}
    files = flow({"answer": {"instructions": "Answer."}}, instructions="Be brief.")
    files |= config(models={"default": slow}) | deployment(
        name="orders", secret={"secret": "bench"}
    )
    with Backends() as backends, tempfile.TemporaryDirectory() as folder:
        url = backends.postgres.new_database()

        def await_completed(count: int) -> None:
            until(lambda: time.sleep(0.5) or backends.postgres.sql(url, COMPLETED) == [str(count)])

        publish(url, write_files(Path(folder), files))
        with (
            start("serve", "gateway", HOOKLINE_DATABASE_URL=url) as gateway,
            start("serve", "runtime", HOOKLINE_DATABASE_URL=url) as runtime,
        ):
            send(gateway, [orders.request(0)])
            await_completed(1)
            for first, name in ((1, "takes 2 s"), (1 + SESSIONS, "awaits all")):
                model.most, model.awaits_all = 0, first > 1
                with Memory(runtime) as memory:
                    began = time.perf_counter()
                    send(gateway, map(orders.request, range(first, first + SESSIONS)))
                    await_completed(first + SESSIONS)
                print(
                    f"the model {name}: {time.perf_counter() - began:.1f} s in all, at most",
                    f"{model.most:,} calls there together, and {max(memory.samples):.0f} MB",
                )


if __name__ == "__main__":
    main()
