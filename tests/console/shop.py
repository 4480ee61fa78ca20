"""An environment with some of everything that the console shows."""

import json

from tests.support.models import Reply, call, go

REFUND = """\
# Finance owns this file.
title: Refund requests
instructions: You work at a homeware shop's support desk.
skills: {}

states:
  look-up:
    title: Look up the order
    instructions: Find the order, and weigh the request.  # Keep this short.
    triggers:
      manual:
        requires:
          - {name: order, type: string, description: The order's number.}
          - {name: cents, type: integer}
    tools:
      allow: [shop__find_order, archmax_workflow_notify]
    transitions:
      - {to: sign-off, description: Money is owed.}
      - {to: decline, description: Nothing is owed.}

  sign-off:
    type: human
    title: Refund this order?
    approvers: [finance@example.com]
    instructions: "Refund ${{cents}} cents of the order ${{order}}?"
    evidence: [scratchpad/findings.txt]
    transitions:
      - {to: pay, type: approve, description: Refund it.}
      - {to: decline, type: reject, description: Refund nothing.}

  pay:
    type: code
    title: Pay back
    script: scripts/settle.js
    tools:
      allow:
        - {tool: shop__refund, args: {order: "${{order}}"}}
    metadata: {color: green, icon: payment}

  decline:
    type: code
    title: Decline
    script: scripts/settle.js
    metadata: {color: red, icon: cross}
"""
SETTLE = """\
export default async ({ state, variables: { order, cents }, tools }) => {
  if (state === "pay") await tools.shop__refund({ order, cents, method: "card" });
  await tools.archmax_add_message({ text: `The order ${order} is settled.` });
};
"""
DIGEST = """\
export const meta = {
  name: "digest",
  description: "Digest the week's reviews",
  phases: [{ title: "Read" }, { title: "Sum up" }],
};
phase("Read");
await parallel(["mugs", "teapots"].map((each) => () => agent(`Read on ${each}`, { label: each })));
phase("Sum up");
return await agent("Sum them up", { label: "summary" });
"""


def _operation(name, **parameters):
    listed = [{"name": n, "in": "query", "schema": schema} for n, schema in parameters.items()]
    return {"operationId": name, "summary": name.replace("_", " "), "parameters": listed}


_ORDER = {"type": "string", "example": "A-0000"}
_METHOD = {"type": "string", "enum": ["card", "voucher", "bank"]}
_REFUND = _operation("refund", order=_ORDER, cents={"type": "integer"}, method=_METHOD)
_PATHS = {"/orders": {"get": _operation("find_order", order=_ORDER)}, "/refunds": {"post": _REFUND}}


def shop(model, outside):
    return {
        "hookline.yaml": f"""\
            # Shared by all workflows.
            models:
              default: {json.dumps(model.model | {"price": {"input": 300, "output": 1500}})}
            connections:
              shop: {{type: openapi, spec: shop.json, base_url: "{outside.url}"}}
            approvals:
              refund/sign-off:
                expire: {{after: 3d, to: decline}}
            """,
        "shop.json": json.dumps({"openapi": "3.1.0", "paths": _PATHS}),
        "skills/policy/SKILL.md": "---\nname: policy\ndescription: When to pay.\n---\nIf broken.",
        "workflows/refund/workflow.yaml": REFUND,
        "workflows/refund/scripts/settle.js": SETTLE,
        "workflows/notify/workflow.yaml": """\
            title: Tell the customer
            skills: {}
            states:
              listen:
                type: code
                script: scripts/listen.js
                triggers: {manual: }
                transitions: [{to: tell, description: They have written.}]
              tell: {type: code, script: scripts/tell.js}
            """,
        "workflows/notify/scripts/listen.js": """\
            export default ({ variables, tools }) =>
              variables.triggers.at(-1).text
                ? tools.archmax_advance({ to: "tell", reason: "They wrote." })
                : tools.archmax_wait({ reason: "For a word from them." });
            """,
        "workflows/notify/scripts/tell.js": 'await tools.archmax_add_message({ text: "Noted." });',
        "workflows/notify/tests/heard.test.yaml": """\
            title: A message is noted
            description: It goes straight through.
            steps: [{send: Hello}, {reachedState: tell}, {succeeded: true}]
            """,
        "workflows/notify/tests/silent.test.yaml": """\
            title: Silence is noted too
            description: This one fails.
            steps: [{send: ""}, {reachedState: tell}]
            """,
        "workflows/digest/workflow.mjs": DIGEST,
        "agents/writer/AGENT.md": "---\nname: writer\ndescription: Writes.\n---\nWrite plainly.",
        "workflows/answer/workflow.json": json.dumps(
            {
                "description": "Sort and answer a review",
                "steps": [{"name": name, "agent": "writer"} for name in ("sort", "reply")],
            }
        ),
        "deployments/desk.yaml": """\
            source: {type: webhook, sender: hmac, secret: {secret: hook}}
            routes:
              - when: event == "refund.requested"
                workflow: refund
                key: body.order
                inputs: {order: body.order, cents: body.cents}
            """,
        "deployments/weekly.yaml": """\
            source: {type: schedule, cron: "0 8 * * 1", timezone: Europe/Berlin}
            routes: [{workflow: digest}]
            """,
    }


def request_refund(api, model, order="A-1042", findings="The teapot arrived broken.", **body):
    """Returns the session, once it waits for finance."""
    model.replies += [
        call("shop__find_order", order=order),
        call("write_file", file_path="scratchpad/findings.txt", content=findings),
        Reply("It arrived broken, so the policy applies.", go("sign-off").calls),
    ]
    id = api.fire("desk", {"type": "refund.requested", "order": order, "cents": 4900} | body)
    assert api.rested(id)["status"] == "awaiting_decision"
    return id
