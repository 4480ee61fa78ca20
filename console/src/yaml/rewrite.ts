/** Changes a YAML file's value, and of its text only the lines that hold what changed. */

import { diffArrays } from "diff";
import {
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  type Pair,
  parseDocument,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import * as render from "./render";
import { isMapping, type Json, type Mapping, type Style } from "./render";

export class CannotRewrite extends Error {
  constructor() {
    super("this value is shared through a YAML anchor, or is written unusually. Edit its source.");
  }
}

/** Where a new key goes among those that are there. Any other goes last. */
const ORDER = `name tool mount to when workflow trigger type title description runtime disabled
  script approvers instructions evidence triggers requires returns allow_always forbid_always allow
  forbid tools skills mounts before after transitions on_error states metadata`.split(/\s+/);

interface Parsed {
  document: Document;
  value: Mapping | null;
}

const KEPT = 100;
const recent = new Map<string, Parsed>();

function parsed(text: string): Parsed {
  const found = recent.get(text) ?? parse(text);
  recent.delete(text);
  recent.set(text, found);
  if (recent.size > KEPT) recent.delete(recent.keys().next().value as string);
  return found;
}

function parse(text: string): Parsed {
  const document = parseDocument(text, {
    merge: true,
    keepSourceTokens: true,
    stringKeys: true,
    uniqueKeys: false,
  });
  let value: unknown;
  try {
    // Through JSON, so that no two places share an object.
    value = document.errors.length ? [] : JSON.parse(JSON.stringify(document.toJS() ?? {}));
  } catch {
    value = null; // An alias that leads nowhere, or to itself.
  }
  return { document, value: isMapping(value) ? value : null };
}

/** Null unless the text is a mapping. */
export function read(text: string): Mapping | null {
  return parsed(text).value;
}

export function rewrite(text: string, change: (value: Mapping) => void): string {
  const { document, value } = parsed(text);
  if (!value) throw new CannotRewrite();
  const wanted = structuredClone(value);
  change(wanted);
  if (isSame(value, wanted)) return text;
  const step = /^[^\s#].*:\n( +)\w/m.exec(text)?.[1]?.length ?? 2;
  // A block of text would swallow an indented comment below it.
  for (const hasBlocks of [true, false]) {
    const result = new Patcher(text, { step, hasBlocks }).root(document.contents, value, wanted);
    if (isSame(read(result), wanted)) return result;
  }
  throw new CannotRewrite();
}

/** The key stays where it is, with all that is written under it. */
export function renameKey(text: string, path: string[], from: string, to: string): string {
  const map = parsed(text).document.getIn(path, true);
  const key = isMap(map) && map.items.find((pair) => nameOf(pair) === from)?.key;
  if (!isNode(key)) throw new CannotRewrite();
  return text.slice(0, startOf(key)) + render.inline(to, true) + text.slice(key.range?.[1]);
}

export function isSame(one: unknown, other: unknown): boolean {
  if (Array.isArray(one) && Array.isArray(other)) {
    return one.length === other.length && one.every((each, index) => isSame(each, other[index]));
  }
  if (!isMapping(one) || !isMapping(other)) return one === other;
  const keys = Object.keys(one);
  return (
    keys.length === Object.keys(other).length &&
    keys.every((key) => Object.hasOwn(other, key) && isSame(one[key], other[key]))
  );
}

type Collection = YAMLMap<Node, Node | null> | YAMLSeq<Node>;
type Span = [start: number, end: number];

/** An entry of a collection as it is to be. With no text it goes; with no index it is new. */
interface Entry {
  index?: number;
  text?: string;
  /** Of one that goes. */
  comment?: string;
}

class Patcher {
  constructor(
    private readonly source: string,
    private readonly style: Style,
  ) {}

  root(node: unknown, old: Mapping, wanted: Mapping): string {
    const { source } = this;
    if (!isMap(node)) {
      const before = source.trim() ? `${source.trimEnd()}\n` : "";
      return `${before}${render.block(wanted, 0, this.style)}\n`;
    }
    const collection = node as Collection;
    const text = this.inPlace(collection, old, wanted) ?? render.block(wanted, 0, this.style);
    return source.slice(0, startOf(node)) + text + source.slice(this.endOf(node));
  }

  /** The node's new text, if it is a collection that keeps its shape. */
  private inPlace(node: unknown, old: unknown, wanted: Json): string | undefined {
    if (!(isMap(node) || isSeq(node)) || node.items.length === 0) return undefined;
    if (node.flow && !/[[{]/.test(this.source.charAt(startOf(node)))) return undefined;
    const collection = node as Collection;
    let entries: Entry[];
    if (isMap(collection) && isMapping(old) && isMapping(wanted)) {
      entries = this.pairs(collection, old, wanted);
    } else if (isSeq(collection) && Array.isArray(old) && Array.isArray(wanted)) {
      entries = this.items(collection, old, wanted);
    } else {
      return undefined;
    }
    if (entries.every((entry) => entry.text === undefined)) return undefined;
    return node.flow ? this.joinFlow(collection, entries) : this.joinBlock(collection, entries);
  }

  private pairs(map: YAMLMap<Node, Node | null>, old: Mapping, wanted: Mapping): Entry[] {
    const [names, spans, indent] = [map.items.map(nameOf), this.spans(map), this.column(map)];
    const entries: (Entry & { name: string })[] = map.items.map((pair, index) => {
      const [name, span] = [names[index] as string, spans[index] as Span];
      if (name === "<<") return { name, index, text: this.source.slice(...span) };
      if (!Object.hasOwn(wanted, name)) {
        const comment = isScalar(pair.value) ? this.commented("", pair, span).trim() : "";
        return { name, index, comment };
      }
      const value = wanted[name] as Json;
      const text = this.entry(span, pair.value, old[name], value, () => {
        const key = this.source.slice(span[0], pair.key.range?.[1]);
        if (map.flow) return `${key}: ${render.inline(value, true)}`;
        const rest = render.afterKey(
          value,
          indent,
          indent + key.length + 1,
          this.styleOf(pair.value, indent),
        );
        return this.commented(`${key}:${rest}`, pair, span);
      });
      return { name, index, text };
    });
    for (const [name, value] of Object.entries(wanted)) {
      if (names.includes(name) || (Object.hasOwn(old, name) && isSame(old[name], value))) continue;
      const rank = ORDER.indexOf(name);
      const later = rank < 0 ? -1 : entries.findIndex((each) => ORDER.indexOf(each.name) > rank);
      const text = map.flow
        ? render.inlinePair([name, value])
        : render.pair(name, value, indent, this.style);
      entries.splice(later < 0 ? entries.length : later, 0, { name, text });
    }
    return entries;
  }

  private items(list: YAMLSeq<Node>, old: Json[], wanted: Json[]): Entry[] {
    const [spans, indent] = [this.spans(list), this.column(list)];
    const fresh = (value: Json) =>
      list.flow ? render.inline(value, true) : render.item(value, indent, this.style);
    const kept = (index: number, value: Json): Entry => {
      const [span, node] = [spans[index] as Span, list.items[index]];
      const anew = () => (list.flow ? fresh(value) : this.commented(fresh(value), node, span));
      return { index, text: this.entry(span, node, old[index], value, anew) };
    };
    const entries: Entry[] = [];
    let next = 0;
    let gone: number[] = [];
    for (const part of [...diffArrays(old, wanted, { comparator: isSame }), undefined]) {
      if (part?.removed) {
        gone.push(...part.value.map(() => next++));
      } else if (part?.added) {
        // What takes the place of a removed item is an edit of it.
        for (const value of part.value) {
          const index = gone.shift();
          entries.push(index === undefined ? { text: fresh(value) } : kept(index, value));
        }
      } else {
        entries.push(...gone.map((index) => ({ index })));
        entries.push(...(part?.value.map((value) => kept(next++, value)) ?? []));
        gone = [];
      }
    }
    return entries;
  }

  private entry(span: Span, node: unknown, old: unknown, wanted: Json, anew: () => string): string {
    const { source } = this;
    if (isSame(old, wanted)) return source.slice(...span);
    const text = this.inPlace(node, old, wanted);
    if (text === undefined || !isNode(node)) return anew();
    return source.slice(span[0], startOf(node)) + text + source.slice(this.endOf(node), span[1]);
  }

  /** Text that was a block keeps its indentation, and if it was folded its line breaks. */
  private styleOf(old: Node | null, indent: number): Style {
    if (!isScalar(old) || !isBlock(old)) return this.style;
    const lines = this.source.slice(startOf(old), this.endOf(old)).split("\n").slice(1);
    const written = lines.filter((line) => line.trim());
    const step = (written[0]?.search(/\S/) ?? indent + this.style.step) - indent;
    const folded = old.type === "BLOCK_FOLDED" ? written.map((line) => line.trim()) : undefined;
    return { ...this.style, step, folded };
  }

  /** Puts the comment that an entry's first or last line had on the first line of `text`. */
  private commented(text: string, old: Pair<Node, Node | null> | Node | undefined, span: Span) {
    const [key, value] = isNode(old) ? [undefined, old] : [old?.key, old?.value];
    const from =
      isBlock(value) || !hasText(value) ? (key?.range?.[1] ?? span[1]) : this.endOf(value);
    const comment = /[ \t]+#.*/.exec(this.source.slice(from, this.lineEnd(from)))?.[0] ?? "";
    return text.replace(/$/m, () => comment);
  }

  private joinBlock(node: Collection, entries: Entry[]): string {
    const leads = this.leads(node);
    const newline = `\n${" ".repeat(this.column(node))}`;
    const isSpaced = leads.length > 1 && leads.slice(1).every((lead) => /^\n\s*\n/.test(lead));
    const pieces = entries.map(({ index, text, comment = "" }) => {
      const lead = (index && leads[index]) || (isSpaced ? `\n${newline}` : newline);
      // The comments above an entry, and beside a single value, outlive it.
      return text === undefined ? (lead + comment).trimEnd() : lead + text;
    });
    return pieces.join("").trimStart();
  }

  private joinFlow(node: Collection, entries: Entry[]): string {
    const [spans, leads] = [this.spans(node), this.leads(node)];
    const pieces = entries
      .filter(({ text }) => text !== undefined)
      .map(({ index, text }, place) => (place ? (index && leads[index]) || ", " : "") + text);
    const opening = this.source.slice(startOf(node), spans[0]?.[0]);
    return opening + pieces.join("") + this.source.slice(spans.at(-1)?.[1], this.endOf(node));
  }

  /** What stands between each entry and the one before it. */
  private leads(node: Collection): string[] {
    const spans = this.spans(node);
    return spans.map(([start], index) => this.source.slice(spans[index - 1]?.[1] ?? start, start));
  }

  /** Of each entry. In a block it runs from the key or the dash to the end of its last line. */
  private spans(node: Collection): Span[] {
    const token = node.srcToken;
    const dashes = (token?.type === "block-seq" ? token.items : [])
      .flatMap((item) => item.start)
      .filter((part) => part.type === "seq-item-ind");
    return node.items.map((item, index) => {
      const [first, value] = isNode(item) ? [item, item] : [item.key, item.value];
      const start = dashes[index]?.offset ?? startOf(first);
      const afterKey = isNode(item) ? start : (first.range?.[1] as number);
      const colon = /^ *:/.exec(this.source.slice(afterKey, this.lineEnd(afterKey)))?.[0] ?? "";
      const end = hasText(value) ? this.endOf(value) : afterKey + colon.length;
      return [start, node.flow ? end : this.lineEnd(end)];
    });
  }

  private endOf(node: Node): number {
    const end = node.range?.[1] as number;
    if (!isBlock(node)) return end;
    if (isScalar(node)) return this.lineEnd(this.source.slice(0, end).trimEnd().length);
    return this.spans(node as Collection).at(-1)?.[1] ?? end;
  }

  private lineEnd(offset: number): number {
    const found = this.source.indexOf("\n", offset);
    return found < 0 ? this.source.length : found;
  }

  private column(node: Node): number {
    return startOf(node) - this.source.lastIndexOf("\n", startOf(node) - 1) - 1;
  }
}

function nameOf(pair: Pair): string {
  return isScalar(pair.key) ? String(pair.key.source ?? pair.key.value) : "";
}

function startOf(node: Node): number {
  return node.range?.[0] as number;
}

function hasText(node: Node | null | undefined): node is Node {
  return isNode(node) && node.range?.[0] !== node.range?.[1];
}

function isBlock(node: unknown): boolean {
  if (isScalar(node)) return node.type === "BLOCK_FOLDED" || node.type === "BLOCK_LITERAL";
  return (isMap(node) || isSeq(node)) && !node.flow;
}
