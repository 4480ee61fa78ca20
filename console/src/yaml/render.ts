/** New values as YAML that the server's parser, which knows some of 1.1 too, reads the same. */

export type Json = null | boolean | number | string | Json[] | Mapping;
export interface Mapping {
  [key: string]: Json;
}

export interface Style {
  step: number;
  /** Whether long text may take several lines. */
  hasBlocks: boolean;
  /** The lines of the folded text that is being replaced, which stay where they still fit. */
  folded?: string[];
}

const WIDTH = 100;
const UNPRINTABLE = /(?!\n)[\p{Cc}\p{Cs}\u2028\u2029\ufeff\ufffe\uffff]/u;
const NOT_TEXT = /^(null|true|false|yes|no|on|off|[\d_][\w.+:-]*)$/i;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function inline(value: Json, isInFlow: boolean): string {
  if (Array.isArray(value)) return `[${value.map((item) => inline(item, true)).join(", ")}]`;
  if (isMapping(value)) {
    return `{${Object.entries(value).map(inlinePair).join(", ")}}`;
  }
  return typeof value === "string" ? text(value, isInFlow) : JSON.stringify(value);
}

export function inlinePair([key, value]: [string, Json]): string {
  return `${text(key, true)}: ${inline(value, true)}`;
}

/** What follows the colon of a key at the column `indent`, of which `taken` columns are used. */
export function afterKey(value: Json, indent: number, taken: number, style: Style): string {
  const inner = `\n${" ".repeat(indent + style.step)}`;
  if (value === null) return "";
  if (typeof value === "string" && style.hasBlocks) {
    const [header, ...lines] =
      asBlock(value, WIDTH - taken, WIDTH - inner.length, style.folded) ?? [];
    if (header) return ` ${header}${lines.map((line) => (line ? inner + line : "\n")).join("")}`;
  }
  if (isShort(value)) return ` ${inline(value, false)}`;
  return inner + block(value, indent + style.step, style);
}

export function pair(key: string, value: Json, indent: number, style: Style): string {
  const start = `${text(key, false)}:`;
  return start + afterKey(value, indent, indent + start.length, style);
}

export function item(value: Json, indent: number, style: Style): string {
  return `- ${isShort(value) ? inline(value, false) : block(value, indent + 2, style)}`;
}

/** A collection whose first line is already indented. */
export function block(value: Json, indent: number, style: Style): string {
  const lines = Array.isArray(value)
    ? value.map((each) => item(each, indent, style))
    : Object.entries(value as Mapping).map(([key, each]) => pair(key, each, indent, style));
  return lines.join(`\n${" ".repeat(indent)}`);
}

function isShort(value: Json): boolean {
  if (isMapping(value)) return Object.values(value).every((each) => typeof each === "number");
  if (!Array.isArray(value)) return true;
  return value.every((each) => typeof each !== "object") && inline(value, false).length <= 60;
}

function text(value: string, isInFlow: boolean): string {
  const isPlain =
    /^[\p{L}\p{N}_$/(]/u.test(value) &&
    !/:\s|\s#|[\s:]$|\n/.test(value) &&
    !(isInFlow && /[,[\]{}:?]/.test(value)) &&
    !UNPRINTABLE.test(value) &&
    !NOT_TEXT.test(value);
  if (isPlain) return value;
  return JSON.stringify(value).replace(
    new RegExp(UNPRINTABLE, "gu"),
    (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** A block scalar's header and lines, if the text is better written as one. */
function asBlock(value: string, room: number, width: number, folded?: string[]): string[] | null {
  if (/^$|^\s|\n\s*\n$|[^\S\n]$|\n[^\S\n]+\n/.test(value) || UNPRINTABLE.test(value)) return null;
  const chomp = value.endsWith("\n") ? "" : "-";
  const lines = value.replace(/\n$/, "").split("\n");
  const staysFolded = folded && !/\n[^\S\n]/.test(value);
  if (!staysFolded && value.includes("\n")) return [`|${chomp}`, ...lines];
  if (!staysFolded && (value.length < room || !value.includes(" "))) return null;
  // In folded text, each line break is written as an empty line.
  const parts = lines.map((line, index) => [
    ...(index ? [""] : []),
    ...wrapped(line, width, folded),
  ]);
  return [`>${chomp}`, ...parts.flat()];
}

function wrapped(text: string, width: number, earlier: string[] = []): string[] {
  const lines: string[] = [];
  const keptAt = (rest: string) =>
    earlier.find(
      (line) =>
        rest === line || (rest.startsWith(`${line} `) && /\S/.test(rest.charAt(line.length + 1))),
    );
  let isOpen = false;
  for (let rest = text; rest; ) {
    const kept = keptAt(rest);
    const piece = kept ?? (rest.split(/(?<=\S) (?=\S)/, 1)[0] as string);
    const last = lines.at(-1) ?? "";
    if (isOpen && !kept && last.length + piece.length < width)
      lines[lines.length - 1] = `${last} ${piece}`;
    else lines.push(piece);
    isOpen = !kept;
    rest = rest.slice(piece.length + 1);
  }
  return lines;
}
