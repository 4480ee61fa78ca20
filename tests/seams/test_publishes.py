"""A publish in the middle of a turn."""

import pytest

from tests.approvals.support import ANN, BOB, hook_channel, settled, vote
from tests.seams.support import KINDS, PAYING, admit, fanning_out, payments, told
from tests.support.chats import Slack
from tests.support.files import ENDINGS, allow, billing, config, deployment, flow, review
from tests.support.http_server import RecordingServer
from tests.support.marks import on_sqlite
from tests.support.waiting import until

CALLS_PAY = {"run": "await tools.archmax_workflow_pay();", **allow("archmax_workflow_pay")}


def test_a_parked_turn_and_a_queued_firing_keep_all_that_a_publish_takes_away(api, outside):
    keyed = deployment({"key": "'k'"})
    old = api.publish(
        flow({"ask": review(approvers=[ANN]), **ENDINGS, "paid": CALLS_PAY})
        | flow({"pay": PAYING}, "pay")
        | keyed
        | config(channels={"ops": hook_channel(api, outside)}, connections=billing(outside))
    )
    id = api.fire("in", {}, key="first")
    api.fire("in", {}, key="queued")

    with RecordingServer() as elsewhere:
        states = {"other": review(approvers=[BOB]), **ENDINGS, "paid": PAYING}
        new = api.publish(flow(states) | keyed | config(connections=billing(elsewhere)))
        for key in ("first", "queued", "new"):
            api.fire("in", {}, key=key)
        for number in (1, 2):
            asked = told(outside, "decision.requested", number)[-1]
            assert asked["to"] == ANN
            assert api.http.post(asked["link"], data={"choice": "paid"}).status_code == 200
        assert api.decision(id)["approvers"] == [BOB]
        last = api.decide(id, "paid")

    assert (last["turn"], last["version"], last["status"]) == (3, new, "completed")
    assert (len(payments(outside)), len(payments(elsewhere))) == (2, 1)
    assert [each["version"] for each in api.list("/sessions", parent=id)] == [old, old]
    assert len(told(outside, "decision.closed", 2)) == 2


@on_sqlite
def test_a_keyed_session_follows_its_workflow_from_one_kind_to_another(api, models):
    model = config(models={"default": models.script("openai", ["Done."] * 4).model})
    endings = []

    for kind in [*KINDS, "machine"]:
        api.publish(fanning_out(kind, 1) | model)
        session = api.run(key="k")
        endings.append((session["status"], session["output"]))

    assert endings == [("completed", output) for output in (None, "Done.", ["Done."], None)]


@on_sqlite
def test_a_suspended_workflow_can_be_resumed_after_a_publish_has_removed_it(api):
    api.publish(flow({"ask": review(), **ENDINGS}))
    id = api.run()["id"]
    admit(api, "suspended")
    vote(api, id, "paid")
    api.publish(flow({"only": {"run": ""}}, "other"))

    admit(api, "active")

    assert api.finished(id)["state"] == "paid"


@on_sqlite
@pytest.mark.parametrize("to", [ANN, None])
def test_a_message_fails_if_its_channel_has_changed_between_a_person_and_a_room(api, mailbox, to):
    order = f"channel: 'ops', text: 'Paid.', to: {(to and repr(to)) or 'undefined'}"
    paid = {"run": f"await tools.channels__send({{ {order} }});", **allow("channels__send")}
    files = flow({"ask": review(), **ENDINGS, "paid": paid})
    keys = {"approvals": {"default": {"notify": []}}, "people": {ANN: {"slack": "U1"}}}
    with Slack() as slack:
        api.set_secrets(bot=slack.token)
        room = {"type": "slack", "token": {"secret": "bot"}, "api_url": slack.url, "room": "C1"}
        before, after = (mailbox.channel, room) if to else (room, mailbox.channel)
        api.publish(files | config(channels={"ops": before}, **keys))
        id = api.run()["id"]
        api.publish(files | config(channels={"ops": after}, **keys))

        api.decide(id, "paid")

        settled(api)
    assert (slack.posts, mailbox.mails) == ([], [])
    assert "ops is now" in until(lambda: api.list("/notices", status="failed"))[0]["error"]
