// An evaluation runs as a function, so that it may `await` and may declare a name once more. This
// makes a global of each variable at its top level, for the evaluations that follow.
(() => {
  "use strict";
  const { Object, TypeError } = globalThis;
  const reserved = new Set(["args", "tools", "console", "SANDBOX_CONTRACT"]);
  const functions = new Map();

  return (name, read, write) => {
    if (reserved.has(name) || Object.getOwnPropertyDescriptor(globalThis, name)?.configurable === false) return;
    const define = (property) => Object.defineProperty(globalThis, name, { configurable: true, enumerable: true, ...property });

    // This stands until the declaration is reached, and for good if the evaluation throws before.
    let earlier = globalThis[name];
    try {
      if (read() === undefined) write(earlier); // A `var` keeps its value.
      else {
        // Only a function has a value this early. Code that was declared with the old one calls it too.
        const writers = [...functions.get(name) ?? [], write];
        for (const replace of writers) replace(read());
        functions.set(name, writers);
      }
    } catch {}

    define({
      get() {
        try { return earlier = read() } catch { return earlier }
      },
      set(value) {
        try { write(value) } catch (error) {
          // A true global `const` would not stop `globalThis.name = value` either.
          if (error instanceof TypeError) define({ value, writable: true }); else earlier = value;
        }
      },
    });
  };
})()
