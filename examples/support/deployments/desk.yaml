source: {type: webhook, sender: hmac, secret: {secret: desk}}

routes:
  - workflow: ticket
    key: body.ticket
    on_finished: restart
    # One ticket at a time for each customer, so that two cannot both find an order unrefunded.
    concurrency: {limit: 1, key: body.from}
    message: body.text
    inputs: {customer: body.from, title: body.subject}
