/** Renaming a state, in every file that refers to it. */

import { parser } from "@lezer/javascript";
import { at, type Keys, listAt, mappingAt, put, textAt } from "../yaml/paths";
import type { Mapping } from "../yaml/render";
import { renameKey } from "../yaml/rewrite";
import type { Change } from "./change";
import { outlineOf } from "./model";
import { renameInStarters } from "./states";

type SyntaxNode = ReturnType<typeof parser.parse>["topNode"];

const IN_STEPS = [
  ["reachedState"],
  ["decide", "to"],
  ["trail", "to"],
  ["parked", "state"],
  ["variables", "expect", "last_decision", "choice"],
  ...["calledTool", "notCalledTool", "blockedTool", "ranTool"].map((each) => [each, "input", "to"]),
];
const NAMES_A_STATE = /^((args|input|context|ctx)\.)?(state|from|to)$|(^|\.)choice$/;

function replacer(from: string, to: string) {
  return (root: Mapping, keys: Keys) => {
    if (textAt(root, keys) === from) put(root, keys, to);
  };
}

/** For a new state, to which nothing outside the graph refers, whatever its name looks like. */
export function renameInGraph(change: Change, from: string, to: string): void {
  const replacing = replacer(from, to);
  change.texts[change.file] = renameKey(change.text(change.file) ?? "", ["states"], from, to);
  change.edit(change.file, (root) => {
    for (const { id, transitions } of outlineOf(root)) {
      replacing(root, ["states", id, "on_error"]);
      for (const index of transitions.keys())
        replacing(root, ["states", id, "transitions", index, "to"]);
    }
  });
  renameInStarters(change, from, to);
}

export function renameState(change: Change, from: string, to: string): void {
  renameInGraph(change, from, to);
  const replacing = replacer(from, to);
  const { config, slug } = change;
  if (at(change.read(config), ["approvals", `${slug}/${from}`]) !== undefined) {
    const text = change.text(config) ?? "";
    change.texts[config] = renameKey(text, ["approvals"], `${slug}/${from}`, `${slug}/${to}`);
  }
  change.follow(config, (root) => {
    for (const key of Object.keys(mappingAt(root, ["approvals"]))) {
      if (key.startsWith(`${slug}/`)) replacing(root, ["approvals", key, "expire", "to"]);
    }
  });

  for (const path of change.paths().filter((each) => each.startsWith(change.folder))) {
    if (/\.test\.ya?ml$/.test(path)) {
      change.follow(path, (root) => {
        for (const index of listAt(root, ["steps"]).keys()) {
          for (const keys of IN_STEPS) replacing(root, ["steps", index, ...keys]);
        }
      });
    } else if (/\.m?js$/.test(path)) {
      const { text, isSure } = renameInScript(change.text(path) ?? "", from, to);
      const name = path.slice(change.folder.length);
      if (text !== change.text(path)) {
        change.texts[path] = text;
        change.notes.push(`Renamed it in ${name} too.`);
      }
      if (!isSure) change.notes.push(`Look at ${name}: "${from}" is still there as text.`);
    }
  }
}

function renameInScript(source: string, from: string, to: string) {
  const found: SyntaxNode[] = [];
  parser.parse(source).iterate({
    enter({ name, node }) {
      const isText = name === "String" || name === "TemplateString";
      if (isText && source.slice(node.from + 1, node.to - 1) === from) found.push(node);
    },
  });
  const states = found.filter((node) =>
    isState(node, (n) => (n ? source.slice(n.from, n.to) : "")),
  );
  const text = states.reduceRight(
    (text, node) => text.slice(0, node.from + 1) + to + text.slice(node.to - 1),
    source,
  );
  return { text, isSure: states.length === found.length };
}

/** Whether a value becomes, or is compared with, something that names a state. */
function isState(node: SyntaxNode, textOf: (node?: SyntaxNode | null) => string): boolean {
  const { parent } = node;
  const names = (other?: SyntaxNode | null) =>
    NAMES_A_STATE.test(textOf(other).replace(/["']/g, ""));
  switch (parent?.name) {
    case "ParenthesizedExpression":
    case "ConditionalExpression":
      return isState(parent, textOf);
    case "BinaryExpression":
      if (parent.getChild("LogicOp")) return isState(parent, textOf);
      return (
        Boolean(parent.getChild("CompareOp")) && [parent.firstChild, parent.lastChild].some(names)
      );
    case "Property": {
      const callee = parent.parent?.parent?.prevSibling;
      return (
        node.from > parent.from && names(parent.firstChild) && /advance$/i.test(textOf(callee))
      );
    }
    case "VariableDeclaration":
    case "AssignmentExpression":
      return names(node.prevSibling?.prevSibling);
    case "CaseLabel":
      return names(parent.parent?.prevSibling?.firstChild?.nextSibling);
    default:
      return false;
  }
}
