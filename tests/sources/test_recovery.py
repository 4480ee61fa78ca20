"""An event that was rejected runs once, whoever brings it back."""

import pytest

from tests.support.files import TRIVIAL, deployment
from tests.support.marks import on_sqlite


@on_sqlite
@pytest.mark.parametrize(
    "order", [("resend", "replay"), ("replay", "resend"), ("replay", "replay")]
)
def test_replays_and_the_senders_repeats_fire_it_once_between_them(api, order):
    api.publish(TRIVIAL | deployment({"inputs": {"n": "body.m"}}))
    id = api.hook("in", {"n": 1}, key="evt_1").json()["delivery"]
    api.publish(TRIVIAL | deployment({"inputs": {"n": "body.n"}}))
    ways = {
        "resend": lambda: api.hook("in", {"n": 1}, key="evt_1"),
        "replay": lambda: api.post(f"/deliveries/{id}/replay"),
    }

    first, second = (ways[way]().json()["sessions"] for way in order)

    assert first == second == [each["id"] for each in api.list("/sessions")]
