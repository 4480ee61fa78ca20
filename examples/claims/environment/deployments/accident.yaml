source:
  type: webhook
  sender: hmac
  secret: {secret: portal}

routes:
  - workflow: motor-claim
    key: body.report
    on_finished: ignore
    message: body
