export const meta = {
  name: 'review',
  description: 'Review a change through several lenses, and keep the findings that survive attempts to refute them',
  whenToUse: 'Before merging a change that matters. args: what to review, or { target, diff, lenses, known }',
  phases: [
    { title: 'Find', detail: 'one reviewer for each lens' },
    { title: 'Refute', detail: 'three sceptics for each finding' },
  ],
}

const MAX_FINDINGS = 30
const SEVERITIES = ['high', 'medium', 'low']
const given = typeof args === 'string' ? { target: args } : args ?? {}
const change = given.diff
  ? `this diff:\n\n${given.diff}`
  : given.target ?? 'the uncommitted changes in your folder, or the last commit if there are none'
const lenses = given.lenses ?? [
  'wrong results, and inputs at the edges',
  'security, and data that is lost or leaked',
  'concurrency, errors and recovery',
  'callers and tests that it breaks',
]
const DOUBTS = ['Can this code really be reached that way?', 'Does other code already prevent it?', 'Is the behaviour in fact intended?']

const text = { type: 'string' }
const objectOf = (properties) => ({ type: 'object', properties, required: Object.keys(properties) })
const FINDING = objectOf({ file: text, line: { type: 'integer' }, severity: { enum: SEVERITIES }, problem: text })
const VERDICT = objectOf({ refuted: { type: 'boolean' }, why: text })

phase('Find')
const reports = await pipeline(lenses, (lens) => agent(
  `Review a change for one kind of fault: ${lens}. Edit nothing. For each finding, say what input or sequence ` +
  `shows it. An empty list is a good answer.\n\n` +
  (given.known ? `These are known, and need no report: ${JSON.stringify(given.known)}\n\n` : '') +
  `The change is ${change}`,
  { label: lens, profile: 'reviewer', schema: objectOf({ findings: { type: 'array', items: FINDING } }) },
))
const missed = lenses.filter((_, index) => !reports[index])
for (const lens of missed) log(`Not reviewed for: ${lens}`)
if (missed.length === lenses.length) throw Error('no reviewer gave a report')

// Lenses overlap, so all reports are awaited, and those on one line are judged together.
const byPlace = new Map()
const rank = (finding) => SEVERITIES.indexOf(finding.severity)
for (const finding of reports.flatMap((report) => report?.findings ?? []).sort((a, b) => rank(a) - rank(b))) {
  const place = `${finding.file}:${finding.line}`, first = byPlace.get(place)
  if (!first) byPlace.set(place, { ...finding })
  else if (!first.problem.includes(finding.problem)) first.problem += `\n${finding.problem}`
}
const found = [...byPlace.values()], unverified = found.splice(MAX_FINDINGS)
if (unverified.length) log(`${unverified.length} lesser findings are left unverified`)

phase('Refute')
const confirmed = [], refuted = []
const ballots = await pipeline(found, (finding) => parallel(DOUBTS.map((doubt) => () => agent(
  `Try to refute a reviewer's finding, by reading the code. Ask above all: ${doubt} It is refuted only if ` +
  `none of what it says holds.\n\nFinding: ${JSON.stringify(finding)}\n\nThe change is ${change}`,
  { label: `${finding.file}:${finding.line} ${doubt}`, profile: 'verifier', schema: VERDICT },
))))
found.forEach((finding, index) => {
  const votes = (ballots[index] ?? []).filter(Boolean), against = votes.filter((vote) => vote.refuted)
  if (against.length >= 2) refuted.push({ ...finding, why: against.map((vote) => vote.why) })
  else (votes.length - against.length >= 2 ? confirmed : unverified).push(finding)
})
return { confirmed, refuted, unverified, missed }
