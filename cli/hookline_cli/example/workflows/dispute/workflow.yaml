title: Card disputes

states:
  assess:
    type: code
    script: scripts/assess.js
    triggers:
      manual:
        requires:
          - {name: charge, type: string}
          - {name: amount, type: integer, minimum: 1, description: In cents.}
          - {name: currency, type: string}
          - {name: reason, type: string}
          - {name: due_by, type: integer, description: In seconds since 1970.}
          - customer
        returns:
          - {name: outcome, type: string, enum: [accepted, contested]}
    transitions:
      - {to: accept, description: Contesting it would cost more than it could win back.}
      - {to: review, description: It is large enough for a person to judge.}

  review:
    type: human
    title: Accept this dispute?
    approvers: [finance@example.com]
    instructions: >-
      A cardholder disputes a charge of ${{total}} as "${{cause}}".
      The bank needs our answer by ${{deadline}}.
    evidence: [scratchpad/dispute.txt]
    transitions:
      - {to: accept, type: approve, description: The cardholder keeps the money.}
      - {to: contest, type: reject, description: "Contest it, and send the bank our evidence."}

  accept:
    type: code
    script: scripts/close.js

  contest:
    type: code
    script: scripts/close.js
