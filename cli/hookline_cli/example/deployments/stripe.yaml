# Served at POST /hooks/default/stripe. The secret is HOOKLINE_SECRET_STRIPE, which .env can set.
source:
  type: webhook
  sender: stripe
  secret: {secret: stripe}

routes:
  - when: event == "charge.dispute.created"
    workflow: dispute
    key: body.data.object.id  # One session a dispute,
    on_finished: ignore       # and it is never decided twice.
    inputs:
      charge: body.data.object.charge
      amount: body.data.object.amount
      currency: body.data.object.currency
      reason: body.data.object.reason
      due_by: body.data.object.evidence_details.due_by
      customer: body.data.object.evidence.customer_name
