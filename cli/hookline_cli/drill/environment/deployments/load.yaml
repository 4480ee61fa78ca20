# Each delivery reaches two sessions: a job of its own, and a ledger that it shares with others.
source: {type: webhook, sender: token, secret: {secret: drill}}
routes:
  - workflow: job
    inputs: {number: body.number}
  - workflow: ledger
    key: body.ledger
    inputs: {number: body.number}
