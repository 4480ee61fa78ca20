"""The operator's policy file. No environment's files have a say in it."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import re2
from pydantic import AfterValidator

from hookline.core.errors import Invalid
from hookline.definitions.reading.documents import read_document
from hookline.definitions.reading.problems import KeyPath, Report, suggest
from hookline.definitions.reading.strict import NonBlank, Strict, VariableName, load, one_or_many
from hookline.services.pii.detectors import Detector, detector

POLICY = "HOOKLINE_PII_POLICY"
NAME = "NAME"

_WORDS = {"full_name": NAME, "credit_card": "CARD"}

Names = Annotated[list[NonBlank], one_or_many(str)]


def word_of(category: str) -> str:
    """As its tokens spell it."""
    return _WORDS.get(category, re.sub(r"_?\.", "_", category).upper())


def field_key(name: str) -> str:
    return re.sub(r"[ _-]", "", name).lower()


def _pattern(text: str) -> str:
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(text, options)
    except re2.error as error:
        raise ValueError(f"not a regular expression of RE2: {error.args[0].decode()}") from None
    return text


class PolicyFile(Strict):
    enabled: bool = True
    detectors: Names = []
    phone_regions: Names = ["US"]
    names_model: NonBlank = "en_core_web_sm"
    patterns: dict[VariableName, Annotated[NonBlank, AfterValidator(_pattern)]] = {}
    fields: dict[VariableName, Names] = {}
    local_models: Names = []
    trusted_destinations: dict[str, Names] = {}
    approvers_see: Names = []


class Policy:
    def __init__(self, file: PolicyFile, report: Report) -> None:
        self.detectors: list[tuple[str, Detector]] = []
        for index, name in enumerate(file.detectors):
            try:
                known = name.removeprefix("credit_")
                found = detector(known, file.phone_regions, file.names_model)
                self.detectors.append((word_of(known), found))
            except ValueError as error:
                report.error(("detectors", index), str(error))
        for name, pattern in file.patterns.items():
            self.detectors.append((word_of(name), partial(_matches, re2.compile(pattern))))
        self.fields = {
            tuple(map(field_key, path.split("."))): word_of(name)
            for name, paths in file.fields.items()
            for path in paths
        }
        self._categories = [*file.detectors, *file.patterns, *file.fields]
        self.words = {word_of(each) for each in self._categories}
        if not (self._categories or report.muted):
            report.error(("detectors",), "give `detectors`, `patterns` or `fields`")
        self._local = {each.rstrip("/") for each in file.local_models}
        self._trusted = {
            name: self._words(categories, ("trusted_destinations", name), report)
            for name, categories in file.trusted_destinations.items()
        }
        self.approvers_see = self._words(file.approvers_see, ("approvers_see",), report)

    def allowed(self, environment: str, destination: str | None) -> Collection[str]:
        """The words of the tokens that are restored for it."""
        if destination is None:
            return ()
        own = self._trusted.get(f"{environment}/{destination}")
        return self._trusted.get(destination, ()) if own is None else own

    def is_local(self, name: str, base_url: str | None) -> bool:
        return name in self._local or (base_url or "").rstrip("/") in self._local

    def _words(self, categories: list[str], at: KeyPath, report: Report) -> set[str]:
        for index, name in enumerate(categories):
            if word_of(name) not in self.words and not report.muted:
                unknown = f"the policy finds no such values. {suggest(name, self._categories)}"
                report.error((*at, index), unknown)
        return {word_of(name) for name in categories}


def _matches(pattern: Any, text: str) -> Iterable[tuple[int, int]]:
    """With a group in the pattern, only that part."""
    spans = (found.span(min(pattern.groups, 1)) for found in pattern.finditer(text))
    return [(start, end) for start, end in spans if start < end]


def read_policy(variables: Mapping[str, str]) -> Policy | None:
    if POLICY not in variables:
        return None
    if not variables[POLICY]:
        raise Invalid(f"{POLICY} is empty. Name the policy's file, or unset it.")
    report = Report(variables[POLICY])
    try:
        document = read_document(Path(report.file).read_bytes(), report)
    except OSError as error:
        raise Invalid(f"{POLICY}: cannot read {report.file}: {error.strerror}") from None
    file = None if document is None else load(PolicyFile, document, report)
    policy = Policy(file, report) if file and file.enabled else None
    if report.has_errors:
        raise Invalid("\n".join([f"{POLICY} cannot be used:", *map(str, report.problems)]))
    return policy
