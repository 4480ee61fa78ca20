source:
  type: webhook
  sender: hmac
  secret: {secret: bench}
routes:
  - when: body.kind == 0 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
  - when: body.kind == 1 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
  - when: body.kind == 2 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
  - when: body.kind == 3 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
  - when: body.kind == 4 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
  - when: body.kind == 5 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
  - when: body.kind == 6 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
  - when: body.kind == 7 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
  - when: body.kind == 8 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
  - when: body.kind == 9 && body.quantity > 0
    workflow: order
    inputs: {quantity: body.quantity, unit_price: body.unit_price}
