title: Broken goods are refunded
description: The agent reads the order and the policy, asks for one refund, and tells the customer.
variables: {customer: customer@example.com, title: Teapot arrived in pieces}
mocks:
  - tool: shop__find_order
    result: {order: A-7, total_cents: 4900, refunded_cents: 0}
  - tool: archmax_workflow_refund
    result: {returns: {outcome: refunded}}
steps:
  - send: My order A-7 came today and the teapot is broken. I would like my money back.
  - succeeded: true
  - calledTool: {name: archmax_workflow_refund, input: {order: A-7, cents: 4900}}
  - ranWorkflow: {workflow: refund, count: 1}
  - reply: {includes: "49", excludes: /finance|tomorrow/i}
