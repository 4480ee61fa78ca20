"""A run of cases, one after another."""

from collections.abc import Callable
from dataclasses import dataclass

from hookline.core.errors import Invalid, Unreadable
from hookline.services.secrets import Secrets
from hookline_deployments.cases.conversations import Conversation
from hookline_deployments.cases.finding import Case, read_case
from hookline_deployments.cases.results import Attempt, CaseResult, Order
from hookline_deployments.cases.samples import Sample, try_sample
from hookline_deployments.versions.version import Version
from hookline_runtime.cases.playing import Player
from hookline_runtime.cases.recordings import Tape
from hookline_runtime.cases.stage import Reach


@dataclass(frozen=True)
class Recorder:
    save: Callable[[str, bytes | None], None]
    """Is given a path, and None if the case needs no recording."""
    label: str | None = None


class Runner:
    def __init__(
        self, version: Version, secrets: Secrets, order: Order, recorder: Recorder | None = None
    ) -> None:
        self._version = version
        self._secrets = secrets
        self._order = order
        self._recorder = recorder

    async def run(self, case: Case) -> CaseResult:
        written = read_case(self._version, case).written
        result = CaseResult(name=case.name, suite=case.suite, file=case.file, verdict="skipped")
        result.title = " ".join(written.title.split()) if written else None
        bundle = None if case.is_sample else self._version.bundles.get(case.owner)
        if bundle and bundle.workflow.disabled:
            result.reason = "the workflow is disabled"
        elif written is None:
            errors = (str(each) for each in case.report.problems if each.severity == "error")
            result.verdict, result.reason = "failed", "\n".join(errors)
        elif written.skip:
            result.reason = written.skip
        else:
            await self._try(case, result)
        return result

    async def _try(self, case: Case, result: CaseResult) -> None:
        try:
            if isinstance(case.written, Sample) and case.request:
                result.attempts = [
                    try_sample(self._version, case.owner, case.written, case.request)
                ]
            else:
                await self._repeat(case, result)
        except (Invalid, Unreadable) as fault:
            result.attempts = [Attempt(error=str(fault))]
        result.warnings = [*map(str, case.report.problems)]
        for attempt in result.attempts:
            for check in attempt.checks:
                place = case.report.positions.get(tuple(check.at))
                check.line = place.line if place else 1
        passes = sum(attempt.has_passed for attempt in result.attempts)
        result.pass_rate = passes / len(result.attempts)
        result.verdict = "passed" if result.pass_rate >= self._order.min_pass_rate else "failed"
        result.cost = round(sum(attempt.cost for attempt in result.attempts), 10)

    async def _repeat(self, case: Case, result: CaseResult) -> None:
        is_settled, used = False, set[int]()
        for _ in range(self._order.repeat):
            tape = self._tape(case)
            reach: Reach = "all" if self._order.writes else "reads"
            player = Player(self._version, case, self._secrets, reach, tape)
            result.attempts.append(attempt := await player.attempt())
            used |= player.used_mocks
            # Failed assertions can be mended against the recording, so it is kept all the same.
            if tape and self._recorder and not (attempt.error or is_settled):
                models = ", ".join(player.stage.models.asked)
                tape.recording.label = self._recorder.label or models or "no model"
                self._recorder.save(
                    case.recording, tape.as_file() if tape.recording.takes else None
                )
                is_settled = attempt.has_passed
            if tape and tape.recording.takes:
                result.recording = tape.recording.label or result.recording
        assert isinstance(case.written, Conversation)
        for index, mock in enumerate(case.written.mocks):
            if index not in used and not mock.forbidden:
                case.report.warning(("mocks", index), f"this mock of {mock.tool} answered no call")

    def _tape(self, case: Case) -> Tape | None:
        if self._order.replay and (content := self._version.stored.files.get(case.recording)):
            return Tape.read(case.recording, content)
        if self._order.replay or self._recorder:
            return Tape.blank(is_playing=self._order.replay)
        return None
