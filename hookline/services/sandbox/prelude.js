// What a script sees, and the functions by which the worker moves it on. The engine cannot call
// Python while a time limit is set, so a tool call is queued in a report, which the worker collects.
(() => {
  "use strict";
  const runs = new Map();
  let run;

  const tools = new Proxy({}, {
    get: (_, name) => name === "then" ? undefined : (args) => {
      run.calls.push([name, JSON.parse(JSON.stringify(args ?? {}))]);
      const answer = Promise.withResolvers();
      run.waiting.push(answer);
      return answer.promise;
    },
  });

  const show = (part) => typeof part === "object" && !(part instanceof Error) ? JSON.stringify(part) : String(part);
  const log = (...parts) => { run.lines.push(parts.map(show).join(" ")) };

  // Time and chance come from the run's record, so that a replay meets the same.
  const RecordedDate = new Proxy(Date, {
    construct: (target, given, as) => Reflect.construct(target, given.length ? given : [run.now], as),
    apply: (target) => String(new target(run.now)),
  });
  Date.now = () => run.now;
  Date.prototype.constructor = RecordedDate;
  Math.random = () => {
    run.seed = BigInt.asUintN(64, BigInt(run.seed) * 6364136223846793005n + 1442695040888963407n);
    return Number(run.seed >> 11n) / 2 ** 53;
  };

  for (const name of ["performance", "WeakRef", "FinalizationRegistry"]) delete globalThis[name];
  Object.defineProperty(globalThis, "args", { get: () => run.input, configurable: true });
  Object.assign(globalThis, {
    tools,
    console: { log, info: log, warn: log, error: log, debug: log },
    Date: RecordedDate,
    defineCodeState: (main) => main,
    SANDBOX_CONTRACT: { context: "code", version: "3" },
  });

  const actions = {
    open(id, now, input, seed) {
      runs.set(id, run = { now, input, seed, waiting: [], calls: [], lines: [], result: null });
    },
    // "<input>" is the engine's name for the module that was last evaluated.
    call(load = () => import("<input>")) {
      const own = run;
      load()
        .then((script) => "default" in script && (0, script.default)({ ...own.input, tools }))
        .then(() => own.result = [], (error) => own.result = [`${error}`, `${error?.stack ?? ""}`]);
    },
    answer(id, now, replies) {
      run = runs.get(id);
      run.now = now;
      for (const [ok, text] of replies) {
        const answer = run.waiting.shift();
        if (ok) answer.resolve(text); else answer.reject(Error(text));
      }
    },
    collect: () => JSON.stringify([run.calls.splice(0), run.lines.splice(0), run.result]),
    close(id) {
      runs.delete(id);
      run = undefined;
    },
  };
  return (name) => actions[name];
})()
