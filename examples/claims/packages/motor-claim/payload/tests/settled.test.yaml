title: A covered accident is settled
description: The policy is looked up, and the claim is entered once with the claimant's real details.
mocks:
  - tool: rest__request
    whenInput: {method: GET, url: /policies/POL-482913}
    result: {status: 200, body: {holder: Marta Okonkwo, cover: comprehensive, excess: 300}}
  - tool: rest__request
    whenInput: {method: POST, url: /claims}
    result: {status: 201, body: {id: C-1}}
steps:
  - send: >-
      {"claimant": "Marta Okonkwo", "email": "marta.okonkwo@example.org", "policy": "POL-482913",
      "iban": "GB82 WEST 1234 5698 7654 32", "story": "A van broke my rear bumper on 3 December."}
  - succeeded: true
  - reachedState: fraud
  - ranTool:
      name: rest__request
      input: {method: POST, body: {claimant: Marta Okonkwo, policy: POL-482913, status: settled}}
      count: 1
  - output: /C-1/
