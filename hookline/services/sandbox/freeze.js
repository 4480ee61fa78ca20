// Makes an interpreter fit to share. With everything that a script can reach frozen, it has nowhere
// to leave a value for another. Returns a function that tells whether any error was made since it
// was last asked, which is how the worker learns that a script has run into the freezing.
(() => {
  "use strict";
  let erred = false;
  Error.prepareStackTrace = () => { erred = true };
  // These two keep their values in the engine, where freezing does not reach.
  delete Error.prepareStackTrace;
  delete Error.stackTraceLimit;

  // One of each kind of object whose prototype has no global name.
  const unnamed = [
    function* () {}, async function () {}, async function* () {},
    (function () { return arguments })(),
    [].values(), ""[Symbol.iterator](), new Map().values(), new Set().values(), "".matchAll(/ /g),
    [].values().map(String), Iterator.from({ next() {} }),
    Iterator.concat(), Iterator.zip([]), Iterator.zipKeyed({}),
  ];
  const reachable = new Set([globalThis, ...unnamed]);
  for (const value of reachable) {
    if (Object(value) !== value) continue;
    Object.freeze(value);
    reachable.add(Object.getPrototypeOf(value));
    for (const key of Reflect.ownKeys(value)) {
      const property = Object.getOwnPropertyDescriptor(value, key);
      reachable.add(property.value).add(property.get).add(property.set);
    }
  }

  return () => {
    const answer = erred;
    erred = false;
    return answer;
  };
})()
