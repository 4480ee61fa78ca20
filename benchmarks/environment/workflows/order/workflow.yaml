title: Price an order
instructions: Work out what an order costs, in cents.
runtime: {engine: archmax-harness, version: "3"}
states:
  price:
    type: code
    script: scripts/price.js
    triggers:
      manual:
        requires: [{name: quantity, type: integer}, {name: unit_price, type: integer}]
        returns: [{name: total, type: integer}]
    transitions:
      - {to: discount, description: The subtotal is known.}
  discount:
    type: code
    script: scripts/discount.js
    transitions:
      - {to: tax, description: The discount is taken off.}
  tax:
    type: code
    script: scripts/tax.js
