// What a script sees, and the functions by which the worker moves it on. The engine cannot call
// Python while a time limit is set, so a tool call is queued in a report, which the worker collects.
((kind, contract) => {
  "use strict";
  // An evaluation may declare globals with these names.
  const { BigInt, Error, JSON, Map, Number, Promise, Reflect, Set, String, TypeError } = globalThis;
  const runs = new Map();
  let run;

  const request = (name, args) => {
    run.calls.push([name, JSON.parse(JSON.stringify(args ?? {}))]);
    const answer = Promise.withResolvers();
    run.waiting.push(answer);
    return answer.promise;
  };
  const toolCalls = async (filter) => JSON.parse(await request("$toolCalls", filter));

  // The language itself asks for these names, as when it awaits or prints a value.
  const notTools = { then: undefined, toJSON: () => "[tools]", toString: () => "[tools]" };
  const tools = new Proxy(Object.create(notTools), {
    get: (target, name) => typeof name === "symbol" || name in target ? target[name] : (args) => request(name, args),
  });

  // A failed tool's text begins with "Error: " already.
  const errorText = (error) => String(error).replace(/^Error: (?=Error: )/, "");
  const json = (root) => {
    const path = [];
    return JSON.stringify(root, function (_, value) {
      if (typeof value === "bigint") return `${value}n`;
      if (typeof value !== "object" || value === null) return value;
      if (value instanceof Error) return errorText(value);
      while (path.length && path.at(-1).shown !== this) path.pop();
      if (path.some((step) => step.value === value)) return "[circular]";
      if (path.length >= 100) return "[too deep]";
      const shown = value instanceof Map ? { Map: [...value] } : value instanceof Set ? { Set: [...value] } : value;
      path.push({ value, shown });
      return shown;
    });
  };
  const show = (part) => {
    try {
      return typeof part !== "object" ? String(part) : part instanceof Error ? errorText(part) : json(part);
    } catch (fault) {
      if (fault === null || fault instanceof InternalError) throw fault; // A limit was passed.
      return "[unreadable]";
    }
  };
  const log = (...parts) => { run.lines.push(parts.map(show).join(" ")) };

  // What the engine throws when it has no memory left for an error object.
  const NULL_THROWN = ["null", ""];
  const describe = (thrown) => {
    if (thrown instanceof Error) return [show(thrown), show(thrown.stack)];
    if (typeof thrown !== "string") return [`the script threw ${show(thrown)}`, ""];
    return [thrown.trim() ? thrown : `the script threw ${json(thrown)}`, ""];
  };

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
    SANDBOX_CONTRACT: { context: kind, version: contract },
  });
  if (kind === "hook") {
    const [ok, veto, correct] = ["ok", "veto", "correct"].map((verdict) => (reason) => ({ verdict, reason }));
    Object.assign(globalThis, { ok, veto, correct, toolCalls, defineHook: (main) => main });
  }

  const valueText = {
    code: () => null,
    hook(value) {
      if (typeof value === "function" || typeof value === "symbol") throw TypeError(`a hook's result cannot be a ${typeof value}`);
      return JSON.stringify(value) ?? null;
    },
    eval: (value) => value === undefined ? null : show(value),
  }[kind];
  const fail = (own, thrown) => {
    own.result = NULL_THROWN; // This stands if describing it runs out of memory too.
    if (thrown !== null) own.result = describe(thrown);
  };
  const settle = async (own, main, declare) => {
    try {
      own.value = valueText(await main({ ...own.input, tools }, declare));
      own.result = [];
    } catch (thrown) {
      fail(own, thrown);
    }
  };

  // What the host all but always answers to these. A wrong guess only costs a replay.
  const usualAnswers = new Map(Object.entries({
    archmax_set_variables: ({ variables, lock }) => `Set ${Object.keys(variables ?? {}).join(", ")}${lock ? " (locked)" : ""}.`,
    archmax_advance: ({ to }) => typeof to === "string" && `Advanced to the state ${to}.`,
  }));
  const guess = ([name, args]) => usualAnswers.get(name)?.(args ?? {});

  const actions = {
    open(id, now, input, seed) {
      if (kind === "hook") input.toolCalls = toolCalls;
      runs.set(id, run = { now, input, seed, waiting: [], calls: [], lines: [], ahead: [], module: null, result: null, value: null });
    },
    // "<input>" is the engine's name for the module that was last evaluated.
    load(evaluate = () => import("<input>")) {
      const own = run;
      evaluate().then((module) => {
        if ("default" in module) own.module = module; else own.result = [];
      }, (thrown) => fail(own, thrown));
    },
    call(main, declare) {
      settle(run, main, declare);
    },
    answer(id, now, replies) {
      run = runs.get(id);
      run.now = now;
      for (const [ok, text] of replies) {
        const answer = run.waiting.shift();
        if (ok) answer.resolve(text); else answer.reject(Error(text));
      }
    },
    // Null means that there are jobs to run first.
    collect(mayGuess) {
      const { module, ahead } = run;
      if (module) {
        // Interpreters take unlike numbers of jobs to load a module. Waiting until none is left
        // gives its export the same place among the script's own jobs in each.
        run.module = null;
        settle(run, module.default);
        return null;
      }
      const calls = run.calls.splice(0);
      // Not a template: for long text beyond Latin-1 that makes a rope, which Python cannot take.
      const report = String(JSON.stringify([calls, run.lines.splice(0), run.result, run.value]));
      const text = mayGuess && calls.length === 1 && !run.result && guess(calls[0]);
      if (!text) return ahead.length ? [...ahead.splice(0), report].join("\t") : report;
      ahead.push(report, JSON.stringify([[true, text]]));
      run.waiting.shift().resolve(text);
      return null;
    },
    close(id) {
      runs.delete(id);
      run = undefined;
    },
  };
  return (name) => actions[name];
})
