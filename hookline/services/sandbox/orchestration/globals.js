// What a script workflow sees. All that it asks for is queued as a cue, and answered later by id.
((limits) => {
  "use strict";
  const { Array, Error, InternalError, JSON, Map, Object, Promise, RangeError, Reflect, Set, String, TypeError } = globalThis;
  const { calls: MAX_CALLS, items: MAX_ITEMS, lines: MAX_LINES, prompt: MAX_PROMPT, profiles: PROFILES } = JSON.parse(limits);
  const OPTIONS = ["label", "phase", "schema", "isolation", "profile", "agentType"];

  const cues = [], waiting = new Map(), children = new Map(), said = new Set();
  let hasEnded = false, total = null, spent = 0, current = null, calls = 0, lines = 0;

  const count = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");
  const cut = (text, length) => text.length > length ? `${text.slice(0, length - 1)}…` : text;
  const show = (value) => {
    if (typeof value === "string" || value instanceof Error) return String(value);
    try { return JSON.stringify(value) ?? String(value) } catch { return String(value) }
  };
  const cue = (fields) => { if (!hasEnded) cues.push(JSON.stringify(fields)) };
  const ask = (fields) => {
    cue(fields);
    // Made now, while the stack still has the line of the call.
    const refusal = Error();
    return new Promise((resolve, reject) => waiting.set(fields.id, { resolve, reject, refusal }));
  };
  const end = (fields) => { cue(fields); hasEnded = true };
  const fail = (thrown) => {
    const isError = thrown instanceof Error;
    const message = isError || (typeof thrown === "string" && thrown) || thrown === null ? String(thrown) : `the script threw ${show(thrown)}`;
    end({ cue: "throw", message: cut(message, 4000), stack: isError ? cut(String(thrown.stack), 4000) : "" });
  };

  const narrate = (fields) => {
    if (++lines <= MAX_LINES) cue(fields);
    else if (lines === MAX_LINES + 1) cue({ cue: "log", text: `A run keeps ${count(MAX_LINES)} lines. The rest is left out.` });
  };
  const log = (...parts) => narrate({ cue: "log", text: cut(parts.map(show).join(" "), 2000) });
  const logOnce = (text) => { if (!said.has(text)) { said.add(text); log(text) } };
  const phase = (title) => narrate({ cue: "phase", title: current = cut(show(title), 200) });

  const agent = async (prompt, options) => {
    if (typeof prompt !== "string" || !prompt.trim()) throw TypeError("agent() takes a prompt, which is text that is not blank");
    if (prompt.length > MAX_PROMPT) throw RangeError(`a prompt has at most ${count(MAX_PROMPT)} characters`);
    if (typeof (options ??= {}) !== "object") throw TypeError("the options of agent() must be an object");
    const [label, group, schema, isolation, profile, type] = OPTIONS.map((name) => options[name] ?? null);
    if (schema !== null && (typeof schema !== "object" || Array.isArray(schema))) throw TypeError("`schema` must be a JSON Schema object");
    if (isolation !== null && isolation !== "worktree") throw TypeError("`isolation` can only be 'worktree'");
    if (profile !== null && !PROFILES.includes(profile)) throw TypeError(`there is no profile ${show(profile)}. Use one of: ${PROFILES.join(", ")}`);
    for (const name of Object.keys(options)) {
      if (!OPTIONS.includes(name) && options[name] !== undefined) logOnce(`Warning: the option \`${name}\` of agent() is passed over.`);
    }
    const call = {
      cue: "agent", prompt, schema: JSON.parse(JSON.stringify(schema)), isolation, profile,
      label: label === null ? cut(prompt.trim().replace(/\s+/g, " "), 56) : cut(show(label), 200),
      phase: group === null ? current : cut(show(group), 200),
      type: type === null ? null : cut(show(type), 200),
    };
    // Past the cap on agents a call throws, and a loop that catches that would never end.
    if (++calls > MAX_CALLS) fail(`a run calls agent() at most ${count(MAX_CALLS)} times, with the calls that are replayed or refused`);
    return ask({ ...call, id: `a${calls}` });
  };

  const listOf = (name, list, what) => {
    if (!Array.isArray(list)) throw TypeError(`${name}() takes an array of ${what}`);
    if (list.length > MAX_ITEMS) throw RangeError(`${name}() takes at most ${count(MAX_ITEMS)} items, but was given ${count(list.length)}`);
    return Array.from(list);
  };
  const orNull = async (name, work) => {
    try {
      return await work();
    } catch (thrown) {
      if (thrown instanceof InternalError && /memory/.test(thrown.message)) fail(thrown);
      logOnce(`An item of ${name}() became null: ${show(thrown)}`);
      return null;
    }
  };
  const parallel = async (thunks) => {
    const all = listOf("parallel", thunks, "functions");
    if (!all.every((thunk) => typeof thunk === "function")) throw TypeError("parallel() takes functions, such as () => agent(…), and not promises or values");
    return Promise.all(all.map((thunk) => orNull("parallel", thunk)));
  };
  const pipeline = async (items, ...stages) => {
    const all = listOf("pipeline", items, "items");
    if (!stages.every((stage) => typeof stage === "function")) throw TypeError("each stage of pipeline() must be a function");
    return Promise.all(all.map((item, index) => orNull("pipeline", async () => {
      let value = item;
      for (const stage of stages) value = await stage(value, item, index);
      return value;
    })));
  };

  const nested = async () => { throw Error("a child script cannot call workflow(): scripts nest one level deep") };
  const workflow = async (ref, args) => {
    const isPath = typeof ref !== "string", target = isPath ? ref?.scriptPath : ref;
    if (typeof target !== "string" || !target.trim() || target.length > 1000) throw TypeError("workflow() takes a name, or { scriptPath }");
    const key = `${isPath} ${target}`;
    if (!children.has(key)) {
      if (children.size >= 100) throw RangeError("a run has at most 100 different child scripts");
      children.set(key, ask({ cue: "workflow", id: `w${children.size + 1}`, ref: target, is_path: isPath }));
    }
    return (0, (await children.get(key))(args, nested))();
  };

  const banned = (what) => {
    throw Error(`${what} is not allowed: a script must do the same when it is replayed. Pass times and random values in args`);
  };
  const FixedDate = new Proxy(Date, {
    construct: (target, given, as) => given.length ? Reflect.construct(target, given, as) : banned("new Date() with no argument"),
    apply: () => banned("Date()"),
  });
  Date.now = () => banned("Date.now()");
  Date.prototype.constructor = FixedDate;
  Math.random = () => banned("Math.random()");
  for (const name of ["performance", "WeakRef", "FinalizationRegistry"]) delete globalThis[name];

  Object.assign(globalThis, {
    agent, parallel, pipeline, phase, log,
    Date: FixedDate,
    console: { log, info: log, warn: log, error: log, debug: log },
    budget: Object.freeze({
      get total() { return total },
      spent: () => spent,
      remaining: () => total === null ? Infinity : Math.max(total - spent, 0),
    }),
  });

  const moves = {
    async start({ args, budget }, make) {
      total = budget;
      try {
        const value = await (0, make(args === null ? undefined : JSON.parse(args), workflow))();
        try { end({ cue: "return", value }) } catch (error) { fail(`the script's result is not JSON: ${show(error)}`) }
      } catch (thrown) {
        fail(thrown);
      }
    },
    answer({ id, value, error, tokens = 0 }, make) {
      const { resolve, reject, refusal } = waiting.get(id);
      waiting.delete(id);
      spent += tokens;
      if (error === undefined) resolve(make ?? value); else reject(Object.defineProperty(refusal, "message", { value: error, writable: true, configurable: true }));
    },
  };
  const actions = {
    move: (move, make) => { moves[move.move](move, make) },
    // Not a template: for long text beyond Latin-1 that makes a rope, which Python cannot take.
    collect: () => String(cues.splice(0).join(",")),
    hasEnded: () => hasEnded,
  };
  return (name) => actions[name];
})
