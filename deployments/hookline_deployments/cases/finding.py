"""Finding a version's cases, and reading one with the files that it names."""

import posixpath
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from hookline.core.deliveries import Request
from hookline.core.errors import Invalid, NotFound
from hookline.core.values import to_json
from hookline.definitions.governance import paths, tool_names
from hookline.definitions.reading.documents import read_document
from hookline.definitions.reading.problems import KeyPath, Problem, Report, did_you_mean, suggest
from hookline.definitions.reading.strict import load
from hookline_deployments.bodies.payloads import read_payload
from hookline_deployments.cases.conversations import ACTIONS, Conversation
from hookline_deployments.cases.heading import source_of
from hookline_deployments.cases.patterns import fits
from hookline_deployments.cases.results import Order
from hookline_deployments.cases.samples import Sample, check_sample
from hookline_deployments.versions.reading import TESTS
from hookline_deployments.versions.version import Version

_CASE = re.compile(rf"(workflows|deployments)/([^/]+)/{TESTS}/(.+)\.test\.ya?ml", re.DOTALL)


@dataclass
class Case:
    file: str
    owner: str
    """Its workflow or its deployment."""
    id: str
    report: Report
    written: Conversation | Sample | None = None
    """None until it is read, and if it has errors."""
    workspace: dict[str, bytes] = field(default_factory=dict)
    request: Request | None = None

    @property
    def is_sample(self) -> bool:
        return self.file.startswith("deployments/")

    @property
    def suite(self) -> str:
        return f"deployments/{self.owner}" if self.is_sample else self.owner

    @property
    def name(self) -> str:
        return f"{self.suite}/{self.id}"

    @property
    def recording(self) -> str:
        """The path of its recording."""
        return re.sub(r"\.test\.ya?ml\Z", ".recording.json", self.file)


def all_cases(version: Version) -> list[Case]:
    """Those of deployments first, which take no time."""
    found = filter(None, map(_CASE.fullmatch, sorted(version.stored.files)))
    return [Case(match[0], match[2], match[3], Report(match[0])) for match in found]


def chosen_cases(version: Version, order: Order) -> list[Case]:
    """Never none, since a slip in a filter must not pass for success."""
    for kind, names, known in (
        ("workflow", order.workflows, version.bundles),
        ("deployment", order.deployments, version.deployments),
    ):
        for name in (name for name in names if name not in known):
            raise NotFound(f"there is no {kind} {name!r}. {suggest(name, known)}")
    suites = {*order.workflows, *(f"deployments/{name}" for name in order.deployments)}
    cases = [case for case in all_cases(version) if not suites or case.suite in suites]
    if not cases:
        raise NotFound(f"there is no case. Add workflows/<slug>/{TESTS}/<name>.test.yaml.")
    texts = [text.lower() for text in order.match or [""]]
    if not (chosen := [case for case in cases if any(t in case.name.lower() for t in texts)]):
        named = suggest(order.match[0], [case.name for case in cases])
        raise NotFound(f"no case has {' or '.join(map(repr, order.match))} in its name. {named}")
    return chosen


def read_case(version: Version, case: Case) -> Case:
    report, files = case.report, version.stored.files
    known = version.deployments if case.is_sample else version.bundles
    if case.owner not in known:
        report.error((), f"there is nothing named {case.owner!r}. {suggest(case.owner, known)}")
    if case.file.endswith(".yml") and (twin := f"{case.file[:-3]}yaml") in files:
        report.error((), f"{twin} exists too. Keep one.")
    if (document := read_document(files[case.file], report)) is None:
        return case
    written = load(Sample if case.is_sample else Conversation, document, report)
    if isinstance(written, Sample) and not report.has_errors:
        check_sample(written, version.deployments[case.owner].source, report)
        case.request = _request(version, case, written)
    elif isinstance(written, Conversation):
        _check_conversation(version, written, report)
        _check_states(version, case, written)
        case.workspace = _workspace(version, case, written)
    if isinstance(written, Sample | Conversation) and not report.has_errors:
        case.written = written
    return case


def problems_in_cases(version: Version) -> list[Problem]:
    """As warnings, because a faulty case does not keep its workflow from running."""
    reports = [read_case(version, case).report for case in all_cases(version)]
    return [p._replace(severity="warning") for report in reports for p in report.problems]


def _check_conversation(version: Version, case: Conversation, report: Report) -> None:
    if not case.steps:
        report.error(("steps",), "there are none. Begin with a `send`.")
    elif case.steps[0].name != "send" and not report.doubts(("steps",)):
        what = "no session" if case.steps[0].name in ACTIONS else "no action above it"
        report.error(("steps", 0), f"this has {what}. Begin with a `send`.")
    elif all(step.name in ACTIONS for step in case.steps) and not report.has_errors:
        report.warning(("steps",), "none is an assertion, so the case passes even after a crash")
    for index, mock in enumerate(case.mocks):
        if mock.tool in tool_names.ALL_CONTROLS:
            report.warning(("mocks", index, "tool"), "a control is never mocked")
    # A slip in a name would make an assertion that something did not happen pass for ever.
    granted = (entry.tool for b in version.runnables.values() for entry in b.workflow.tool_grants)
    delegations = (tool_names.DELEGATION_PREFIX + slug for slug in version.bundles)
    known = {*tool_names.BUILT_IN, *granted, *delegations}
    named: list[tuple[KeyPath, str]] = [
        (("steps", index, step.name, "name"), call.name)
        for index, step in enumerate(case.steps)
        if (call := step.notCalledTool or step.ranTool)
    ]
    named += ((("mocks", index, "tool"), mock.tool) for index, mock in enumerate(case.mocks))
    for at, name in named:
        if name not in known:
            report.warning(at, f"no workflow is granted this tool.{did_you_mean(name, known)}")


def _check_states(version: Version, case: Case, written: Conversation) -> None:
    if not (bundle := version.bundles.get(case.owner)) or bundle.kind != "machine":
        return
    states = bundle.workflow.states
    for index, step in enumerate(written.steps):
        if step.trail and (to := step.trail.to) and not any(fits(to, each) for each in states):
            advice = did_you_mean(to, states)
            case.report.warning(("steps", index, "trail", "to"), f"no state is named so.{advice}")


def _workspace(version: Version, case: Case, written: Conversation) -> dict[str, bytes]:
    files = {}
    taken = (*paths.READ_ONLY, *paths.CLOSED_FOLDERS, *version.config.mounts)
    for given, value in written.workspace.items():
        at, path = ("workspace", given), paths.normalise(given)
        if not path or not paths.is_plain(given) or len(path) > paths.MAX_PATH:
            case.report.error(at, "write a plain path, such as scratchpad/notes.txt")
        elif paths.within(path, *taken):
            case.report.error(at, "this lies in a mount or in a folder of Hookline's own")
        elif source := source_of(value):
            files[path] = version.stored.files.get(_find(version, case, at, source) or "", b"")
        else:
            files[path] = (value if isinstance(value, str) else to_json(value)).encode()
    return files


def _request(version: Version, case: Case, sample: Sample) -> Request | None:
    files = version.stored.files
    if not (source := source_of(sample.body)):
        body = sample.body if isinstance(sample.body, str) else to_json(sample.body)
        content = b"" if sample.body is None else body.encode()
        return Request({"content-type": "application/json"}, {}, content)
    if not (path := _find(version, case, ("body",), source)):
        return None
    try:
        return read_payload(PurePosixPath(path), files[path], lambda at: files.get(str(at)))[0]
    except Invalid as fault:
        case.report.error(("body",), str(fault))
        return None


def _find(version: Version, case: Case, at: KeyPath, source: str) -> str | None:
    """A path starts in `tests/`, or with a slash at the environment's root."""
    folder = "/".join(case.file.split("/")[:3])
    path = paths.composed(posixpath.normpath(posixpath.join(folder, source)).lstrip("/"))
    if not (source.startswith("/") or paths.within(path, folder)):
        case.report.error((*at, "from"), f"this leads out of {TESTS}/. Begin it with a slash.")
    elif path not in version.stored.files:
        advice = did_you_mean(path, version.stored.files)
        case.report.error((*at, "from"), f"there is no file {path}.{advice}")
    else:
        return path
    return None
