"""The bytes that PostgreSQL logs for a turn, early and late in one conversation."""

import tempfile
import time
from pathlib import Path
from statistics import mean

from benchmarks.servers import Backends
from benchmarks.setting import start
from tests.support.api import Api
from tests.support.files import config, flow
from tests.support.models import ModelServer
from tests.support.processes import write_files

TURNS = 500
POSITION = "SELECT pg_current_wal_insert_lsn() - '0/0'"


def main() -> None:
    model = ModelServer().script("openai", ["Thank you. I have noted that."] * TURNS)
    files = flow({"chat": {"instructions": "Answer."}}, instructions="Be brief.")
    with Backends() as backends, tempfile.TemporaryDirectory() as scratch:
        folder = write_files(Path(scratch), files | config(models={"default": model.model}))
        postgres, written, seconds = backends.postgres, {}, {}
        url = postgres.new_database()
        with start("up", folder, HOOKLINE_DATABASE_URL=url) as server:
            api = Api(server)
            id = api.run(message="Hello")["id"]
            for turn in range(2, TURNS + 1):
                [before], began = postgres.sql(url, POSITION), time.perf_counter()
                assert api.say(id, message=f"This is message {turn:03}.")["turn"] == turn
                seconds[turn] = time.perf_counter() - began
                written[turn] = int(postgres.sql(url, POSITION)[0]) - int(before)
    for last in (TURNS // 10, TURNS):
        turns = range(last - 29, last + 1)
        size, took = (mean(each[turn] for turn in turns) for each in (written, seconds))
        print(f"turns {turns[0]} to {last}: {size:,.0f} bytes and {took * 1000:.0f} ms a turn")


if __name__ == "__main__":
    main()
