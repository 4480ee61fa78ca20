export default async ({ state, variables: { customer, order, cents }, tools }) => {
  // The sign-off may have taken days, so the order is looked at again.
  const found = state === "pay" && JSON.parse(await tools.shop__find_order({ customer, order }));
  const pays = found && cents <= found.total_cents - found.refunded_cents;
  // If the shop's answer is lost, this waits for an operator. It is never sent twice unasked.
  if (pays) await tools.shop__refund({ order, cents });
  await tools.archmax_set_variables({ variables: { outcome: pays ? "refunded" : "declined" } });
};
