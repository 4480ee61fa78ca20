export default async function ({ variables, tools }) {
  const net = Math.floor((variables.subtotal * 90) / 100);
  await tools.archmax_set_variables({ variables: { net } });
  await tools.archmax_advance({ to: "tax", reason: "Discounted." });
}
