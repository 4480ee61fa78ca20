"""What a rehearsal found, in words or as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby

from hookline.core import clock
from hookline.core.trails import in_words
from hookline_cli.terminal.output import cell, counted, dollars, print_json
from hookline_deployments.routing.rehearsal import KINDS, Rehearsal, RoutingChange
from hookline_runtime.cases.rehearsal import Rerun, Side

LINE = 600


def report(
    rehearsal: Rehearsal,
    span: tuple[int, int],
    reruns: list[Rerun] | None,
    notes: list[str],
    *,
    as_json: bool,
) -> None:
    since, until = (clock.brief_rfc3339(instant // 1000 * 1000) for instant in span)
    total, differences = rehearsal.seen.total(), rehearsal.differences
    if as_json:
        counts = {kind: sum(d.count for d in differences if d.kind == kind) for kind in KINDS}
        print_json(
            {"since": since, "until": until, "deliveries": total, "changed": rehearsal.changed}
            | {"broken": rehearsal.broken, "counts": counts, "notes": notes}
            | {"differences": [asdict(each) for each in differences]}
            | {"runs": [asdict(each) for each in reruns or ()]}
        )
        return
    lines = [f"Routed {counted(total, 'delivery', 'deliveries')} from {since} to {until}."]
    for kind, group in groupby(differences, lambda each: each.kind):
        lines += "", kind.replace("_", " ").capitalize()
        lines += (line for each in group for line in _difference(each))
    lines += [] if reruns is None else _reruns(reruns)
    lines += "", *notes, _verdict(rehearsal) + _verdict_on_runs(reruns)
    print(*(cell(line, LINE) for line in lines), sep="\n")


def _verdict(rehearsal: Rehearsal) -> str:
    if not rehearsal.changed:
        return "None would be routed differently."
    broken = f" {rehearsal.broken:,} that fired would be rejected." if rehearsal.broken else ""
    return f"{rehearsal.changed:,} would be routed differently.{broken}"


def _verdict_on_runs(reruns: list[Rerun] | None) -> str:
    if reruns is None:
        return ""
    other = sum(bool(each.differs or each.stopped) for each in reruns)
    return f" Of {counted(len(reruns), 'session')} run again, {other:,} went differently."


def _difference(found: RoutingChange) -> Iterator[str]:
    target = f" → {found.workflow} ({found.trigger})" if found.workflow else ""
    facts = [f"{found.count:,}"]
    facts += [f"{found.had_fired:,} had fired"] if found.kind == "newly_rejected" else []
    facts += [f"{found.already:,} so with the published version too"] if found.already else []
    yield f"  {found.deployment}{target}: {', '.join(facts)}"
    for each in found.examples:
        yield f"    {'  '.join(filter(None, [each.delivery, each.received_at, each.event]))}"
        yield f"      {each.detail}"


def _reruns(reruns: list[Rerun]) -> Iterator[str]:
    yield ""
    yield "Run again"
    for each in reruns:
        before, after = each.before, each.after
        manner = f"other {', '.join(each.differs)}" if each.differs else "the same"
        cost = f", {dollars(before.cost)} → {dollars(after.cost)}" * bool(before.cost or after.cost)
        yield f"  {each.session} ({each.workflow}): {'stopped' if each.stopped else manner}{cost}"
        if each.stopped:
            yield f"    {each.stopped}"
        if "outcome" in each.differs:
            yield f"    outcome: {before.outcome} → {after.outcome}"
        if "trail" in each.differs:
            yield f"    trail then: {in_words(before.trail)}"
            yield f"    trail now:  {in_words(after.trail)}"
        yield from (f"    result {change}" for change in each.results)
        yield from (f"    - {call}" for call in before.only_here)
        yield from (f"    + {call}" for call in after.only_here)
        yield from (f"    note: {note}" for note in dict.fromkeys(each.notes))
    yield f"  In all, then: {_totals([each.before for each in reruns])}"
    yield f"  In all, now:  {_totals([each.after for each in reruns])}"


def _totals(sides: list[Side]) -> str:
    calls = counted(sum(side.calls for side in sides), "outside call")
    tokens = counted(sum(side.tokens for side in sides), "token")
    cost = sum(side.cost for side in sides)
    return f"{calls}, {tokens}" + (f", {dollars(cost)}" if cost else "")
