"""One drill, from scratch storage to its report."""

import asyncio
import re
import secrets
import shutil
import signal
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from hookline.core.errors import Conflict
from hookline.process.tasks import in_background
from hookline.services.secrets import DEFAULT_ENVIRONMENT, Secrets
from hookline.telemetry.logs import LogSettings, configure_logs
from hookline_cli.drill.bank import Bank, open_bank
from hookline_cli.drill.faults import LEASE_SECONDS, plan_faults, strike
from hookline_cli.drill.findings import Findings, Record, audit
from hookline_cli.drill.load import Load
from hookline_cli.drill.members import Member, loopback_client
from hookline_cli.drill.scratch import scratch_storage
from hookline_cli.local.store import local_user, open_store
from hookline_deployments.versions.directories import read_directory
from hookline_deployments.versions.environments import Environments

ENVIRONMENT = Path(__file__).with_name("environment")
_OWN = ("HOOKLINE_", "OTEL_")


@dataclass(frozen=True)
class Plan:
    deliveries: int
    faults: int
    seed: int
    gateways: int
    runtimes: int
    patience: int
    """Seconds without progress, after which what is unfinished counts against the drill."""
    keep: bool


async def run_drill(plan: Plan, given: Mapping[str, str]) -> dict[str, Any]:
    configure_logs(LogSettings(log_level="error"))
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    data, keep_files = Path(tempfile.mkdtemp(prefix="hookline-drill-")), plan.keep
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(*columns, console=Console(stderr=True), transient=True)
    try:
        async with scratch_storage(given, data, keep=plan.keep) as scratch:
            inherited = {name: value for name, value in given.items() if not name.startswith(_OWN)}
            with progress, open_bank() as bank:
                drill = _Drill(plan, data, inherited | scratch.variables, progress, bank)
                drill.say(f"seed {plan.seed}, on {scratch.description}, writing to {bank.url}")
                report = await drill.run()
            keep_files |= not report["passed"]
            return report | {"files": str(data) if keep_files else None}
    except asyncio.CancelledError:
        raise Conflict("the drill was interrupted") from None
    finally:
        if not keep_files:
            shutil.rmtree(data)


class _Drill:
    def __init__(
        self, plan: Plan, data: Path, variables: dict[str, str], progress: Progress, bank: Bank
    ) -> None:
        self._bank = bank
        self._escalations = 0
        self._plan, self._data, self._progress = plan, data, progress
        self._key = key = secrets.token_urlsafe()
        self._variables = variables = variables | {
            "HOOKLINE_API_KEY": key,
            "HOOKLINE_SECRET_DRILL": key,
            "HOOKLINE_LEASE": f"{LEASE_SECONDS}s",
        }
        self._gateways = [Member("gateway", n + 1, data, variables) for n in range(plan.gateways)]
        runtimes = [Member("runtime", n + 1, data, variables) for n in range(plan.runtimes)]
        self._members = self._gateways + runtimes
        self._load = Load(plan.deliveries, self._gateways, key, plan.seed)
        self._struck = 0
        self._started = time.monotonic()

    def say(self, line: str) -> None:
        seconds = time.monotonic() - self._started
        self._progress.console.out(f"{seconds:6.1f} s  {line}", highlight=False)

    async def run(self) -> dict[str, Any]:
        async with open_store(self._variables, self._data, migrate=True) as store:
            environments = Environments(store.versions, Secrets(self._variables))
            files, values = read_directory(ENVIRONMENT), {"bank": self._bank.url}
            await environments.publish_checked(DEFAULT_ENVIRONMENT, files, values, local_user())
        load = self._load
        async with in_background(*(member.supervise() for member in self._members)):
            async with in_background(load.send_all(), self._strike_all()):
                await self._follow_load()
            findings = await self._settle()
        crashes = sum(member.crashes for member in self._members)
        is_whole = len(load.acknowledged) == load.total and findings is not None
        return {
            "passed": is_whole and not any(findings or ()) and not crashes,
            "seed": self._plan.seed,
            "seconds": round(time.monotonic() - self._started, 1),
            "deliveries": load.total,
            "acknowledged": len(load.acknowledged),
            "retries": load.retries,
            "redeliveries": load.redeliveries,
            "writes": len(self._bank.payments),
            "escalations": self._escalations,
            "faults": self._struck,
            "crashes": crashes,
            "findings": findings._asdict() if findings is not None else None,
        }

    async def _strike_all(self) -> None:
        plan, load = self._plan, self._load
        for member in self._members:
            await member.ready.wait()
        for fault in plan_faults(plan.seed, plan.faults, plan.deliveries, len(self._members)):
            member = self._members[fault.member]
            await member.ready.wait()
            await load.allow(fault.stretch_end)
            await load.reached(fault.after)
            await member.ready.wait()
            self._struck += 1
            done = f"{len(load.acknowledged):,} acknowledged"
            self.say(f"fault {self._struck}: {strike(fault, member)}, with {done}")
        await load.allow(load.total)

    async def _follow_load(self) -> None:
        load, moved_at, last = self._load, time.monotonic(), (0, 0)
        bar = self._progress.add_task("Acknowledged", total=load.total)
        while not (load.finished.is_set() and self._struck == self._plan.faults):
            await asyncio.sleep(0.1)
            if (reached := (len(load.acknowledged), self._struck)) != last:
                moved_at, last = time.monotonic(), reached
                self._progress.update(bar, completed=reached[0])
            elif time.monotonic() - moved_at > self._plan.patience:
                self.say(f"nothing was acknowledged for {self._plan.patience} s")
                return

    async def _settle(self) -> Findings | None:
        """The first clean audit that a later one confirms, or the last before patience ends."""
        acknowledged = self._load.acknowledged
        self.say(f"auditing {len(acknowledged):,} acknowledged deliveries")
        bar = self._progress.add_task("Finished", total=len(acknowledged))
        last, moved_at, was_well = None, time.monotonic(), False
        async with loopback_client(self._key, seconds=self._plan.patience) as http:
            while time.monotonic() - moved_at <= self._plan.patience:
                # What a process does on waking from a fault has to be seen too.
                all_well = all(member.ready.is_set() for member in self._members)
                with suppress(httpx2.HTTPError):
                    # A frozen runtime may yet send its write, so a person would wait for it too.
                    if all_well and was_well:
                        await self._answer_escalations(http)
                    # In this order, so that a firing shown as delivered has reached its session.
                    logged = await self._list(http, "deliveries")
                    sessions = await self._list(http, "sessions")
                    found = audit(acknowledged, logged, sessions, [*self._bank.payments])
                    if found != last:
                        moved_at = time.monotonic()
                    elif all_well and not any(found):
                        return found
                    last = found
                    unfinished = {*found.lost, *found.stuck}
                    self._progress.update(bar, completed=len(acknowledged - unfinished))
                was_well = all_well
                await asyncio.sleep(LEASE_SECONDS)
        return last

    async def _answer_escalations(self, http: httpx2.AsyncClient) -> None:
        """As an operator does: by looking up the call that it is shown."""
        for decision in await self._list(http, "decisions", status="open"):
            [number] = re.findall(r"/payments/(\d+)", decision["brief"])
            choice = "done" if int(number) in self._bank.payments else "retry"
            answer = await http.post(
                f"{self._api}/decisions/{decision['id']}", json={"choice": choice}
            )
            self._escalations += answer.is_success

    @property
    def _api(self) -> str:
        if not (urls := [each.url for each in self._gateways if each.ready.is_set()]):
            raise httpx2.ConnectError("no gateway is ready")
        return f"{urls[0]}/api/v1/{DEFAULT_ENVIRONMENT}"

    async def _list(self, http: httpx2.AsyncClient, kind: str, **query: str) -> list[Record]:
        items: list[Record] = []
        query["limit"] = "500"
        while True:
            answer = await http.get(f"{self._api}/{kind}", params=query)
            page = answer.raise_for_status().json()
            items += page["items"]
            if not page["next"]:
                return items
            query["cursor"] = page["next"]
