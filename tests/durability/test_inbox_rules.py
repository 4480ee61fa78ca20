"""Properties of the one rule by which a session takes things from its inbox."""

from hypothesis import given, settings
from hypothesis import strategies as st

from hookline.core.inbox import Act, Envelope, moves, next_due, plan
from hookline.core.snapshots import Park, Snapshot, Status

seeded = settings(derandomize=True, max_examples=400, database=None)
moments = st.integers(1, 20)
subjects = st.sampled_from(["a", "b"])

waits = st.builds(
    Park, moments, st.none(), st.none() | st.lists(subjects, min_size=1), st.none() | moments
)


def deciding(decision):
    status = Status.AWAITING_DECISION
    return Snapshot("v", status, 1, park=Park(1, decision, status=status))


snapshots = st.one_of(
    st.just(Snapshot("v")),
    st.sampled_from([Status.RUNNING, Status.COMPLETED, Status.CANCELLED]).map(
        lambda s: Snapshot("v", s, 1)
    ),
    waits.map(lambda park: Snapshot("v", Status.AWAITING_INPUT, 1, park=park)),
    subjects.map(deciding),
)
kinds = st.sampled_from(["start", "start_once", "message", "hold", "answer", "cancel", "news"])
inboxes = st.lists(st.tuples(kinds, subjects, moments), max_size=6).map(
    lambda entries: [
        Envelope(position, kind, subject, at, at + 5 if kind == "hold" else None)
        for position, (kind, subject, at) in enumerate(entries, 1)
    ]
)


@seeded
@given(snapshots, inboxes, moments, moments)
def test_a_resting_session_has_nothing_to_do_before_it_is_due_and_something_then(
    snapshot, inbox, now, later
):
    if snapshot.status is Status.RUNNING or plan(snapshot, inbox, now):
        return
    due = next_due(snapshot, inbox)

    assert bool(plan(snapshot, inbox, now + later)) == (due is not None and due <= now + later)


@seeded
@given(snapshots, inboxes, moments)
def test_admission_which_sees_one_item_wakes_whenever_the_whole_inbox_would(snapshot, inbox, now):
    each = [plan(snapshot, [entry], now) for entry in inbox] or [plan(snapshot, [], now)]

    assert moves(plan(snapshot, inbox, now)) == any(map(moves, each))


@seeded
@given(snapshots, inboxes, moments)
def test_of_the_firings_that_a_session_wants_it_takes_the_first(snapshot, inbox, now):
    for taken in plan(snapshot, inbox, now):
        if taken.act in (Act.OPEN, Act.RESUME, Act.REPLY):
            earlier = plan(snapshot, inbox[: taken.position - 1], now)
            assert taken.act not in [each.act for each in earlier]


@seeded
@given(subjects, inboxes, moments)
def test_an_open_decision_lets_no_firing_in(decision, inbox, now):
    snapshot = deciding(decision)

    for taken in plan(snapshot, inbox, now):
        assert taken.act not in (Act.OPEN, Act.RESUME, Act.TIME_OUT)
        assert taken.act is not Act.DECIDE or inbox[taken.position - 1].subject == decision


def test_after_an_outage_a_firing_beats_the_timer_only_if_it_came_first():
    snapshot = Snapshot("v", Status.AWAITING_INPUT, 1, park=Park(1, resume_at=10))

    acts = [plan(snapshot, [Envelope(1, "start", "paid", at)], now=99)[0].act for at in (9, 11)]

    assert acts == [Act.RESUME, Act.TIME_OUT]
