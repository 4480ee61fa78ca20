export default async function ({ variables, tools }) {
  const total = Math.floor((variables.net * 120) / 100);
  await tools.archmax_set_variables({ variables: { total } });
}
