export default async ({ state, variables, tools }) => {
  const outcome = state === "accept" ? "accepted" : "contested";
  const by = variables.last_decision?.votes[0].by ?? "the workflow";

  await tools.archmax_set_variables({ variables: { outcome } });
  await tools.archmax_add_message({ text: `The dispute over ${variables.total} was ${outcome} by ${by}.` });
};
