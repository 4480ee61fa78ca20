"""Every Prometheus metric. Labels hold only names that were published, never a caller's text."""

from itertools import product

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_QUICK = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)
_SLOW = (10, 30, 60, 120, 300)

INTAKE = Counter(
    "hookline_intake_total", "Requests to hooks.", ["environment", "deployment", "outcome"]
)
INTAKE_SECONDS = Histogram("hookline_intake_seconds", "Time to answer a hook.", buckets=_QUICK)
CONSUMER_LAG = Gauge(
    "hookline_consumer_lag",
    "Records not yet admitted, on the partitions that this process reads.",
    ["partition"],
)
SESSIONS_RUNNING = Gauge("hookline_sessions_running", "Sessions that this process has leased.")
STEP_SECONDS = Histogram(
    "hookline_step_seconds", "Time for one step, with its commit.", buckets=_QUICK + _SLOW
)
TURNS = Counter("hookline_turns_total", "Finished turns.", ["environment", "workflow", "status"])
MODEL_SECONDS = Histogram(
    "hookline_model_seconds",
    "Time for one request to a model.",
    ["model", "outcome"],
    buckets=_QUICK[6:] + _SLOW,
)
CALL_SECONDS = Histogram(
    "hookline_outside_call_seconds",
    "Time for one call to another system, with its repeats.",
    ["kind", "outcome"],
    buckets=_QUICK[3:] + _SLOW,
)
OUTBOX_FAILURES = Counter(
    "hookline_outbox_failures_total",
    "Failed attempts to send something from the outbox.",
    ["kind", "fate"],
)
PURGED = Counter("hookline_purged_total", "Records that retention has removed.", ["kind"])
LETTER_KINDS = ("notice", "memo", "completion", "reply")
for _labels in (*product(LETTER_KINDS, ("retried", "abandoned")), ("announcement", "retried")):
    OUTBOX_FAILURES.labels(*_labels)

# Read from the database at each scrape, and so the same on every replica.
DATABASE_UP = Gauge("hookline_database_up", "Whether the database answered this scrape.")
INBOX_DEPTH = Gauge("hookline_inbox_depth", "Items in sessions' inboxes.", ["waiting_for"])
INBOX_AGE = Gauge("hookline_inbox_age_seconds", "The age of the oldest item.", ["waiting_for"])
OUTBOX_DEPTH = Gauge("hookline_outbox_depth", "What the outbox has yet to send.", ["kind"])
HELD = Gauge("hookline_held_firings", "Firings that flow control holds.")
SET_ASIDE = Gauge("hookline_set_aside", "Records that wait for `hookline readmit`.")
