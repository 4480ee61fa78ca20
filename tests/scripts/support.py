import json
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from tests.support.files import config
from tests.support.models import Reply
from tests.support.waiting import until

META = "export const meta = { name: 'demo', description: 'Shows it.' }\n"
PRICE = {"input": 1, "output": 1}
STAND_IN = Path(__file__).with_name("stand_in.py")


def task_in(prompt):
    """What the script wrote, or the whole of a repair's prompt."""
    parts = [each for each in prompt.split("\n\n---\n\n") if not each.startswith("You ")]
    return prompt if "An earlier reply" in prompt else parts[1]


class Echo:
    """A model that answers `X` with `<X>`, unless told otherwise. `hold X` waits for `free`."""

    def __init__(self, models, answer=None):
        self.gates = defaultdict(threading.Event)
        self._answer = answer or (lambda task: None)
        self.script = models.script("openai", [self._reply] * 3000)

    def _reply(self, asked):
        task = task_in(asked.users[0])
        if (reply := self._answer(task)) is not None:
            return json.dumps(reply) if isinstance(reply, dict | list) else reply
        return Reply(f" <{task}>\n", gate=self.gates[task] if task.startswith("hold") else None)

    @property
    def tasks(self):
        return [task_in(asked.users[0]) for asked in self.script.asked]

    def until_asked(self, *tasks):
        until(lambda: all(self.tasks.count(task) >= tasks.count(task) for task in tasks))

    def free(self, *tasks):
        for task in tasks:
            self.gates[task].set()

    def config(self, **keys):
        return config(models={"default": self.script.model | {"price": PRICE}}, **keys)

    def files(self, body, **keys):
        return {"workflows/flow/workflow.mjs": META + body} | self.config(**keys)

    @property
    def variables(self):
        """For a run with no environment."""
        model = self.script.model
        return {"HOOKLINE_MODEL": f"openai/{model['name']}", "OPENAI_BASE_URL": model["base_url"]}


def launch(api, body, **options):
    response = api.post("/scripts/sessions", source=META + body, **options)
    assert response.status_code == 201, response.text
    return response.json()["id"]


def run(api, body, **options):
    return api.finished(launch(api, body, **options))


def result(api, body, **options):
    session = run(api, body, **options)
    assert session["error"] is None
    return session["output"]


def resume(api, id, body=None, **options):
    response = api.post(
        f"/sessions/{id}/resume", **options | ({"source": META + body} if body else {})
    )
    assert response.status_code == 201, response.text
    return api.finished(response.json()["id"])


def control(api, id, command, **more):
    response = api.post(f"/sessions/{id}/control", command=command, **more)
    assert response.status_code == 202, response.text


def states(api, id):
    return [agent["state"] for agent in api.get(f"/sessions/{id}/progress")["agents"]]


def until_states(api, id, *wanted):
    until(lambda: states(api, id) == list(wanted))


def narration(api, id):
    return [line["text"] for line in api.get(f"/sessions/{id}/progress", lines=20_000)["narration"]]


class StandIn:
    """A coding agent's executable, under each of the names that harnesses look for."""

    def __init__(self, folder):
        self.bin, self.records = folder / "bin", folder / "records"
        self.bin.mkdir()
        self.records.mkdir()
        for name in ("codex", "claude", "agent", "stand-in"):
            head = f"#!{sys.executable} -IS\nRECORDS = {str(self.records)!r}\n"
            (self.bin / name).write_text(head + STAND_IN.read_text())
            (self.bin / name).chmod(0o755)
        self.command = str(self.bin / "stand-in")

    @property
    def calls(self):
        return [json.loads(path.read_text()) for path in sorted(self.records.glob("*.json"))]

    @property
    def tasks(self):
        return [call["task"] for call in self.calls]

    def call_for(self, task):
        return until(lambda: [call for call in self.calls if call["task"] == task])[-1]

    def free(self):
        (self.records / "free").touch()


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    try:
        return stat.read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def git(folder, *arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *who, *arguments], cwd=folder, text=True)


def workers_in(folder):
    """The processes of the folder's detached runs, found by the locks that they hold."""
    notes = list(folder.glob(".hookline/runs/*.json"))
    found = []
    for stdin in Path("/proc").glob("[0-9]*/fd/0"):
        with suppress(OSError):
            found += [int(stdin.parts[2])] if stdin.readlink() in notes else []
    return found
