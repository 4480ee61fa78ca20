export default async ({ variables: { customer, order, cents }, tools }) => {
  const found = JSON.parse(await tools.shop__find_order({ customer, order }));
  await tools.archmax_set_variables({ variables: { amount: (cents / 100).toFixed(2) } });

  const left = found.total_cents - found.refunded_cents;
  await tools.archmax_advance({ to: cents > left ? "decline" : "sign-off", reason: `${left} cents are left.` });
};
