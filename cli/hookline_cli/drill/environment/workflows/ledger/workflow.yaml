states:
  book:
    type: code
    script: scripts/book.js
    triggers: {manual: {requires: [number]}}
