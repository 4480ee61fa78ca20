const NEXT = { first: "second", second: "third" };

export default async ({ state, trigger, variables, tools }) => {
  if (state === "second" && variables.number % 10 === 0 && trigger !== "timeout") {
    return tools.archmax_wait({ reason: "To be parked when a fault strikes.", until: "1s" });
  }
  if (state === "third" && variables.number % 2 === 0) {
    await tools.rest__request({ method: "POST", url: `/payments/${variables.number}` });
  }
  await tools.archmax_set_variables({ variables: { steps: [...(variables.steps ?? []), state] } });
  if (NEXT[state]) await tools.archmax_advance({ to: NEXT[state], reason: "Done." });
};
