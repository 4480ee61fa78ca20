"""The results of cases as JUnit XML."""

from itertools import groupby
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from hookline_cli.cases.case_reports import LINE, failures
from hookline_cli.terminal.output import cell
from hookline_deployments.cases.results import CaseResult


def as_junit(results: list[CaseResult]) -> bytes:
    root = Element("testsuites", _totals("hookline", results))
    for suite, group in groupby(results, lambda result: result.suite):
        members = list(group)
        SubElement(root, "testsuite", _totals(suite, members)).extend(map(_case, members))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _totals(name: str, results: list[CaseResult]) -> dict[str, str]:
    verdicts = [result.verdict for result in results]
    counts = {"failures": verdicts.count("failed"), "skipped": verdicts.count("skipped")}
    return _attributes(name=name, tests=len(results), errors=0, time=_seconds(*results), **counts)


def _case(result: CaseResult) -> Element:
    name = result.name.removeprefix(f"{result.suite}/")
    where = _attributes(classname=result.suite, name=name, file=result.file, time=_seconds(result))
    case = Element("testcase", where)
    properties = SubElement(case, "properties")
    for key in ("title", "cost", "pass_rate", "recording"):
        if (value := getattr(result, key)) is not None:
            SubElement(properties, "property", _attributes(name=key, value=value))
    if result.verdict == "skipped":
        SubElement(case, "skipped", _attributes(message=result.reason))
    elif result.verdict == "failed":
        lines = list(failures(result))
        message = next(line for line in lines if not line.startswith("In repeat"))
        SubElement(case, "failure", message=message).text = "\n".join(lines)
    return case


def _seconds(*results: CaseResult) -> float:
    return round(sum(attempt.seconds for result in results for attempt in result.attempts), 3)


def _attributes(**values: object) -> dict[str, str]:
    # XML cannot hold control characters, even escaped.
    return {name: cell(value, LINE) for name, value in values.items()}
