title: A ticket becomes the customer's message
body: {from: /samples/broken-teapot.json}
fires:
  - workflow: ticket
    key: T-1041
    message: /teapot is broken/
    inputs: {customer: customer@example.com}
