title: An order that was refunded meanwhile is not paid
description: Finance agrees, but by then nothing is left of the order.
variables: {customer: customer@example.com, order: A-7, cents: 4900, reason: It arrived broken.}
mocks:
  - {tool: shop__find_order, times: 1, result: {total_cents: 4900, refunded_cents: 0}}
  - {tool: shop__find_order, result: {total_cents: 4900, refunded_cents: 4900}}
  - {tool: shop__refund, error: This must not be called.}
steps:
  - send: ""
  - decide: {to: pay}
  - variables: {expect: {outcome: declined}}
  - ranTool: {name: shop__refund, count: 0}
