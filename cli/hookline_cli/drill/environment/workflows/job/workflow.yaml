states:
  first:
    type: code
    script: scripts/step.js
    triggers: {manual: {requires: [number]}}
    transitions: [{to: second, description: Always.}]
  second:
    type: code
    script: scripts/step.js
    transitions: [{to: third, description: Always.}]
  third:
    type: code
    script: scripts/step.js
    tools: {allow: [{tool: rest__request, connection: bank}]}
