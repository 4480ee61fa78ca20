"""A parent's side of its children, and a child's reports. Both go through inboxes."""

from collections.abc import Awaitable, Callable

import msgspec

from hookline.core.deliveries import Firing
from hookline.core.events import ChildStarted, Passed
from hookline.core.family import Report
from hookline.core.inbox import Cancel
from hookline.core.sessions import Birth, Session, spoken
from hookline.core.snapshots import File, Park, Snapshot, Status
from hookline.definitions.workflow import MANUAL
from hookline_runtime.effects import AT_ONCE
from hookline_runtime.journal import Delegated, Journal


class Children:
    """Those that the open step has asked for."""

    def __init__(
        self, session: Session, journal: Journal, read: Callable[[File], Awaitable[bytes]]
    ) -> None:
        self._session = session
        self._journal = journal
        self._read = read

    @property
    def _unfinished(self) -> list[Delegated]:
        return [e for e in self._journal.entries if isinstance(e, Delegated) and not e.has_finished]

    async def tend(self, at_once: int = AT_ONCE) -> None:
        """Starts those that have room. The session then stands as they do, or goes on."""
        session, unfinished = self._session, self._unfinished
        running = sum(bool(e.report and e.report.status is Status.RUNNING) for e in unfinished)
        for entry in [e for e in unfinished if not e.report][: max(at_once - running, 0)]:
            await self._start(entry)
        if reports := [entry.report for entry in unfinished if entry.report]:
            session.park(_mirror(reports, session.now))
        else:
            session.resume()
        self._journal.stage()

    def take_report(self, report: Report) -> bool:
        """False when it is from a child that this step does not wait for."""
        for entry in self._unfinished:
            if entry.child == report.child:
                self._update(entry, report)
                return True
        return False

    def pass_down(self, firing: Firing) -> None:
        parks = ((entry, entry.report and entry.report.park) for entry in self._unfinished)
        entry = next(entry for entry, park in parks if park and park.wants(firing.trigger))
        pass_on(self._session, firing, entry.child)
        self._update(entry, Report(entry.child, Status.RUNNING))

    def cancel(self, by: str) -> None:
        self._session.changes.posts += [(e.child, Cancel(by)) for e in self._unfinished if e.report]

    def _update(self, entry: Delegated, report: Report) -> None:
        entry.report, entry.at = report, self._session.now
        self._journal.touch(entry)

    async def _start(self, entry: Delegated) -> None:
        session, order = self._session, entry.delegation
        firing = Firing(
            delivery=session.delivery or "",
            at=session.now,
            session=entry.child,
            environment=session.environment,
            workflow=order.workflow,
            version=session.snapshot.version,
            trigger=MANUAL,
            source=f"session:{session.id}",
            variables=order.variables,
            payload={"text": None},
            message=order.opening,
            starters=session.snapshot.starters,
            depth=session.snapshot.depth,
            trace=session.snapshot.trace,
        )
        snapshot = Snapshot(firing.version, files=order.files, lineage=order.lineage)
        contents = {file.digest: await self._read(file) for file in order.files.values()}
        session.changes.births.append(Birth(firing, snapshot, contents))
        session.record(ChildStarted(entry.child, order.workflow))
        self._update(entry, Report(entry.child, Status.RUNNING))


def pass_on(session: Session, firing: Firing, to: str) -> None:
    session.record(Passed(firing.trigger, firing.delivery, to))
    session.changes.posts.append((to, msgspec.structs.replace(firing, session=to)))


def report_to_parent(session: Session) -> None:
    """Whenever a child rests, and when it sets to work again."""
    snapshot, lineage = session.snapshot, session.snapshot.lineage
    if not (lineage and session.parent):
        return
    if snapshot.is_working and (snapshot.park or lineage.told_status is Status.RUNNING):
        return
    report = Report(
        session.id,
        snapshot.status,
        snapshot.usage - lineage.told_usage,
        snapshot.park,
        snapshot.error,
    )
    if snapshot.status is Status.COMPLETED:
        report.text = spoken(session.log[snapshot.said[-1]]) if snapshot.said else ""
        report.returns, report.files = session.returns() or {}, snapshot.handed_back
    lineage.told_status, lineage.told_usage = snapshot.status, snapshot.usage
    session.changes.posts.append((session.parent, report))


def _mirror(reports: list[Report], now: int) -> Park:
    """Shows the first parked child once none is at work, and takes firings for any of them."""
    parks = [report.park for report in reports if report.park]
    waits = [park for park in parks if park.relays or park.status is Status.AWAITING_INPUT]
    mirror = Park(now, status=Status.RUNNING, relays=bool(waits))
    if waits and all(park.triggers for park in waits):
        mirror.triggers = sorted({trigger for park in waits for trigger in park.triggers or ()})
    if all(report.status is not Status.RUNNING for report in reports):
        mirror.status, mirror.decision = parks[0].status, parks[0].decision
    return mirror
