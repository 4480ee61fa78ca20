"""Whatever is tried, in whatever order, nothing is approved that the rules do not allow."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from hookline.core.decisions import Choice, Decision, Policy, Question, Vote
from hookline.core.errors import HooklineError
from hookline.core.voting import aged, cast, later_notices, next_due

PEOPLE = st.sampled_from(["ann", "Ann", "bob", "cfo", "eve", "kim", "\N{KELVIN SIGN}im"])
CHOICES = [Choice("pay", "approve", ""), Choice("no", "reject", ""), Choice("redo", "refine", "")]
AGES = st.integers(1, 40)
POLICIES = st.builds(
    Policy,
    channels=st.just({"mail": "mail"}),
    quorum=st.integers(1, 3),
    sign_in=st.booleans(),
    reminders=st.lists(AGES, max_size=3),
    escalate_after=st.none() | AGES,
    escalate_to=st.just(["cfo"]),
    expire_after=st.none() | AGES,
    expire_to=st.just("no"),
)
VOTES = st.builds(
    Vote,
    PEOPLE,
    st.sampled_from(["pay"] * 8 + ["no", "redo", "other"]),
    st.none(),
    AGES,
    st.sampled_from(["link", "api", "slack"]),
    signed_in=st.booleans(),
)
seeded = settings(max_examples=500, derandomize=True, database=None, deadline=None)


def opened(policy, starters=()):
    about = ("review", "Flow", "ver", "ask", "Pay?", None, "", ["ann", "bob", "kim"], CHOICES)
    return Decision("dec", "ses", "env", 0, Question(*about, [], policy, [*starters]))


@seeded
@given(POLICIES, st.lists(PEOPLE, max_size=1), st.lists(VOTES, max_size=12))
def test_an_approval_has_a_quorum_of_distinct_entitled_people_in_time(policy, starters, votes):
    decision = opened(policy, starters)
    for vote in sorted(votes, key=lambda vote: vote.at):
        with suppress(HooklineError):
            decision = cast(aged(decision, vote.at - 1), vote)

    approvals = [vote for vote in decision.votes if vote.choice == "pay"]
    names = {vote.by.replace("A", "a") for vote in approvals}
    assert len(names) == len(approvals) <= policy.quorum
    assert (decision.outcome == CHOICES[0]) == (len(names) == policy.quorum)
    assert names <= {"ann", "bob", "kim", "cfo"} - {name.replace("A", "a") for name in starters}
    for vote in decision.votes:
        assert vote.at < (policy.expire_after or 99)
        assert vote.by != "cfo" or vote.at >= policy.escalate_after
        assert not policy.sign_in or vote.signed_in or vote.via == "api"


@seeded
@given(POLICIES)
def test_following_its_timers_sends_each_notice_once(policy):
    decision, sent = opened(policy), []
    while decision.status == "open" and (due := next_due(decision)):
        before, decision = decision, aged(decision, due)
        sent += ((notice.approver, notice.occasion) for notice in later_notices(before, decision))

    end = policy.expire_after or 99
    assert sent.count(("ann", "reminded")) == len({age for age in policy.reminders if age < end})
    assert sent.count(("cfo", "escalated")) == ((policy.escalate_after or 99) < end)
    assert sent.count(("ann", "closed")) == (end < 99)
