export const meta = {
  name: 'understand',
  description: 'Map a codebase, read its areas side by side, and explain how it works',
  whenToUse: 'Before working in code that is too large to read. args: a question, or { question, areas }',
  phases: [
    { title: 'Map', detail: 'split the code into areas' },
    { title: 'Read', detail: 'one reader for each area' },
    { title: 'Explain', detail: 'one account, with its gaps' },
  ],
}

const MAX_AREAS = 12
const given = typeof args === 'string' ? { question: args } : args ?? {}
const question = given.question ?? 'What does this code do, and how do its parts fit together?'

const text = { type: 'string' }
const listOf = (items) => ({ type: 'array', items })
const objectOf = (properties) => ({ type: 'object', properties, required: Object.keys(properties) })

phase('Map')
let areas = given.areas
if (!areas) {
  const map = await agent(
    `Look over the code in your folder, without reading it in depth. Split what bears on the question below ` +
    `into at most ${MAX_AREAS} areas that do not overlap. Describe each in one line that names its paths. ` +
    `If you can see no code, give no areas.\n\nQuestion: ${question}`,
    { label: 'map', schema: objectOf({ areas: listOf(text) }) },
  )
  if (!map?.areas.length) throw Error('no code was mapped. The agents need a harness, or a mount that holds it')
  areas = map.areas.slice(0, MAX_AREAS)
  for (const area of map.areas.slice(MAX_AREAS)) log(`Left out: ${area}`)
}

phase('Read')
const NOTES = objectOf({ purpose: text, facts: listOf(objectOf({ fact: text, where: text })), unclear: listOf(text) })
const readings = await pipeline(areas, (area) => agent(
  `Read this area of the code in your folder, and change nothing: ${area}\n\n` +
  `Say what it is for. List the facts that bear on the question, each with its file and line, ` +
  `among them what it calls in other areas. List what you could not work out.\n\nQuestion: ${question}`,
  { label: area, schema: NOTES },
))
const notes = areas.flatMap((area, index) => readings[index] ? [{ area, ...readings[index] }] : [])
const unread = areas.filter((_, index) => !readings[index])
for (const area of unread) log(`Not read: ${area}`)
if (!notes.length) throw Error('no area could be read')

phase('Explain')
const answer = await agent(
  `Answer the question from these readers' notes. Give the answer first, then follow the main path through ` +
  `the code with its files and lines, then say what remains unknown.\n\nQuestion: ${question}\n\n` +
  `Notes: ${JSON.stringify(notes)}\n\nAreas that nobody read: ${JSON.stringify(unread)}`,
  { label: 'explain', profile: 'synthesizer' },
)
return { answer, notes, unread }
