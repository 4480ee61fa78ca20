// Compiled anew for each run, so every byte here costs. The engine cannot call Python while a time
// limit is set, so a tool call is queued in `report`, which the worker collects between jobs.
(input) => {
  const waiting = [];
  let report = [[], [], null];
  const tools = new Proxy({}, {
    get: (_, name) => name === "then" ? undefined : (args) => new Promise((...settle) => {
      report[0].push([name, JSON.parse(JSON.stringify(args ?? {}))]);
      waiting.push(settle);
    }),
  });
  delete globalThis.performance;
  delete globalThis.WeakRef;
  Object.assign(globalThis, { tools, args: input, SANDBOX_CONTRACT: { context: "code", version: "3" } });

  return (action, value) => {
    if (action === "call") {
      // "<input>" is the engine's name for the module that was just evaluated: the script.
      import("<input>")
        .then((script) => "default" in script && script.default({ ...input, tools }))
        .then(() => report[2] = [], (error) => report[2] = [`${error}`, `${error?.stack ?? ""}`]);
    } else if (action === "answer") {
      value.forEach(([ok, text]) => waiting.shift()[ok ? 0 : 1](ok ? text : Error(text)));
    } else if (action === "log") {
      report[1].push(value);
    } else {
      value = report;
      report = [[], [], report[2]];
      return JSON.stringify(value);
    }
  };
}
