title: A refund is paid once, after the sign-off
description: Nothing is paid before finance agrees, and then exactly what was asked.
variables: {customer: customer@example.com, order: A-7, cents: 4900, reason: It arrived broken.}
mocks:
  - {tool: shop__find_order, result: {total_cents: 4900, refunded_cents: 0}}
  - {tool: shop__refund, result: Refunded.}
steps:
  - send: ""
  - parked: {state: sign-off}
  - ranTool: {name: shop__refund, count: 0}
  - decide: {to: pay}
  - variables: {expect: {outcome: refunded}}
  - ranTool: {name: shop__refund, input: {order: A-7, cents: 4900}, count: 1}
