export const meta = {
  name: 'digest',
  description: "Sort a survey's answers by topic, and sum up each topic",
  phases: [{ title: 'Sort' }, { title: 'Sum up' }],
}

const TOPICS = ['delivery', 'product', 'price', 'other']
const SORTED = { type: 'object', properties: { topic: { enum: TOPICS } }, required: ['topic'] }

phase('Sort')
const sorted = await pipeline(args.answers, (answer) =>
  agent(`Name the topic of this customer's answer:\n${answer}`, { label: answer, schema: SORTED }))
const unsorted = args.answers.filter((_, index) => !sorted[index])
if (unsorted.length) log(`${unsorted.length} answers could not be sorted.`)

phase('Sum up')
const groups = TOPICS
  .map((topic) => ({ topic, answers: args.answers.filter((_, index) => sorted[index]?.topic === topic) }))
  .filter(({ answers }) => answers.length)
const topics = await pipeline(groups, async ({ topic, answers }) => ({
  topic,
  count: answers.length,
  summary: await agent(`In two sentences, what do customers say about ${topic}?\n- ${answers.join('\n- ')}`,
    { label: topic, profile: 'synthesizer' }),
}))
return { topics, unsorted }
