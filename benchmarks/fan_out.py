"""How long a script takes for 1,000 agents, against a model that answers at once."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.api import Api
from tests.support.files import config
from tests.support.models import ModelServer
from tests.support.postgres import Postgres, find_binaries
from tests.support.processes import API_KEY, HOOKLINE, Process, hookline, write_files

AGENTS = 1000
ROUNDS = 3
SCRIPT = f"""export const meta = {{ name: 'fan-out', description: 'Many agents' }}
return pipeline([...Array({AGENTS}).keys()], (n) => agent(`Item ${{n}}`))"""


def by_command(folder: Path) -> tuple[float, list]:
    """From the start of the process to its end."""
    began = time.perf_counter()
    done = hookline("run", "flow", program=HOOKLINE, cwd=folder)
    return time.perf_counter() - began, json.loads(done.stdout)


def by_server(folder: Path, database: str | None) -> tuple[float, list]:
    """From the request to a server that has just started, until the session has finished."""
    variables = {"HOOKLINE_API_KEY": API_KEY, "HOOKLINE_DATABASE_URL": database}
    with Process("up", folder, "--port", 0, program=HOOKLINE, **variables) as server:
        api, began = Api(server), time.perf_counter()
        output = api.finished(api.start())["output"]
        return time.perf_counter() - began, output


def main() -> None:
    binaries = find_binaries() or sys.exit("Install PostgreSQL: no `initdb` was found.")
    with Postgres(binaries) as postgres, ModelServer() as models:
        ways = {
            "hookline run": by_command,
            "A server on SQLite": lambda folder: by_server(folder, None),
            "A server on PostgreSQL": lambda folder: by_server(folder, postgres.new_database()),
        }
        times: dict[str, list[float]] = {name: [] for name in ways}
        for name in [*ways] * ROUNDS:
            model = models.script("openai", ["Done."] * AGENTS)
            files = {"workflows/flow/workflow.mjs": SCRIPT} | config(
                models={"default": model.model}
            )
            with tempfile.TemporaryDirectory() as folder:
                seconds, output = ways[name](write_files(Path(folder), files))
            assert output == ["Done."] * AGENTS and len(model.asked) == AGENTS
            times[name].append(seconds)
        models.shutdown()
    print(f"{'':<24}{'median s':>10}{'worst s':>10}")
    for name, each in times.items():
        print(f"{name:<24}{statistics.median(each):>10.1f}{max(each):>10.1f}")


if __name__ == "__main__":
    main()
