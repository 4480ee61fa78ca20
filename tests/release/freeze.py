"""Writes the folder of the version in pyproject.toml: python -m tests.release.freeze"""

import json
import re
import signal
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.release.releases import HERE
from tests.release.serving import MODELS, OUTSIDE, chat, database_file, serve
from tests.release.surface import surface
from tests.release.ways import WAYS
from tests.support.api import Api
from tests.support.files import config
from tests.support.http_server import Answer, RecordingServer
from tests.support.kafka import Kafka, find_jars
from tests.support.models import ModelServer, Reply
from tests.support.postgres import Postgres, find_binaries


class World:
    """One way's environment and stand-ins, and its `plan` for the test."""

    def __init__(self, api, outside, models, answers):
        self.api, self.outside, self._answers = api, outside, answers
        self.gate = threading.Event()
        self.model = models.script("openai", [], name=api.name)
        self.plan = {"kept": {}, "replies": [], "steps": []}

    @property
    def requests(self):
        return [each for each in self.outside.requests if each.path.split("/")[1] == self.api.name]

    def answer(self, path, answer):
        self._answers[f"/{self.api.name}{path}"] = answer

    def publish(self, files, replies=(), model=None, billing=None, **keys):
        """Addresses are values, since a dump holds those as text."""
        self.model.replies += replies
        model = self.model.model | {"base_url": {"var": "model"}} | (model or {})
        billing = {"type": "http", "base_url": {"var": "billing"}} | (billing or {})
        home = f"{self.outside.url}/{self.api.name}"
        values = {"model": self.model.model["base_url"], "billing": home}
        values |= {"channel": f"{home}/in"} if "channels" in keys else {}
        keys |= {"models": {"default": model}, "connections": {"billing": billing}}
        self.api.publish(files | config(vars=dict.fromkeys(values), **keys), **values)
        return self.api

    def chat(self, text):
        return self.api.rested(chat(self.api, text))["id"]

    def follow(self, session):
        self.plan["session"] = session
        return self

    def parked(self, session, status, moves=False):
        """With `moves`, it is due by the time the dump is opened."""
        assert (found := self.api.rested(session))["status"] == status, found
        self.plan["events"] = [event["type"] for event in self.api.events(session)]
        return self.follow(session).keeps(*() if moves else [f"/sessions/{session}"])

    def keeps(self, *paths):
        self.plan["kept"] |= {path: self.api.get(path) for path in paths}
        return self

    def will_answer(self, *replies):
        assert not self.model.replies, "the model has not been asked all that was expected"
        replies = [Reply(each) if isinstance(each, str) else each for each in replies]
        self.plan["replies"] = [{"text": each.text, "calls": each.calls} for each in replies]
        return self

    def then(self, **step):
        self.plan["steps"].append(step)
        return self

    def ends(self, sends=(), carrying="", **session):
        self.plan |= {"ends": session, "sends": sorted(sends), "carrying": carrying}


def park_all(backend, dump, after=lambda server, plans: None):
    """The dump of a server that was killed, and the plans."""
    answers, plans = {}, {}
    names = {way.__name__.replace("_", "-"): way for way in WAYS}
    with (
        tempfile.TemporaryDirectory() as folder,
        ModelServer() as models,
        RecordingServer(lambda request: answers.get(request.path, Answer())) as outside,
        serve(Path(folder), backend, names) as server,
    ):
        for name, way in names.items():
            api = Api(server, name, lags="HOOKLINE_KAFKA_BROKERS" in backend)
            way(world := World(api, outside, models, answers))
            plans[name] = world.plan
        server.stop(signal.SIGKILL)
        text = dump(Path(folder)).replace(outside.url, OUTSIDE).replace(models.url, MODELS)
        answers.clear()
        server.start()
        after(server, plans)
    return text, plans


def dump_sqlite(folder):
    with closing(sqlite3.connect(database_file(folder))) as database:
        return "\n".join(database.iterdump()) + "\n"


def dump_postgres(postgres, url):
    command = [postgres.binaries / "pg_dump", "--no-owner", "--rows-per-insert=1000", url]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    # What is left loads into any version of PostgreSQL.
    return re.sub(r"^(--|SET |\\|$).*\n", "", text, flags=re.MULTILINE)


def freeze(release):
    _write(release / "surface", {f"{name}.json": each for name, each in surface().items()})
    text, plans = park_all({}, dump_sqlite)
    _write(release / "sqlite", {"dump.sql": text, "plans.json": plans})
    with Postgres(find_binaries()) as postgres, Kafka(find_jars()) as kafka:
        url, topics, records = postgres.new_database(), kafka.new_topics(), []

        def read_the_stream(server, plans):
            """With one delivery more, which the dump has not seen."""
            api = Api(server, "finished-and-delivered-again")
            plans[api.name]["on_the_stream"] = api.fire("in", {"order": 2}, key="evt_2")
            for record in kafka.read(topics["HOOKLINE_KAFKA_PREFIX"] + "firings"):
                headers = {name: value.decode() for name, value in record.headers}
                records.append([record.key.decode(), headers, record.value.decode()])

        backend = {"HOOKLINE_DATABASE_URL": url} | topics
        text, plans = park_all(backend, lambda _: dump_postgres(postgres, url), read_the_stream)
    _write(release / "postgres", {"dump.sql": text, "plans.json": plans, "kafka.json": records})


def _write(folder, files):
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


if __name__ == "__main__":
    freeze(HERE / version("hookline"))
