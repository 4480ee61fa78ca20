"""A script's steps. Each takes the news, writes down what the script did next, and parks.

A result is recorded by one step and given to the script by the next, so the script only ever sees
what is committed, and a replay of the log brings it to the same progress.
"""

import os
from itertools import islice

from msgspec import field, structs

from hookline.core.cues import Call, Heading, Line, Load, Returned, Threw
from hookline.core.deliveries import Firing
from hookline.core.errors import Invalid
from hookline.core.events import (
    AgentEnded,
    AttributesSet,
    Failure,
    Heard,
    Launched,
    Logged,
    Moved,
    Produced,
    Said,
    ScriptLoaded,
    Steered,
    Triggered,
)
from hookline.core.family import Report
from hookline.core.inbox import Act, Item
from hookline.core.launches import MAX_CONCURRENCY, OWN_LOOP, RESUMES, Control, Launch
from hookline.core.records import Record
from hookline.core.sessions import RESERVED_VARIABLES, Session
from hookline.core.snapshots import Park, Status
from hookline.core.values import parse_json, to_json
from hookline.definitions.bundles import ARGS, SCRIPT_STATE
from hookline.definitions.reading.strict import VARIABLE
from hookline.definitions.script_files import read_script
from hookline_runtime.attachments import attach_files
from hookline_runtime.machine.replies import STILL_WAITING
from hookline_runtime.performing.children import mirror, pass_on
from hookline_runtime.script.crew import Crew, Roster
from hookline_runtime.script.effects import Doomed, Run, ScriptEffects
from hookline_runtime.script.setting import Setting

STOP_GRACE = 5000
"""How long a stopped script has to run out."""
MAX_VARIABLES = 100


class ScriptProgress(Record, tag="script"):
    """A script's part of the snapshot."""

    launched: int = 0
    cues: int | None = None
    """How many are in the log. None until it has begun."""
    roster: Roster = field(default_factory=Roster)
    stop: tuple[int, str] | None = None
    """When it is ended by force, and why."""
    controls: list[Control] = []
    reports: list[Report] = []
    """Like `controls`, taken for the step that shares their commit."""


class ScriptProgram:
    def __init__(self, session: Session, setting: Setting, effects: ScriptEffects) -> None:
        self._session = session
        self._setting = setting
        self._effects = effects
        self._progress = session.program_state(ScriptProgress)

    def take(self, act: Act, item: Item | None) -> None:
        session, progress = self._session, self._progress
        if isinstance(item, Firing) and act is Act.REPLY:
            session.record(Heard(item.message or "", item.variables))
            session.record(Said(STILL_WAITING))
            return
        if isinstance(item, Firing) and act is Act.OPEN:
            self._open(item)
        elif isinstance(item, Firing):
            crew = session.snapshot.crew
            child = next(id for id, park in crew.items() if park and park.wants(item.trigger))
            pass_on(session, item, child)
            crew[child] = None
        elif isinstance(item, Control):
            progress.controls.append(item)
        elif isinstance(item, Report):
            progress.reports.append(item)
        # A control waits for the answer to an escalation.
        if not session.snapshot.step:
            session.resume()

    def is_quick(self) -> bool:
        return True

    async def hand_off(self) -> None:
        """It has no model of its own with which to say why it waits."""

    async def step(self) -> None:
        try:
            await (self._begin() if self._progress.cues is None else self._go_on())
        except Doomed as doomed:
            await self._finish(Status.FAILED, doomed.failure)

    async def _go_on(self) -> None:
        session, progress = self._session, self._progress
        run, before = await self._effects.catch_up(progress.launched), session.snapshot.seq
        crew = Crew(session, progress.roster, run, self._setting, self._effects)
        ending = await self._follow(run, crew)
        await self._take_news(crew)
        if not ending and progress.stop and progress.stop[0] <= session.now:
            ending = Threw("it did not end by itself")
        if not ending:
            await crew.tend()
        added = map(session.log.get, range(before + 1, session.snapshot.seq + 1))
        has_answers = any(isinstance(event, AgentEnded | ScriptLoaded) for event in added)
        if not (ending or has_answers or crew.waiting):
            ending = Threw("the script waits for a promise that nothing will settle")
        if ending:
            await self._end(ending)
        else:
            self._park(session.now if has_answers else progress.stop and progress.stop[0])

    def _open(self, firing: Firing) -> None:
        """Every turn is a run of its own."""
        session, setting, asked = self._session, self._setting, firing.launch or Launch()
        script = read_script(asked.source) if asked.source else setting.bundle.script
        assert script
        session.open_turn(firing.version, SCRIPT_STATE)
        snapshot, given = session.snapshot, attach_files(session, firing)
        snapshot.variables, snapshot.starters = {}, firing.starters
        snapshot.subject, snapshot.depth = firing.subject, firing.depth
        if snapshot.lineage:
            asked = Launch(args=to_json(given[ARGS]))
        elif firing.launch is None and (given or firing.message):
            asked = Launch(args=to_json(given or firing.message))
        variables = _variables_in(asked.args)
        session.add_payloads(firing.earlier)
        arrival = Triggered(
            firing.trigger, SCRIPT_STATE, snapshot.turn, False,
            firing.delivery, firing.payload, variables,
        )  # fmt: skip
        session.arrive(arrival, dict.fromkeys(variables, "host"))
        origin = {RESUMES: asked.resumes.session} if asked.resumes else {}
        snapshot.attributes = session.record(AttributesSet({"script": script.name} | origin))
        harness = asked.harness or setting.harness
        harness = None if harness == OWN_LOOP else harness
        # A coding agent takes a core, and a model call takes none.
        usual = (os.cpu_count() or 1) - 2 if harness else MAX_CONCURRENCY
        concurrency = (
            asked.concurrency or setting.concurrency or min(max(usual, 1), MAX_CONCURRENCY)
        )
        budget = asked.budget or setting.budget
        launched = Launched(script.name, script.phases, asked, concurrency, budget, harness)
        self._progress = snapshot.program = ScriptProgress(session.record(launched))

    async def _begin(self) -> None:
        session, launched = self._session, await self._effects.prepare(self._progress.launched)
        if launched.harness and launched.budget:
            unmetered = "Warning: a harness reports no usage, so the budget limits nothing."
            session.record(Logged(SCRIPT_STATE, unmetered))
        self._progress.cues = 0
        self._park(session.now)

    async def _follow(self, run: Run, crew: Crew) -> Returned | Threw | None:
        """Records what the script has done since the last step."""
        session, progress = self._session, self._progress
        cues, progress.cues = run.cues[progress.cues :], len(run.cues)
        for cue in cues:
            if isinstance(cue, Call):
                crew.admit(run.requests[cue.id])
            elif isinstance(cue, Line):
                session.record(Logged(session.snapshot.state or "", cue.text))
            elif isinstance(cue, Heading):
                session.snapshot.state = cue.title
                session.record(Moved(cue.title, "code"))
            elif isinstance(cue, Load):
                session.record(await self._load(cue, run.launched))
        return next((cue for cue in run.cues[-1:] if isinstance(cue, Returned | Threw)), None)

    async def _load(self, load: Load, launched: Launched) -> ScriptLoaded:
        try:
            name, source = await self._effects.find_script(load, launched)
            read_script(source)
        except Invalid as fault:
            return ScriptLoaded(load.id, load.ref, error=f"workflow({load.ref!r}): {fault}")
        return ScriptLoaded(load.id, name, source)

    async def _take_news(self, crew: Crew) -> None:
        session, progress = self._session, self._progress
        controls, reports, progress.controls, progress.reports = (
            progress.controls,
            progress.reports,
            [],
            [],
        )
        for control in controls:
            session.record(Steered(**structs.asdict(control)))
            crew.steer(control)
            if control.command == "stop" and not progress.stop:
                why = f": {control.reason}" if control.reason else ""
                progress.stop = session.now + STOP_GRACE, f"stopped by {control.by}{why}"
        for report in reports:
            await crew.hear(report)
        if controls and crew.unwanted:
            await self._effects.cancel_children(crew.unwanted, controls[-1].by)

    def _park(self, until: int | None) -> None:
        """It rests between any two steps, so that a control can always reach it."""
        session = self._session
        parks = list(session.snapshot.crew.values())
        is_idle = parks and until is None
        park = mirror(parks, session.now) if is_idle else Park(session.now, status=Status.RUNNING)
        session.park(structs.replace(park, resume_at=until))

    async def _end(self, ending: Returned | Threw) -> None:
        session, stop = self._session, self._progress.stop
        if isinstance(ending, Returned):
            session.snapshot.said = []
            session.snapshot.output = session.record(Produced(ending.value))
        if stop:
            await self._finish(Status.CANCELLED, Failure("stopped", stop[1]))
        elif isinstance(ending, Threw):
            await self._finish(Status.FAILED, Failure("script-failed", ending.message))
        else:
            await self._finish(Status.COMPLETED, None)

    async def _finish(self, status: Status, error: Failure | None) -> None:
        if children := list(self._session.snapshot.crew):
            await self._effects.cancel_children(children, "the end of its script")
        self._session.finish(status, error)


def _variables_in(args: str | None) -> dict[str, object]:
    """Those of its keys that guards can refer to."""
    given = parse_json(args or "null")
    pairs = given.items() if isinstance(given, dict) else ()
    named = (p for p in pairs if VARIABLE.fullmatch(p[0]) and p[0] not in RESERVED_VARIABLES)
    return dict(islice(named, MAX_VARIABLES))
