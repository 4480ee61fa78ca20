"""What was acknowledged, held against what the public API says became of it."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

Record = dict[str, Any]

STEPS = ["first", "second", "third"]
PAID_EVERY = 2


class Findings(NamedTuple):
    """The numbers of the deliveries that went wrong, by how."""

    lost: list[int]
    doubled: list[int]
    stuck: list[int]
    out_of_order: list[int]
    repeated_writes: list[int]


def audit(
    acknowledged: set[int], deliveries: list[Record], sessions: list[Record], payments: list[int]
) -> Findings:
    paid = set(payments)
    by_id = {session["id"]: session for session in sessions}
    logged = {int(delivery["sender_id"]): delivery for delivery in deliveries}
    fates = {
        number: {
            _fate(number, route, by_id.get(route["session"]), paid) for route in delivery["routes"]
        }
        for number, delivery in logged.items()
    }
    jobs = [s["variables"] for s in sessions if s["workflow"] == "job" and s["turn"]]
    ledgers = [s["variables"].get("entries", []) for s in sessions if s["workflow"] == "ledger"]
    doubled = {
        *_repeated(int(delivery["sender_id"]) for delivery in deliveries),
        *_repeated(job["number"] for job in jobs for _ in job["triggers"]),
        *(job["number"] for job in jobs if _repeated(job.get("steps", ()))),
        *_repeated(number for entries in ledgers for number in entries),
    }
    overtaken = {late for entries in ledgers for early, late in pairwise(entries) if late < early}
    return Findings(
        lost=sorted(n for n in acknowledged if "lost" in fates.get(n, {"lost"})),
        doubled=sorted(doubled),
        stuck=sorted(n for n in fates if "stuck" in fates[n]),
        out_of_order=sorted(overtaken - doubled),
        repeated_writes=sorted(_repeated(payments)),
    )


def _fate(number: int, route: Record, session: Record | None, paid: set[int]) -> str:
    if route["firing"] == "waiting":
        return "stuck"
    if session is None:
        return "lost"
    variables, completed = session["variables"], session["status"] == "completed"
    if route["workflow"] == "ledger":
        is_done = number in variables.get("entries", ())
    else:
        is_paid = number in paid or number % PAID_EVERY != 0
        is_done = completed and is_paid and set(variables.get("steps", ())) == set(STEPS)
    return "done" if is_done else "lost" if completed else "stuck"


def _repeated(items: Iterable[Any]) -> list[Any]:
    return [item for item, count in Counter(items).items() if count > 1]
