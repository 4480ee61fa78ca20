(host) => {
  const show = (part) => typeof part === "object" && !(part instanceof Error) ? JSON.stringify(part) : String(part);
  const log = (...parts) => host("log", parts.map(show).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };
}
