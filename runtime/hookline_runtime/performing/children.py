"""A parent's side of its children, and a child's reports. Both go through inboxes."""

from collections.abc import Awaitable, Callable

import msgspec

from hookline.core.deliveries import Firing
from hookline.core.events import ChildStarted, Passed
from hookline.core.family import Report
from hookline.core.sessions import Birth, Session, spoken
from hookline.core.snapshots import File, Park, Snapshot, Status
from hookline.core.values import to_json
from hookline.definitions.workflow import MANUAL
from hookline_runtime.effects import CHILDREN_AT_ONCE, Delegation
from hookline_runtime.performing.journal import Delegated, Journal

Reader = Callable[[File], Awaitable[bytes]]


class Children:
    """Those that the open step has asked for."""

    def __init__(self, session: Session, journal: Journal, read: Reader) -> None:
        self._session = session
        self._journal = journal
        self._read = read

    @property
    def _unfinished(self) -> list[Delegated]:
        return [e for e in self._journal.entries if isinstance(e, Delegated) and not e.has_finished]

    async def tend(self, at_once: int = CHILDREN_AT_ONCE) -> None:
        """Starts those that have room. The session then stands as they do, or goes on."""
        session, unfinished = self._session, self._unfinished
        running = sum(bool(e.report and e.report.status is Status.RUNNING) for e in unfinished)
        for entry in [e for e in unfinished if not e.report][: max(at_once - running, 0)]:
            await self._start(entry)
        if reports := [entry.report for entry in unfinished if entry.report]:
            session.park(mirror([report.park for report in reports], session.now))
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

    def _update(self, entry: Delegated, report: Report) -> None:
        entry.report, entry.at = report, self._session.now
        self._journal.touch(entry)

    async def _start(self, entry: Delegated) -> None:
        await start_child(self._session, entry.child, entry.delegation, self._read)
        self._update(entry, Report(entry.child, Status.RUNNING))


async def start_child(session: Session, child: str, order: Delegation, read: Reader) -> None:
    firing = Firing(
        delivery=session.delivery or "",
        at=session.now,
        session=child,
        environment=session.environment,
        workflow=order.workflow,
        version=session.snapshot.version,
        trigger=MANUAL,
        started_by=f"session:{session.id}",
        variables=order.variables,
        payload={"text": None},
        message=order.opening,
        starters=session.snapshot.starters,
        depth=session.snapshot.depth,
        trace=session.snapshot.trace,
    )
    snapshot = Snapshot(firing.version, files=order.files, lineage=order.lineage)
    contents = {file.digest: await read(file) for file in order.files.values()}
    session.changes.births.append(Birth(firing, snapshot, contents))
    session.record(ChildStarted(child, order.workflow, order.agent, order.step))


def pass_on(session: Session, firing: Firing, to: str) -> None:
    session.record(Passed(firing.trigger, firing.delivery, to))
    # Its caller is told by the session that it was sent to.
    session.changes.posts.append((to, msgspec.structs.replace(firing, session=to, notify=None)))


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
    report.returns = session.returns() or {}
    if snapshot.status is Status.COMPLETED:
        report.text = spoken(session.log[snapshot.said[-1]]) if snapshot.said else ""
        report.files = snapshot.handed_back
        if snapshot.output and not isinstance(output := session.output(), str):
            report.text = to_json(output)
    lineage.told_status, lineage.told_usage = snapshot.status, snapshot.usage
    session.changes.posts.append((session.parent, report))


def mirror(children: list[Park | None], now: int) -> Park:
    """Shows the first parked child once none is at work, and takes firings for any of them."""
    parks = [park for park in children if park]
    waits = [park for park in parks if park.relays or park.status is Status.AWAITING_INPUT]
    shown = Park(now, status=Status.RUNNING, relays=bool(waits))
    if waits and all(park.triggers for park in waits):
        shown.triggers = sorted({trigger for park in waits for trigger in park.triggers or ()})
    if all(park and park.status is not Status.RUNNING for park in children):
        shown.status, shown.decision = parks[0].status, parks[0].decision
    return shown
