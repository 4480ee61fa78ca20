// The time comes from the run's record, so that a replay reads the same. It moves at tool calls.
(() => {
  let now;
  const Recorded = new Proxy(Date, {
    construct: (target, given, as) => Reflect.construct(target, given.length ? given : [now], as),
    apply: (target) => String(new target(now)),
  });
  Date.now = () => now;
  globalThis.Date = Date.prototype.constructor = Recorded;
  return (instant) => { now = instant };
})()
