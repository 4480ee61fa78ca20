export const meta = {
  name: 'research',
  description: 'Search a question from several angles, check each claim, and go on while a critic finds gaps',
  whenToUse: 'For a question that one search would answer only in part. args: the question, or { question, rounds }',
  phases: [
    { title: 'Plan', detail: 'what is still unknown' },
    { title: 'Search', detail: 'claims, with their sources' },
    { title: 'Check', detail: 'each claim against its source' },
    { title: 'Write', detail: 'from the claims that held' },
  ],
}

const MAX_ANGLES = 5, MAX_CLAIMS = 6
const given = typeof args === 'string' ? { question: args } : args ?? {}
if (!given.question) throw Error('give the question to research: --args "…"')
const { question, rounds = 2 } = given

const text = { type: 'string' }
const objectOf = (properties) => ({ type: 'object', properties, required: Object.keys(properties) })
const PLAN = objectOf({ angles: { type: 'array', items: text, maxItems: MAX_ANGLES } })
const CLAIMS = objectOf({ claims: { type: 'array', items: objectOf({ claim: text, source: text }), maxItems: MAX_CLAIMS } })
const CHECK = objectOf({ holds: { type: 'boolean' }, why: text })

const searched = [], claims = [], dropped = []
for (let round = 1; round <= rounds; round++) {
  phase('Plan')
  const plan = await agent(
    `List up to ${MAX_ANGLES} distinct things to look up in order to answer the question, among them one that ` +
    `could show the likely answer to be wrong. Leave out what has been searched. List none if nothing that ` +
    `matters is missing.\n\nQuestion: ${question}\n\nSearched: ${JSON.stringify(searched)}\n\nKnown: ${JSON.stringify(claims)}`,
    { label: `round ${round}`, schema: PLAN },
  )
  if (!plan) log(`Round ${round} has no plan`)
  const angles = [...new Set(plan?.angles)].filter((angle) => !searched.includes(angle))
  if (!angles.length) break
  searched.push(...angles)

  phase('Search')
  const known = new Set([...claims, ...dropped].map((each) => each.claim)), before = claims.length
  const checked = await pipeline(
    angles,
    (angle) => agent(
      `Look this up with the tools that you have: ${angle}\n\nGive up to ${MAX_CLAIMS} claims that bear on the ` +
      `question, each with the address or file that you opened. Give none from memory.\n\nQuestion: ${question}`,
      { label: angle, phase: 'Search', schema: CLAIMS },
    ),
    (found, angle) => {
      if (!found) log(`Not searched: ${angle}`)
      return pipeline((found?.claims ?? []).filter((each) => !known.has(each.claim)), async (each) => {
        const check = await agent(
          `Open the source, and say whether it supports the claim as it is worded. If you cannot open it, ` +
          `the claim does not hold.\n\nClaim: ${each.claim}\n\nSource: ${each.source}`,
          { label: each.claim, phase: 'Check', profile: 'verifier', schema: CHECK },
        )
        return check?.holds ? each : { ...each, why: check?.why ?? 'it was not checked' }
      })
    },
  )
  for (const each of checked.flat().filter(Boolean)) ('why' in each ? dropped : claims).push(each)
  if (claims.length === before) break
}
if (dropped.length) log(`${dropped.length} claims did not hold, and are left out`)
if (!claims.length) return { answer: null, claims, dropped }

phase('Write')
const answer = await agent(
  `Answer the question from these checked claims alone, naming the source beside each statement. Say where ` +
  `they disagree, and what they leave open.\n\nQuestion: ${question}\n\nClaims: ${JSON.stringify(claims)}`,
  { label: 'answer', profile: 'synthesizer' },
)
return { answer, claims, dropped }
