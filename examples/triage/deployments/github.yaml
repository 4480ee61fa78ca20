source:
  type: webhook
  sender: github
  secret: {secret: github}

routes:
  - when: event == "issues" && body.action == "opened"
    workflow: triage
    key: body.repository.full_name + "#" + string(body.issue.number)
    on_finished: ignore
    inputs:
      repository: body.repository.full_name
      number: body.issue.number
      title: body.issue.title
      text: body.issue.body
