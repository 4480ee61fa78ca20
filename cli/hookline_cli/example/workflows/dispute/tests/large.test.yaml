title: A large dispute waits for finance
description: It is put to a person, and is contested when they refuse it.
variables:
  {charge: ch_1, amount: 18450, currency: eur, reason: product_not_received, due_by: 1799798399, customer: null}
steps:
  - send: ""
  - parked: {channel: decision, state: review}
  - decide: {to: contest, comment: The parcel was signed for.}
  - succeeded: true
  - variables: {expect: {outcome: contested}}
  - reply: {includes: [184.50 EUR, finance@example.com]}
