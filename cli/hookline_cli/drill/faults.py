"""Which process suffers what, and when. One seed always gives the same plan."""

import random
import signal
from typing import Literal, NamedTuple

from hookline_cli.drill.members import Member

LEASE_SECONDS = 3
LONGEST_FREEZE = 8
"""Long enough to lose both leases and Kafka's partitions."""

Kind = Literal["kill", "freeze", "stop"]
_KINDS: tuple[Kind, ...] = ("kill", "kill", "freeze", "freeze", "stop")


class Fault(NamedTuple):
    after: int
    """It strikes once this many deliveries have been acknowledged."""
    stretch_end: int
    """The load may run up to here before the next fault's target has to be well."""
    kind: Kind
    member: int
    seconds: float


def plan_faults(seed: int, count: int, deliveries: int, members: int) -> list[Fault]:
    """Each falls in its own stretch of the load, so that none strikes an idle cluster."""
    chance = random.Random(seed)
    return [
        Fault(
            after=int((index + chance.uniform(0.1, 0.9)) * deliveries / count),
            stretch_end=(index + 1) * deliveries // count,
            kind=chance.choice(_KINDS),
            member=chance.randrange(members),
            seconds=round(chance.uniform(1, LONGEST_FREEZE), 1),
        )
        for index in range(count)
    ]


def strike(fault: Fault, member: Member) -> str:
    """Returns what it did."""
    if fault.kind == "freeze":
        member.freeze(fault.seconds)
        return f"froze {member.name} for {fault.seconds} s"
    member.end(signal.SIGKILL if fault.kind == "kill" else signal.SIGTERM)
    return f"{'killed' if fault.kind == 'kill' else 'stopped'} {member.name}"
