title: A report opens one claim
body: {from: /samples/accident.json}
fires:
  - {workflow: motor-claim, key: R-2041, message: /POL-482913/}
