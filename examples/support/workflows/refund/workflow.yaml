title: Refund
skills: {}

states:
  check:
    type: code
    script: scripts/check.js
    triggers:
      manual:
        description: Refunds a part or all of an order. Finance has to agree.
        requires:
          - {name: customer, type: string, format: email}
          - {name: order, type: string}
          - {name: cents, type: integer, minimum: 1}
          - {name: reason, type: string, maxLength: 500}
        returns:
          - {name: outcome, type: string, enum: [refunded, declined]}
    tools: {allow: [shop__find_order]}
    locks: [amount]
    transitions:
      - {to: sign-off, description: The order covers it.}
      - {to: decline, description: More is asked than is left of the order.}

  sign-off:
    type: human
    title: Refund this order?
    approvers: [finance@example.com]
    instructions: "Refund ${{amount}} EUR of the order ${{order}} to ${{customer}}? The desk says: ${{reason}}"
    transitions:
      - {to: pay, type: approve, description: Refund it.}
      - {to: decline, type: reject, description: Refund nothing.}

  pay:
    type: code
    script: scripts/settle.js
    tools:
      allow:
        - shop__find_order
        - {tool: shop__refund, args: {order: "${{order}}", cents: "${{cents}}"}}

  decline:
    type: code
    script: scripts/settle.js
