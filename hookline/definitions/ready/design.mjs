export const meta = {
  name: 'design',
  description: 'Draft a design from several angles, have a panel score the drafts, and build on the best',
  whenToUse: 'When a problem has more than one sound solution. args: the problem, or { problem, angles }',
  phases: [
    { title: 'Draft', detail: 'independent proposals' },
    { title: 'Judge', detail: 'each proposal against each concern' },
    { title: 'Decide', detail: 'the winner, with the best of the rest' },
  ],
}

const given = typeof args === 'string' ? { problem: args } : args ?? {}
if (!given.problem) throw Error('give the problem to design for: --args "…"')
const angles = given.angles ?? [
  'the least change that solves it',
  'what its users would find most natural',
  'what holds up best under failure and growth',
]
const CONCERNS = ['Does it solve the whole problem, edge cases too?', 'What does it cost to build, to run and to undo?']
const SCORE = {
  type: 'object',
  properties: { score: { type: 'integer', minimum: 1, maximum: 10 }, weakness: { type: 'string' } },
  required: ['score', 'weakness'],
}

phase('Draft')
const judged = await pipeline(
  angles,
  (angle) => agent(
    `Propose one design for the problem below, aiming at ${angle}. Read any code that bears on it, and change ` +
    `nothing. Give its parts, the steps to build it, and what it gives up.\n\nProblem: ${given.problem}`,
    { label: angle, phase: 'Draft' },
  ),
  async (proposal, angle) => {
    if (!proposal) return null
    const votes = await parallel(CONCERNS.map((concern) => () => agent(
      `Score this design from 1 to 10 on one concern alone, and name its worst weakness there.\n\n` +
      `Concern: ${concern}\n\nProblem: ${given.problem}\n\nDesign: ${proposal}`,
      { label: `${angle}: ${concern}`, phase: 'Judge', profile: 'reviewer', schema: SCORE },
    )))
    const cast = votes.filter(Boolean)
    const score = cast.length ? cast.reduce((sum, vote) => sum + vote.score, 0) / cast.length : null
    return { angle, proposal, score, weaknesses: cast.map((vote) => vote.weakness) }
  },
)
angles.forEach((angle, index) => judged[index] || log(`No proposal for: ${angle}`))
const ranking = judged.filter(Boolean).sort((a, b) => b.score - a.score)
if (!ranking.length) throw Error('no design was proposed')

phase('Decide')
const design = await agent(
  `Write the final design. Start from the first proposal, which scored best. Mend its weaknesses, take from the ` +
  `others only what fits it, and say what you turned down and why.\n\nProblem: ${given.problem}\n\n` +
  `Proposals: ${JSON.stringify(ranking)}`,
  { label: 'final design', profile: 'synthesizer' },
)
return { design, ranking }
