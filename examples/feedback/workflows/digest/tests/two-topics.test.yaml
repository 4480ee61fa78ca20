title: Three answers make two topics
description: Each answer is sorted, and each topic that has any is summed up.
variables:
  answers:
    - The parcel took three weeks.
    - The teapot's lid does not fit.
    - Tracking said delivered, but it came two days later.
steps:
  - send: ""
  - reachedState: Sum up
  - output:
      topics: [{topic: delivery, count: 2}, {topic: product, count: 1}]
      unsorted: []
