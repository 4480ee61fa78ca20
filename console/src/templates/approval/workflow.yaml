title: Ask for approval

states:
  review:
    type: human
    title: Approve this request?
    instructions: "${{request}}"
    triggers:
      manual:
        requires:
          - {name: request, type: string, description: What is being asked for.}
        returns:
          - {name: outcome, type: string}
    transitions:
      - {to: approved, type: approve, description: Go ahead with it.}
      - {to: declined, type: reject, description: Do nothing.}

  approved:
    type: code
    title: Approved
    script: scripts/close.js
    metadata: {color: green, icon: check}

  declined:
    type: code
    title: Declined
    script: scripts/close.js
    metadata: {color: red, icon: cross}

metadata:
  description: A person approves or declines. It needs no model.
