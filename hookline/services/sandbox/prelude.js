// Evaluated in each fresh interpreter before its script. The engine cannot call Python while a time
// limit is set, so a tool call is queued here, and the worker collects the queue between jobs.
(() => {
  const { parse, stringify } = JSON;
  const waiting = [];
  let calls = [], lines = [], result;

  delete globalThis.performance;
  delete globalThis.WeakRef;
  delete globalThis.FinalizationRegistry;

  const tools = new Proxy({}, {
    get: (_, name) => typeof name !== "string" || name === "then" ? undefined : (args) =>
      new Promise((resolve, reject) => {
        calls.push([name, parse(stringify(args ?? {}))]);
        waiting.push([resolve, reject]);
      }),
  });
  const log = (...parts) => {
    lines.push(parts.map((p) => typeof p === "object" && !(p instanceof Error) ? stringify(p) : String(p)).join(" "));
  };

  return (action, text) => {
    if (action === "collect") {
      const report = stringify([calls, lines, result ?? null]);
      calls = [];
      lines = [];
      return report;
    }
    if (action === "answer") {
      for (const [ok, value] of parse(text)) waiting.shift()[ok ? 0 : 1](ok ? value : new Error(value));
    } else if (action === "enter") {
      const input = parse(text);
      Object.assign(globalThis, {
        tools,
        args: input,
        console: { log, info: log, warn: log, error: log, debug: log },
        defineCodeState: (run) => run,
        SANDBOX_CONTRACT: { context: "code", version: "3" },
      });
    } else {
      // "<input>" is the engine's name for the module that was just evaluated: the script.
      import("<input>")
        .then((script) => "default" in script && script.default({ ...args, tools }))
        .then(() => { result = [] }, (error) => { result = [String(error), String(error?.stack ?? "")] });
    }
  };
})()
