// The engine cannot call Python while a time limit is set, so a tool call is queued in `report`,
// which the worker collects between jobs. This is compiled anew for each run, so it is kept plain:
// every closure and destructuring pattern shows in the throughput.
(input) => {
  const waiting = [];
  let report = [[], [], null];
  const tools = new Proxy({}, {
    get: (_, name) => name === "then" ? undefined : (args) => {
      report[0].push([name, JSON.parse(JSON.stringify(args ?? {}))]);
      return waiting[waiting.push(Promise.withResolvers()) - 1].promise;
    },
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
      for (let i = 0; i < value.length; i++) {
        const call = waiting.shift(), ok = value[i][0], text = value[i][1];
        if (ok) call.resolve(text); else call.reject(Error(text));
      }
    } else if (action === "log") {
      report[1].push(value);
    } else {
      value = report;
      report = [[], [], report[2]];
      return JSON.stringify(value);
    }
  };
}
