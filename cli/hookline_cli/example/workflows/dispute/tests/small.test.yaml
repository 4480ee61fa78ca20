title: A small dispute is accepted at once
description: Below 25.00 nobody is asked.
variables:
  {charge: ch_2, amount: 2499, currency: eur, reason: duplicate, due_by: 1799798399, customer: null}
steps:
  - send: ""
  - succeeded: true
  - trail: {to: review, count: 0}
  - variables: {expect: {outcome: accepted}}
