export const meta = {
  name: 'migrate',
  description: 'Make one kind of change in many places, each in its own worktree, and verify each',
  whenToUse: 'For a wide, repetitive edit. It needs a harness and git. args: the change, or { change, sites, check }',
  phases: [
    { title: 'Find', detail: 'the places to change' },
    { title: 'Change', detail: 'one worktree for each' },
    { title: 'Verify', detail: 'by another agent' },
  ],
}

const MAX_SITES = 200
const given = typeof args === 'string' ? { change: args } : args ?? {}
if (!given.change) throw Error('give the change to make: --args "…"')
const check = given.check ?? 'the tests that cover it'

const text = { type: 'string' }
const objectOf = (properties) => ({ type: 'object', properties, required: Object.keys(properties) })
const EDIT = objectOf({ changed: { type: 'boolean' }, worktree: text, evidence: text })
const VERDICT = objectOf({ passed: { type: 'boolean' }, why: text })

phase('Find')
const listed = given.sites ?? (await agent(
  `List the places in this repository that need the change below, and edit nothing. Each must be one that can be ` +
  `changed by itself, and no two may share a file. Name each by its paths.\n\nChange: ${given.change}`,
  { label: 'find', schema: objectOf({ sites: { type: 'array', items: text } }) },
))?.sites
if (!listed) throw Error('the places to change were not found')
const sites = [...new Set(listed)], skipped = sites.splice(MAX_SITES)
if (skipped.length) log(`${skipped.length} places are left for another run`)

phase('Change')
const outcomes = await pipeline(
  sites,
  (site) => agent(
    `Make the change below in ${site}, and nowhere else. Then run ${check}. Do not commit. Say whether you changed ` +
    `anything, the output of \`git rev-parse --show-toplevel\`, and your evidence.\n\nChange: ${given.change}`,
    { label: site, phase: 'Change', profile: 'mutator', isolation: 'worktree', schema: EDIT },
  ),
  async (edit, site) => {
    if (!edit) return null
    if (!edit.changed) return { site, state: 'unchanged', why: edit.evidence }
    const verdict = await agent(
      `Another agent has made the change below for ${site}, in the git worktree ${edit.worktree}. Read its diff ` +
      `and its new files there, and run ${check} there. It passes only if it is whole, and touches nothing else.` +
      `\n\nChange: ${given.change}`,
      { label: site, phase: 'Verify', profile: 'verifier', schema: VERDICT },
    )
    const state = verdict ? verdict.passed ? 'verified' : 'rejected' : 'unverified'
    return { site, state, worktree: edit.worktree, why: verdict?.why ?? null }
  },
)
const results = outcomes.map((outcome, index) => outcome ?? { site: sites[index], state: 'failed' })
if (sites.length && !outcomes.some(Boolean)) throw Error('no place could be worked on. The log says why')
log('Nothing is merged. Each change is in its worktree.')
return { results, skipped }
