export default async function ({ variables, tools }) {
  const subtotal = variables.quantity * variables.unit_price;
  await tools.archmax_set_variables({ variables: { subtotal } });
  await tools.archmax_advance({ to: "discount", reason: "Priced." });
}
