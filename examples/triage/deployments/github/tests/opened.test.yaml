title: A new issue is triaged
event: issues
body: {from: /samples/issue-opened.json}
fires:
  - workflow: triage
    key: example-org/ledger#41
    inputs: {number: 41, title: /accent/}
