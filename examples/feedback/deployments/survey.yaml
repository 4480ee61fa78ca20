source:
  type: webhook
  sender: hmac
  secret: {secret: survey}

routes:
  - when: event == "survey.closed"
    workflow: digest
    key: body.survey
    on_finished: ignore
    inputs:
      answers: body.answers.map(answer, answer.text)
