"""The results of cases, in words."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from hookline.core.trails import in_words
from hookline_cli.terminal.output import cell, dollars
from hookline_deployments.cases.results import Attempt, CaseResult, Order

LINE = 2500


def describe(result: CaseResult) -> Iterator[str]:
    attempts, facts = result.attempts, []
    if len(attempts) > 1:
        facts.append(f"{sum(each.has_passed for each in attempts)} of {len(attempts)} passed")
    if seconds := sum(each.seconds for each in attempts):
        facts.append(f"{seconds:.1f} s")
    if tokens := sum(each.input_tokens + each.output_tokens for each in attempts):
        facts += f"{tokens:,} tokens", dollars(result.cost) if result.cost else "no price"
    facts += [result.reason or ""] if result.verdict == "skipped" else []
    verdict = "FAILED" if result.verdict == "failed" else result.verdict
    yield cell(
        f"{verdict:8} {result.name}{f'  ({text})' if (text := ', '.join(facts)) else ''}", LINE
    )
    if result.verdict != "skipped":
        yield from (f"    {line}" for line in failures(result))
    yield from (cell(f"    {warning}", LINE) for warning in result.warnings)


def failures(result: CaseResult) -> Iterator[str]:
    """Of repeats that failed alike, the first."""
    lines = (result.reason or "").splitlines()
    failed = [each for each in enumerate(result.attempts, 1) if not each[1].has_passed]
    alike = {_manner(attempt): (number, attempt) for number, attempt in reversed(failed)}
    for number, attempt in sorted(alike.values(), key=lambda each: each[0]):
        lines += [f"In repeat {number}:"] if len(result.attempts) > 1 else []
        lines += _explain(result.file, attempt)
    return (cell(line, LINE) for line in lines)


def _manner(attempt: Attempt) -> tuple[object, ...]:
    return attempt.error, *(check.verdict for check in attempt.checks)


def _explain(file: str, attempt: Attempt) -> Iterator[str]:
    for check in (each for each in attempt.checks if each.verdict == "failed"):
        yield f"{file}:{check.line}: {check.name}"
        yield f"  expected: {check.expected}"
        yield f"  actual:   {check.actual}"
    if attempt.error:
        yield from f"{file}: {attempt.error}".splitlines()
    if left := [each for each in attempt.checks if each.verdict == "not-executed"]:
        yield f"not executed: {', '.join(f'{each.name} (line {each.line})' for each in left)}"
    if attempt.trail:
        yield f"trail: {in_words(attempt.trail)}"
    for step in (each for each in attempt.trail if each["kind"] == "on_error"):
        yield f"note: {step['reason']}"
    yield from (f"note: {note}" for note in dict.fromkeys(attempt.notes))


def summary(results: list[CaseResult], seconds: float) -> dict[str, Any]:
    counts = Counter(result.verdict for result in results)
    totals = {verdict: counts[verdict] for verdict in ("passed", "failed", "skipped")}
    cost = round(sum(result.cost for result in results), 10)
    return totals | {"cost": cost, "seconds": round(seconds, 3)}


def closing_words(totals: dict[str, Any], results: list[CaseResult], order: Order) -> Iterator[str]:
    for label, count in Counter(each.recording for each in results if each.recording).items():
        yield f"{'Replayed' if order.replay else 'Recorded'} {count} against: {cell(label, 200)}"
    counts = ", ".join(f"{totals[v]} {v}" for v in ("passed", "failed", "skipped") if totals[v])
    spent = "The recorded runs cost" if order.replay else "The models cost"
    cost = f" {spent} {dollars(totals['cost'])}." if totals["cost"] else ""
    yield f"{counts}, in {totals['seconds']:.1f} s.{cost}"
