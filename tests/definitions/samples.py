"""Valid files that use every key between them, in long and short forms."""

from tests.definitions.support import CONFIG, DEPLOYMENT, SCRIPT, WORKFLOW, skill

CONTRACT_2 = """
title: Parcel claims
instructions: Settle claims for lost parcels.
disabled: false
runtime: {engine: archmax-harness, version: 2}
metadata: {team: [claims, {floor: 3}]}
budget: {maxModelCalls: 20}
extensions: {hooks: [audit]}
settings:
  model: default
  timeoutMs: 1000
  memoryLimitBytes: 8000000
  maxPtcCalls: null
  maxResultChars: 100
  prompt_cache: {enabled: false, ttl: 1h}
tests:
  maxConcurrency: 1
  caseTimeoutMs: 500
  judge: {model: default, modelOptions: {temperature: 0, maxTokens: 50}}
tools:
  allow_always:
    - {tool: post__track, args: {parcel.id: "${{parcel}}", depth: [1, true]}, source: mcp}
  forbid_always: [remove_file, {tool: "*", paths: private/**}]
skills: {allow_always: [tone], forbid_always: []}
mounts: {allow_always: [{mount: docs/law, access: read}], forbid_always: []}
states:
  triage:
    type: agent
    title: Triage
    summary: The first look.
    instructions: Find the parcel.
    model: large
    metadata: {colour: red}
    triggers:
      manual:
      lost mail:
        session: triggers.-1.body.id
        message: triggers.-1.body.text
        connection: post
        description: A customer wrote.
        requires: [parcel, {name: worth, type: number, description: In euros.}]
        returns: [{name: outcome, type: string}]
      tracked: {type: ap, piece: post, trigger: scan, message: false}
    requires: [outcome]
    locks: [outcome]
    budget: {maxTurns: 5, timeoutMs: 1000, maxParks: 1}
    on_error: closed
    tools:
      allow: [{tool: write_file, paths: [claims/**]}, {tool: post__refund, connection: post}]
      forbid: [grep]
    skills: {allow: [], forbid: [tone]}
    mounts: {allow: [archive], forbid: [docs/law]}
    before: {script: hooks/check.js}
    after:
      - {script: hooks/check.js, max_iterations: 2}
      - rubric: {instructions: Is it polite?, model: large, max_iterations: 0, metadata: {a: 1}}
      - {audit: claims}
    transitions:
      - {to: review}
      - {to: closed, description: Nothing was lost., type: none}
  review:
    type: human
    instructions: Pay ${{worth}}?
    approvers: [lead@example.com, "${{triggers.-1.body.owner}}"]
    evidence: [scratchpad/claim.txt]
    transitions:
      - {to: closed, type: approve, description: Pay.}
      - {to: triage, type: refine, description: Look again.}
  closed:
"""

CONTRACT_3 = """
instructions: Settle claims for lost parcels.
runtime: {version: "3"}
tools: {allow_always: [read_file], forbid_always: [{tool: archmax_advance, args: {to: nowhere}}]}
skills: {}
mounts: {}
states:
  intake:
    type: code
    script: scripts/deep/intake.mjs
    locks: [parcel]
    tools: {allow: [write_file]}
    triggers:
      manual:
        requires:
          - {name: parcel, type: string, pattern: "^P[0-9]+$", minLength: 2, maxLength: 9}
          - {name: sender, type: string, format: email, content: text}
          - {name: size, type: string, enum: [small, large]}
          - {name: count, type: integer, minimum: 1, maximum: 1}
          - {name: worth, type: number, minimum: 0.5}
          - {name: insured, type: boolean}
          - {name: sent, type: date, minimum: "2020-02-29", maximum: today}
          - {name: seen, type: date-time, minimum: "2020-01-01T00:00:00+01:00", maximum: now}
          - {name: address, type: object}
          - {name: items, type: array, minItems: 0, maxItems: 3}
          - {name: receipt, type: file, accept: [.pdf, .tar.gz], maxSize: 2MB}
          - {name: photo, type: file, maxSize: 4096}
    transitions: [{to: draft, description: It is complete.}]
  draft:
    instructions: Write the answer.
    budget: {maxTurns: 3}
    transitions: [{to: polish}]
  polish:
    transitions: [{to: grade, description: It reads well.}]
  grade:
    type: grader
    instructions: Is the answer fair?
    model: large
    budget: {timeoutMs: 9000}
    transitions:
      - {to: draft, type: refine, description: It is not.}
      - {to: sent, type: approve, description: It is.}
  sent: {type: code, script: scripts/run.js}
"""

SETTINGS = """
vars: {model: small, limit: 100, wait: 2h, loud: true, host: "smtp://127.0.0.1:2525"}
models:
  default: {provider: anthropic, name: {var: model}, max_output_tokens: {var: limit}}
  large:
    provider: openai
    name: large
    base_url: http://127.0.0.1:9000/v1
    api_key: {secret: llm}
    price: {input: 1, output: 2.5}
channels:
  mail: {type: smtp, url: {secret: smtp}, from: Claims <claims@example.com>}
  local: {type: smtp, url: {var: host}, from: claims@example.com}
approvals:
  default:
  main/review: {notify: [local, mail]}
mounts:
  docs/law: {url: /srv/law}
  archive:
    url: s3://claims/archive
    access: read_write
    auth: {key: {secret: aws-id}, secret: {secret: aws-key}}
"""

ROUTES = """
source:
  type: webhook
  sender: hmac
  secret: [{secret: new}, {secret: old}]
  header: X-Parcel-Signature
  algorithm: sha512
  encoding: base64
  id: body.id
routes:
  - when: event == "lost" && body.worth > 5
    workflow: main
    trigger: lost mail
    inputs: {parcel: body.parcel, worth: 12.5, limit: {var: limit}, urgent: true}
    message: '"Lost: " + body.parcel'
    key: body.parcel
    on_finished: ignore
  - {workflow: main, trigger: found, key: body.parcel, start: false, hold: {var: wait}}
  - {workflow: main, trigger: tracked, start: {var: loud}}
"""

EVERYTHING = {
    CONFIG: SETTINGS,
    WORKFLOW: CONTRACT_2,
    DEPLOYMENT: ROUTES,
    "workflows/next/workflow.yaml": CONTRACT_3,
    "workflows/next/scripts/deep/intake.mjs": SCRIPT,
    "workflows/next/scripts/run.js": SCRIPT,
    **skill("tone"),
}
