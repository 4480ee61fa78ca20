"""Every way in which a session can be at rest, or cut off, when its database changes hands.

Each function leaves one in an environment of its own. It then says what the next release is to
do with it: the steps that wake it, and what must come of them.
"""

from urllib.parse import urlsplit

from tests.approvals.support import ANN, BOB, settled
from tests.pipelines.support import agent, pipeline
from tests.scripts.support import META
from tests.support.files import (
    BILLING,
    advance,
    allow,
    deployment,
    flow,
    review,
    source,
    store,
)
from tests.support.http_server import Answer
from tests.support.models import Reply, call, go
from tests.support.waiting import until

SOON = "3m"
"""After the dump is made, and before anybody opens it."""
NEVER = "3650d"
WAYS = []


def way(function):
    WAYS.append(function)
    return function


def post(url):
    return f"await tools.rest__request({{ method: 'POST', url: '{url}', body: {{ cents: 5 }} }});"


def wait(first="manual", **arguments):
    waiting = f"return tools.archmax_wait({arguments | {'reason': 'For news.'}});"
    return {"run": f"if (trigger === '{first}') {waiting} {advance('paid')}", "to": ["paid"]}


PAY = {"paid": {"run": post("/pay"), **allow(BILLING)}}
ASK = {"ask": review(), **PAY, "declined": {"run": ""}}
PAY_CALL = call("rest__request", method="POST", url="/pay", body={"cents": 5})
CHANNELS = {"ops": {"type": "webhook", "url": {"var": "channel"}, "secret": {"secret": "ops"}}}
KEYED = {"key": "body.order"}
NEWS = KEYED | {"when": "has(body.news)", "trigger": "news", "start": False, "hold": NEVER}
ORDERS = deployment(KEYED | {"when": "!has(body.news)"}, NEWS)


@way
def waiting_for_an_event(world):
    api = world.publish(flow({"wait": wait(**{"for": ["news"]}), **PAY}) | ORDERS)
    world.parked(api.fire("in", {"order": 1}), "awaiting_input")
    world.then(hook={"order": 1, "news": True}).ends(sends=["/pay"])


@way
def waiting_for_a_timer(world):
    api = world.publish(flow({"wait": wait(until=SOON), **PAY}))
    world.parked(api.start(), "awaiting_input", moves=True).ends(sends=["/pay"])


@way
def not_started_but_with_an_early_event(world):
    api = world.publish(flow({"wait": wait(**{"for": ["news"]}), **PAY}) | ORDERS)
    world.follow(api.fire("in", {"order": 1, "news": True}))
    world.then(hook={"order": 1}).ends(sends=["/pay"])


@way
def in_a_long_chat(world):
    waits = call("archmax_wait", reason="For the customer.")
    said = [Reply(f"{number} " + "words " * 700, calls=waits.calls) for number in range(3)]
    chat = source(type="chat", sender="http", secret={"secret": "hook"})
    files = flow({"talk": {"instructions": "Help."}}) | chat
    api = world.publish(files, said, model={"context_window": 6000})
    for _ in said:
        session = world.chat("Tell me more.")
    assert any("history" in each["path"] for each in api.events(session, "file_changed"))
    world.parked(session, "awaiting_input").will_answer("Goodbye.")
    world.then(chat="That is all.").ends(turn=1)


@way
def one_vote_short_of_a_quorum(world):
    write = "await tools.write_file({ file_path: 'scratchpad/a.txt', content: 'The evidence.' });"
    states = {"note": {"run": write + advance("ask"), "to": ["ask"]}, **ASK}
    states["ask"] = review(approvers=[ANN, BOB], evidence=["scratchpad/a.txt"])
    rules = {"notify": ["ops"], "quorum": 2, "link_lifetime": NEVER}
    api = world.publish(flow(states), approvals={"default": rules}, channels=CHANNELS)
    session = api.start()
    api.as_role("operator", ANN).decide(session, "paid")
    settled(api)
    [link] = (each.json["data"] for each in world.requests if each.json["data"]["to"] == BOB)
    world.parked(session, "awaiting_decision")
    world.then(link=urlsplit(link["link"]).path, shows="The evidence.", choice="paid")
    world.ends(sends=["/pay", "/in", "/in"])


@way
def at_a_decision_that_expires(world):
    api = world.publish(flow(ASK), approvals={"flow/ask": {"expire": {"after": SOON}}})
    world.parked(api.start(), "awaiting_decision", moves=True).ends(state="declined")


@way
def with_a_notice_unsent_and_a_stored_key(world):
    world.answer("/in", Answer(status=503))
    files = flow(ASK | {"ask": review(approvers=[ANN])})
    api = world.publish(files, approvals={"default": {"notify": ["ops"]}}, channels=CHANNELS)
    world.parked(api.start(), "awaiting_decision")
    until(lambda: world.requests)
    world.then(sent="/in").then(decide="paid", key=api.as_role("operator", ANN).key)
    world.ends(sends=["/in", "/pay", "/in"])


@way
def asking_leave_for_a_call_after_a_write(world):
    states = {"pay": {"run": post("/reserve") + post("/pay"), **allow(BILLING)}}
    needed = [{"tool": "rest__request", "args": {"url": "/pay"}}]
    api = world.publish(flow(states), tool_approvals=needed)
    world.parked(api.start(), "awaiting_decision")
    world.then(decide="allow").ends(sends=["/pay"])


@way
def escalated_over_an_agents_write(world):
    world.answer("/pay", Answer(drop=True))
    api = world.publish(flow({"pay": {"instructions": "Pay.", **allow(BILLING)}}), [PAY_CALL])
    world.parked(api.start(), "escalated").will_answer("Paid.")
    world.then(decide="done").ends(reply="Paid.")


@way
def at_a_spend_cap(world):
    files, dear = flow({"talk": {"instructions": "Help."}}), {"input": 0, "output": 100}
    model = {"price": dear, "max_output_tokens": 100}
    api = world.publish(files, model=model, spend={"flow": {"session": 0.001, "day": 5}})
    world.parked(api.start(), "awaiting_decision").will_answer("Done.")
    world.then(decide="continue").ends(reply="Done.")


@way
def above_a_parked_child(world):
    parent = {"call": {"instructions": "Ask.", "to": ["paid"], **allow("archmax_workflow_child")}}
    files = flow(parent | PAY) | flow(ASK | {"paid": {"run": ""}}, "child")
    api = world.publish(files, [call("archmax_workflow_child")])
    world.parked(api.start(), "awaiting_decision").will_answer(go("paid"))
    world.then(decide="paid").ends(sends=["/pay"])


@way
def in_a_pipeline_with_tokens_and_a_memory(world):
    remember = call("memory_set", key="customer", value="[PII_EMAIL_001]")
    mail = call("rest__request", method="POST", url="/mail", body={"to": "[PII_EMAIL_001]"})
    files = pipeline({"agent": "clerk"}, {"agent": "clerk"})
    files |= agent("clerk", tools=[BILLING, "memory_set"])
    api = world.publish(
        files, [remember, "Noted.", mail], tool_approvals=[{"tool": BILLING["tool"]}]
    )
    world.parked(api.start(message="Write to eve@example.com."), "awaiting_decision")
    world.keeps("/agents/clerk/memory").will_answer("Written.")
    world.then(decide="allow").ends(output="Written.", sends=["/mail"], carrying="eve@example.com")


@way
def in_a_paused_script_with_a_parked_agent(world):
    body = """
        const first = await agent('Look.', { profile: 'reviewer', schema: { type: 'object' } });
        return [first.seen, await agent('Pay.', { agentType: 'payer' }), await agent('Sum up.')];
    """
    files = {"workflows/flow/workflow.mjs": META + body} | agent("payer", tools=[BILLING])
    needed = [{"tool": BILLING["tool"]}]
    api = world.publish(files, ['{"seen": 7}', PAY_CALL], tool_approvals=needed)
    api.decision(session := api.start())
    api.post(f"/sessions/{session}/control", command="pause").raise_for_status()
    until(lambda: api.events(session, "steered"))
    world.parked(session, "awaiting_decision").will_answer("Paid.", "Done.")
    world.then(decide="allow").then(post=f"/sessions/{session}/control", command="resume")
    world.ends(output=[7, "Paid.", "Done."], sends=["/pay"])


@way
def behind_another_sessions_slot(world):
    api = world.publish(flow(ASK) | deployment({"concurrency": {"limit": 1}}))
    api.decision(first := api.fire("in", {}))
    world.follow(api.fire("in", {}))
    world.then(decide="declined", session=first).then(decide="paid").ends(sends=["/pay"])


@way
def in_an_unfilled_batch(world):
    states = {"count": {"run": store("{ count: variables.batch.length }")}}
    api = world.publish(flow(states) | deployment({"batch": {"size": 2, "wait": "30d"}}))
    world.follow(api.fire("in", {}))
    world.then(hook={}).ends()


@way
def answered_while_its_workflow_is_suspended(world):
    api = world.publish(flow(ASK))
    decision = api.decision(session := api.start())
    api.request("PUT", "/workflows/flow/admission", json={"state": "suspended"})
    api.post(f"/decisions/{decision['id']}", choice="paid").raise_for_status()
    world.follow(session).then(put="/workflows/flow/admission", state="active")
    world.ends(sends=["/pay"])


@way
def on_an_old_version_with_a_watcher_a_schedule_and_a_draft(world):
    others = flow(PAY, "after") | source({"workflow": "after"}, type="completion", workflow="flow")
    others |= source({"workflow": "after"}, name="yearly", type="schedule", cron="0 0 1 1 *")
    api = world.publish(flow(ASK | {"paid": {"run": ""}}) | others)
    world.parked(api.start(), "awaiting_decision")
    world.publish(flow({"other": {"run": ""}}) | others)
    api.post("/schedules/yearly/pause").raise_for_status()
    edit = {"path": "AGENTS.md", "text": "Be brief.", "base": None}
    api.post("/draft/files", edits=[edit]).raise_for_status()
    world.keeps("/versions", "/draft/files", "/schedules", "/audit")
    world.then(decide="paid").ends(state="paid", sends=["/pay"])


@way
def finished_and_delivered_again(world):
    api = world.publish(flow(PAY) | deployment(KEYED))
    world.parked(api.fire("in", {"order": 1}, key="evt_1"), "completed").keeps("/deliveries")
    world.then(hook={"order": 1}, key="evt_1").ends(turn=1)


@way
def killed_in_a_model_call(world):
    files = flow({"talk": {"instructions": "Help."}})
    api = world.publish(files, [Reply("Unheard.", gate=world.gate)])
    world.follow(api.start())
    until(lambda: world.model.asked)
    world.will_answer("Heard.").ends(reply="Heard.")


@way
def killed_in_a_write(world):
    world.answer("/pay", Answer(gate=world.gate))
    world.follow(world.publish(flow(PAY)).start())
    until(lambda: world.requests)
    world.then(decide="done").ends()


@way
def killed_in_a_write_that_may_be_repeated(world):
    world.answer("/pay", Answer(gate=world.gate))
    world.follow(world.publish(flow(PAY), billing={"idempotent": True}).start())
    [first] = until(lambda: world.requests)
    world.ends(sends=["/pay"], carrying=first.headers["idempotency-key"])
