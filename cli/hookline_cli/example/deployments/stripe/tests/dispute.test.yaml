title: A new dispute starts one session
body: {from: /samples/dispute.json}
fires:
  - workflow: dispute
    key: du_1Sample8Dispute
    inputs: {amount: 18450, currency: eur, reason: product_not_received}
