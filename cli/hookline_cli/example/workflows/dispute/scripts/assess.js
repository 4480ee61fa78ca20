const WORTH_CONTESTING = 2500; // cents

export default async ({ variables, tools }) => {
  const { charge, amount, currency, reason, due_by, customer } = variables;
  const total = `${(amount / 100).toFixed(2)} ${currency.toUpperCase()}`;
  const deadline = new Date(due_by * 1000).toISOString().slice(0, 10);
  const cause = reason.replaceAll("_", " ");

  await tools.archmax_set_variables({
    variables: { total, deadline, cause, title: `${total}, ${cause}` },
  });
  if (amount < WORTH_CONTESTING) {
    return tools.archmax_advance({ to: "accept", reason: `${total} is too little to contest.` });
  }

  await tools.write_file({
    file_path: "scratchpad/dispute.txt",
    content: [
      `Customer   ${customer ?? "not given"}`,
      `Amount     ${total}`,
      `Reason     ${cause}`,
      `Charge     ${charge}`,
      `Answer by  ${deadline}`,
    ].join("\n"),
  });
  await tools.archmax_advance({ to: "review", reason: `${total} needs a person's judgement.` });
};
