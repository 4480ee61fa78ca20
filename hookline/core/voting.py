"""The rules of a decision. Every way of answering one passes through `cast`."""

from msgspec.structs import replace

from hookline.core.decisions import MAX_COMMENT, Decision, Vote, is_among
from hookline.core.errors import Conflict, Forbidden, Invalid
from hookline.core.letters import Notice, Occasion


class AlreadyClosed(Conflict):
    def __init__(self, decision: Decision) -> None:
        self.decision = decision
        if decision.status == "decided":
            vote = decision.votes[-1]
            super().__init__(f"{vote.by} has already decided this, and chose {vote.choice}")
        else:
            super().__init__(f"this decision is {decision.status}")


def cast(decision: Decision, vote: Vote) -> Decision:
    """The decision after `vote`."""
    # The deadline holds to the millisecond, however late a gateway gets to it.
    if (current := aged(decision, vote.at)).status != "open":
        raise AlreadyClosed(current)
    if not (choice := decision.choice(vote.choice)):
        ids = ", ".join(choice.id for choice in decision.question.choices)
        raise Invalid(f"that is not a choice here. Choose one of: {ids}")
    if len(vote.comment or "") > MAX_COMMENT:
        raise Invalid(f"the comment is longer than {MAX_COMMENT:,} characters")
    votes = [*decision.votes, vote]
    if not vote.override:
        if not decision.asks(vote.by):
            raise Forbidden(f"{vote.by} is not an approver of this decision")
        if decision.policy.sign_in and not (vote.signed_in or vote.via == "api"):
            raise Forbidden("this decision needs a sign-in. Open its link.")
        if not choice.refuses:
            if decision.bars(vote.by):
                raise Forbidden(f"{vote.by} started this session, and so cannot approve it")
            if decision.has_vote_of(vote.by):
                return decision  # Double clicks are routine.
            # Any refusal closes it, so the votes of an open decision all approve.
            if len(votes) < decision.policy.quorum:
                return replace(decision, votes=votes)
    return replace(decision, status="decided", votes=votes, closed_at=vote.at)


def aged(decision: Decision, now: int) -> Decision:
    if decision.status != "open":
        return decision
    if (deadline := decision.expires_at) and deadline <= now:
        return replace(decision, status="expired", closed_at=deadline)
    return replace(decision, age=max(now - decision.created_at, decision.age))


def next_due(decision: Decision) -> int | None:
    """When time alone will next change an open decision."""
    policy = decision.policy
    ages = (*policy.reminders, policy.escalate_after, policy.expire_after)
    coming = [age for age in ages if age and age > decision.age]
    return decision.created_at + min(coming) if coming else None


def opening_notices(decision: Decision) -> list[Notice]:
    asked = _notices(decision, decision.approvers, "asked")
    return asked or [Notice(decision.id, approver=None, channel=None)]


def later_notices(before: Decision, after: Decision) -> list[Notice]:
    """What is owed for the time between the two. Reminders that were missed count as one."""
    if after.status != "open":
        return [each for each in _notices(after, after.approvers, "closed") if each.channel]
    notices = []
    if added := [person for person in after.approvers if not is_among(person, before.approvers)]:
        notices += _notices(after, added, "escalated")
    if any(before.age < age <= after.age for age in after.policy.reminders):
        silent = [p for p in before.approvers if not (after.has_vote_of(p) or after.bars(p))]
        told = {(each.approver, each.channel) for each in notices}
        reminders = _notices(after, silent, "reminded") if silent or not after.approvers else []
        notices += (each for each in reminders if (each.approver, each.channel) not in told)
    return notices


def _notices(decision: Decision, people: list[str], occasion: Occasion) -> list[Notice]:
    id, channels = decision.id, decision.policy.channels
    notices = [] if channels else [Notice(id, person, None, occasion) for person in people]
    for channel, audience in channels.items():
        if audience == "room" or (audience == "system" and not people):
            notices.append(Notice(id, None, channel, occasion))
        else:
            notices += (Notice(id, person, channel, occasion) for person in people)
    return notices
