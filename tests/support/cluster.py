"""Gateways and runtimes as separate processes on one backend."""

import json
import uuid
from contextlib import ExitStack

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import SECRET, Api
from tests.support.processes import API_KEY, Process, hookline, write_files
from tests.support.waiting import until


class Cluster(ExitStack):
    def __init__(self, folder, backend):
        super().__init__()
        self.folder = folder
        self.variables = backend | {
            "HOOKLINE_API_KEY": API_KEY,
            "HOOKLINE_SECRET_HOOK": SECRET,
            "HOOKLINE_LEASE": "3s",
            "HOOKLINE_DRAIN": "1ms",
        }
        self.database = backend["HOOKLINE_DATABASE_URL"]
        self.prefix = backend.get("HOOKLINE_KAFKA_PREFIX")
        self.succeed("migrate")

    def succeed(self, *arguments):
        done = hookline(*arguments, **self.variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def publish(self, files):
        folder = write_files(self.folder / uuid.uuid4().hex, files)
        return json.loads(self.succeed("publish", folder, "--json"))["version"]

    def serve(self, role, **variables):
        """Returns once the process listens, which is before it is ready."""
        return self.enter_context(Process("serve", role, "--port", 0, **self.variables | variables))

    def runtime(self, **variables):
        return ready(self.serve("runtime", **variables))

    def gateway(self, **variables):
        api = Api(ready(self.serve("gateway", **variables)))
        self.enter_context(api.http)
        return api


def probe(process, path):
    return httpx2.get(process.url + path, trust_env=False, verify=False, timeout=30)


def ready(process):
    until(lambda: probe(process, "/readyz").status_code == 200)
    return process


def metric(process, name, **labels):
    """The sum of the samples that have these labels. None if there is none."""
    values = [
        sample.value
        for family in text_string_to_metric_families(probe(process, "/metrics").text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    ]
    return sum(values) if values else None


def logged(process, event):
    """Fails on any line that is not JSON."""
    lines = map(json.loads, process.output.splitlines())
    return [line for line in lines if line["event"].startswith(event)]
