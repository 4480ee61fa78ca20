/** New values as YAML that the server's parser, which knows some of 1.1 too, reads the same. */

export type Json = null | boolean | number | string | Json[] | Mapping;
export interface Mapping {
  [key: string]: Json;
}

export interface Style {
  step: number;
  /** Whether long text may take several lines. */
  hasBlocks: boolean;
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
    const [header, ...lines] = asBlock(value, WIDTH - taken, WIDTH - inner.length) ?? [];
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
function asBlock(value: string, room: number, width: number): string[] | null {
  if (/^\s|\n\s*\n$|[^\S\n]$|\n[^\S\n]+\n/.test(value) || UNPRINTABLE.test(value)) return null;
  if (value.endsWith("\n")) return ["|", ...value.slice(0, -1).split("\n")];
  if (value.includes("\n")) return ["|-", ...value.split("\n")];
  if (value.length < room || !value.includes(" ")) return null;
  const lines: string[] = [];
  for (const word of value.split(/(?<=\S) (?=\S)/)) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < width) {
      lines[lines.length - 1] = `${last} ${word}`;
    } else {
      lines.push(word);
    }
  }
  return [">-", ...lines];
}
