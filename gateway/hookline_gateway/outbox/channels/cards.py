"""What a message says, whatever its channel. All of it is plain text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from hookline.core.decisions import Choice, Decision
from hookline.core.letters import Memo, Notice, Occasion
from hookline.core.texts import excerpt
from hookline_deployments.config.channels import Channel
from hookline_gateway.api import views
from hookline_gateway.decisions.wording import (
    call_as_text,
    in_order,
    label,
    moment,
    one_line,
    outcome_in_words,
)

_LEADS: dict[Occasion, tuple[str, str]] = {
    "asked": ("Decision needed", "decision.requested"),
    "reminded": ("Reminder", "decision.reminder"),
    "escalated": ("Escalated to you", "decision.escalated"),
    "closed": ("Closed", "decision.closed"),
}
_WITHHELD = "This request holds personal data, which only its page shows."
_CUT = "\n\n[This is only the beginning.]"


class Button(NamedTuple):
    label: str
    type: str
    value: str
    """Short enough for Telegram, which keeps 64 bytes."""


@dataclass(slots=True)
class Card:
    event: str
    data: dict[str, Any]
    """This and `event` are for programs."""
    heading: str
    text: str
    about: str = ""
    facts: list[str] = field(default_factory=list)
    link: str | None = None
    buttons: list[Button] = field(default_factory=list)

    @property
    def is_closing(self) -> bool:
        return self.event == "decision.closed"


class Parcel(NamedTuple):
    id: str
    """The same in every attempt."""
    to: str | None
    """The person's address on this channel, or None for a room or a program."""
    card: Card
    earlier: list[str]
    """The receipts of the messages that this one follows."""
    read: Callable[[str], str]
    """The value of one of the channel's keys, which may be a secret."""


def decision_card(decision: Decision, notice: Notice, link: str | None, by: Channel) -> Card:
    question, votes, (lead, event) = decision.question, decision.votes, _LEADS[notice.occasion]
    if is_withheld := notice.channel in question.withheld:
        question = replace(question, subject=None, brief=_WITHHELD, call=None, evidence=[])
    if notice.channel in question.untrusted:
        question = replace(question, starters=[])
        votes = [replace(vote, comment=None) for vote in votes]
    decision = replace(decision, question=question, votes=votes)
    call = call_as_text(question.call) if question.call else ""
    text = in_order("\n\n".join(filter(None, [question.brief, call])))
    view = views.Decision.of(decision).model_dump(mode="json", exclude={"notices"})
    card = Card(
        event,
        {"environment": decision.environment, "decision": view, "link": link},
        _line(f"{lead}: {question.title}"),
        _clipped(text, by),
        _line(
            " · ".join(
                filter(None, [question.workflow_title or question.workflow, question.subject])
            )
        ),
        [_line(fact) for fact in _facts(decision)],
        link,
    )
    # Nobody is to approve, at one tap, what they cannot read to the end.
    is_whole = card.text == text and not is_withheld
    if decision.status == "open" and is_whole and not decision.policy.sign_in:
        card.buttons = [
            Button(excerpt(label(choice), 30), choice.type, f"{decision.id}:{number}")
            for number, choice in enumerate(question.choices)
        ]
    return card


def pressed(value: str) -> tuple[str, Callable[[Decision], Choice | None]]:
    """The id of a button's decision, and how to find its choice there."""
    id, _, number = value.partition(":")
    return id, lambda d: {str(n): c for n, c in enumerate(d.question.choices)}.get(number)


def memo_card(memo: Memo, by: Channel) -> Card:
    data = {"environment": memo.environment, "session": memo.session}
    data |= memo.result or {"subject": memo.subject, "text": memo.text}
    event = "session.finished" if memo.result else "message"
    return Card(event, data, _line(memo.subject), _clipped(memo.text, by))


def _facts(decision: Decision) -> list[str]:
    if decision.status != "open":
        last = decision.votes[-1].comment if decision.status == "decided" else None
        return [outcome_in_words(decision), *([f"Comment: {last}"] if last else [])]
    facts = []
    if (quorum := decision.policy.quorum) > 1:
        facts.append(f"{quorum} people must approve.")
    if decision.votes:
        facts.append(f"Approved so far by {', '.join(vote.by for vote in decision.votes)}.")
    if decision.expires_at:
        facts.append(f"It expires on {moment(decision.expires_at)}.")
    if files := decision.question.evidence:
        facts.append(f"Evidence, on its page: {', '.join(file.path for file in files)}")
    return facts


def _line(text: str) -> str:
    return excerpt(one_line(text), 150)


def _clipped(text: str, channel: Channel) -> str:
    if channel.fits(text):
        return text
    text = text[: channel.longest]
    while not channel.fits(text + _CUT):
        text = text[:-100]
    return text + _CUT
