source:
  type: webhook
  sender: hmac
  secret: {secret: bench}
routes:
  - workflow: order
    inputs:
      quantity: body.quantity
      unit_price: body.unit_price
