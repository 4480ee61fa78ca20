export default ({ variables, tools }) =>
  tools.archmax_set_variables({
    variables: { entries: [...(variables.entries ?? []), variables.number] },
  });
