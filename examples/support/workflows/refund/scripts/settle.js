export default async ({ state, variables: { order, cents }, tools }) => {
  // If the shop's answer is lost, this waits for an operator. It is never sent twice unasked.
  if (state === "pay") await tools.shop__refund({ order, cents });
  await tools.archmax_set_variables({ variables: { outcome: state === "pay" ? "refunded" : "declined" } });
};
