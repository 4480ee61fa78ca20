title: A closed survey is digested
body: {from: /samples/closed.json}
fires:
  - workflow: digest
    key: winter-2026
    inputs: {answers: [/parcel/, /lid/, /Tracking/]}
