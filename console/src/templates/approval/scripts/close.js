export default async ({ state, variables, tools }) => {
  const by = variables.last_decision.votes.map((vote) => vote.by).join(" and ");
  await tools.archmax_set_variables({ variables: { outcome: state } });
  await tools.archmax_add_message({ text: `The request was ${state} by ${by}.` });
};
