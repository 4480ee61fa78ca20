source: {type: webhook, sender: hmac, secret: {secret: desk}}

routes:
  - workflow: ticket
    key: body.ticket
    on_finished: restart
    message: body.text
    inputs: {customer: body.from, title: body.subject}
