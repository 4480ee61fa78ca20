"""Which instants a schedule plans."""

from datetime import datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookline.core import clock
from hookline_deployments.sources.schedule import Schedule
from tests.definitions.support import DEPLOYMENT, SEEDED, WORKFLOW, machine, read, said
from tests.support.files import TRIVIAL
from tests.support.processes import hookline, write_files

NEW_YORK = "America/New_York"


def instant(text):
    return clock.to_instant(datetime.fromisoformat(text + "Z"))


def schedule(**keys):
    return Schedule(type="schedule", **keys)


@pytest.mark.parametrize(
    ("keys", "after", "expected"),
    [
        ({"cron": "0 9 * * 0"}, "2027-01-01T00:00", "01-03T09:00 01-10T09:00"),
        ({"cron": "0 9 * * 7"}, "2027-01-01T00:00", "01-03T09:00 01-10T09:00"),
        ({"cron": "0 9 * * 1-5"}, "2027-01-01T00:00", "01-01T09:00 01-04T09:00"),
        ({"cron": "0 9 * * sun-thu"}, "2027-01-01T00:00", "01-03T09:00 01-04T09:00"),
        ({"cron": "0 9 * * 6-7"}, "2027-01-01T00:00", "01-02T09:00 01-03T09:00 01-09T09:00"),
        ({"cron": "0 9 13 * fri"}, "2027-01-02T00:00", "01-08T09:00 01-13T09:00 01-15T09:00"),
        ({"cron": "0 0 30 2 mon"}, "2027-01-01T00:00", "02-01T00:00"),
        ({"cron": "@weekly"}, "2027-01-03T00:00", "01-10T00:00"),
        ({"every": "7h"}, "1970-01-01T07:00", "01-01T14:00 01-01T21:00 01-02T04:00"),
        ({"cron": "@daily", "timezone": NEW_YORK}, "2026-03-08T00:00", "03-08T05:00 03-09T04:00"),
        (
            {"cron": "30 2 * * *", "timezone": NEW_YORK},
            "2026-03-08T00:00",
            "03-08T07:00 03-09T06:30",
        ),
        (
            {"cron": "30 1 * * *", "timezone": NEW_YORK},
            "2026-11-01T00:00",
            "11-01T05:30 11-02T06:30",
        ),
        ({"cron": "30 1 * * *", "timezone": NEW_YORK}, "2026-11-01T06:10", "11-02T06:30"),
        (
            {"cron": "30 * * * *", "timezone": NEW_YORK},
            "2026-11-01T05:00",
            "11-01T05:30 11-01T06:30",
        ),
    ],
)
def test_instants_are_those_of_standard_cron(keys, after, expected):
    planned = islice(schedule(**keys).instants(instant(after)), len(expected.split()))
    assert [clock.rfc3339(each)[5:16] for each in planned] == expected.split()


CHANGES = [
    (NEW_YORK, "2026-03-08"),
    (NEW_YORK, "2026-11-01"),
    ("Europe/Berlin", "2026-03-29"),
    ("Europe/Berlin", "2026-10-25"),
    ("America/Santiago", "2026-09-06"),
    ("America/Havana", "2026-11-01"),
    ("Australia/Lord_Howe", "2026-10-04"),
]


@SEEDED
@given(st.sampled_from(CHANGES), st.integers(0, 3), st.integers(0, 59), st.integers(0, 4 * 1440))
def test_a_daily_job_runs_once_a_day_through_a_clock_change_from_any_restart(
    change, hour, minute, restart
):
    zone, day = change
    first = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)) - timedelta(days=2)
    start, end = (clock.to_instant(first + timedelta(days=days)) - 1 for days in (0, 5))
    daily = schedule(cron=f"{minute} {hour} * * *", timezone=zone)

    def planned(after):
        return list(takewhile(lambda each: each <= end, daily.instants(after)))

    days = {clock.to_datetime(each).astimezone(first.tzinfo).date() for each in planned(start)}
    assert len(days) == len(planned(start)) == 5
    resumed = start + restart * clock.MINUTE
    assert planned(resumed) == [each for each in planned(start) if each > resumed]
    assert daily.latest(start, resumed) == max(
        set(planned(start)) - {*planned(resumed)}, default=None
    )


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("cron: 0 0 30 2 *", "can never fire"),
        ("cron: '0 0 31 4,6 *'", "can never fire"),
        ("cron: 61 * * * *", "bad minute"),
        ("cron: 0 0 0 * * *", "five fields"),
        ("cron: '@reboot'", "@hourly"),
        ("cron: '@daily', every: 1h", "either"),
        ("catch_up: all", "either"),
        ("every: 1d, timezone: Europe/Berlin", "use `cron`"),
        ("cron: '@daily', timezone: Europe/Berln", "Did you mean 'Europe/Berlin'?"),
        ("cron: '@daily', timezone: ../../etc/passwd", "no time zone"),
    ],
)
def test_a_faulty_schedule_is_an_error(keys, words):
    assert words in said(
        {DEPLOYMENT: f"source: {{type: schedule, {keys}}}\nroutes: [{{workflow: main}}]"}
    )


def test_expressions_see_only_their_sources_names():
    routes = "routes: [{workflow: main, inputs: {a: scheduled_at, b: body.b}}]"
    [problem] = read({DEPLOYMENT: f"source: {{type: schedule, every: 1h}}\n{routes}"}).problems
    assert "'body' is unknown; expressions see scheduled_at" in problem.message


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("type: schedule, cron: '0 0 30 2 *'", "can never fire"),
        ("type: schedule", "five fields"),
        ("cron: '@daily'", "type: schedule"),
        ("type: schedule, cron: '@daily', requires: [a]", "no inputs"),
    ],
)
def test_a_faulty_schedule_trigger_is_an_error(keys, words):
    assert words in said({WORKFLOW: machine(f"triggers: {{daily: {{{keys}}}}}")})


def test_next_previews_a_file_and_a_trigger(tmp_path):
    trigger = "{daily: {type: schedule, cron: 30 2 * * *, timezone: America/New_York}}"
    files = {
        "deployments/report.yaml": "source: {type: schedule, every: 90m}\n"
        "routes: [{workflow: flow}]",
        "workflows/nightly/workflow.yaml": f"states: {{a: {{triggers: {trigger}}}}}",
    }
    folder = write_files(tmp_path, TRIVIAL | files)

    def preview(name, after="2026-03-08T00:00:00Z"):
        return hookline("schedules", "next", name, "--dir", folder, "--after", after, "--count", 2)

    assert preview("report").stdout == "2026-03-08T01:30:00Z\n2026-03-08T03:00:00Z\n"
    assert preview("nightly.daily").stdout == "2026-03-08T07:00:00Z\n2026-03-09T06:30:00Z\n"
    assert "Did you mean 'report'?" in preview("reprot").stderr
    assert preview("report", "tomorrow").returncode == 2
