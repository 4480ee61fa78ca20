title: A bug is answered after one revision
description: The maintainer asks for a change, and the revised reply is the one that is given.
variables:
  repository: example-org/ledger
  number: 41
  title: Export stops at the first name with an accent
  text: Exporting to CSV ends after 212 of 980 rows. Row 213 is the first with an é.
steps:
  - send: ""
  - parked: {channel: decision, state: review}
  - variables: {expect: {label: bug}, locked: {label: true}}
  - decide: {to: draft, comment: Ask them for a sample file.}
  - trail: {to: review, count: 2}
  - decide: {to: answer}
  - succeeded: true
  - reply: {includes: /sample/i}
  - grade: {closedQA: The reply promises no fix and no date., atLeast: 0.8}
