/** Edits of the graph. */

import { type Point, placeOf, positions } from "../graph/geometry";
import { at, drop, listAt, mappingAt, put, set, textAt } from "../yaml/paths";
import type { Mapping } from "../yaml/render";
import type { Change } from "./change";
import { type Kind, outlineOf, unused } from "./model";
import { removeRoutes } from "./routes";

const REFUSED: Record<Kind, string[]> = {
  agent: ["script", "approvers", "evidence"],
  human: ["script", "before", "after", "locks"],
  code: ["instructions", "model", "budget", "evidence", "approvers"],
  grader: ["script", "evidence", "approvers"],
};

function starter(to?: string): string {
  const line = to
    ? `await tools.archmax_advance({ to: "${to}", reason: "Done." });`
    : `await tools.archmax_add_message({ text: "Done." });`;
  return `export default async ({ variables, tools }) => {\n  ${line}\n};\n`;
}

/** A script that nobody has written in yet goes on leading to a new state that is renamed. */
export function renameInStarters(change: Change, from: string, to: string): void {
  for (const path of change.paths()) {
    if (path.startsWith(change.folder) && change.text(path) === starter(from))
      change.texts[path] = starter(to);
  }
}

/** Those that were laid out automatically get their place in writing, or they would jump. */
export function move(change: Change, places: Map<string, Point> = new Map()): void {
  const states = outlineOf(change.workflow);
  const now = positions(states);
  change.edit(change.file, (root) => {
    for (const state of states) {
      const place = places.get(state.id) ?? (placeOf(state) ? undefined : now.get(state.id));
      for (const [axis, value] of Object.entries(place ?? {})) {
        put(root, ["states", state.id, "metadata", "position", axis], value);
      }
    }
  });
}

export function addState(change: Change, { x, y }: Point): string {
  move(change);
  const id = unused("state", (name) => at(change.workflow, ["states", name]) !== undefined);
  change.edit(change.file, (root) =>
    put(root, ["states", id], { metadata: { position: { x, y } } }),
  );
  return id;
}

/** Returns the transition's place in its state's list. */
export function connect(change: Change, from: string, to: string): number {
  const state = outlineOf(change.workflow).find(({ id }) => id === from);
  const existing = state?.transitions.findIndex((each) => each.to === to) ?? -1;
  if (!state || existing >= 0) return existing;
  move(change);
  const isFree = (type: string) => !state.transitions.some((each) => each.type === type);
  const type = state.type === "human" && ["approve", "reject", "refine"].find(isFree);
  const keys = ["states", from, "transitions"];
  change.edit(change.file, (root) =>
    put(root, keys, [...listAt(root, keys), type ? { to, type } : { to }]),
  );
  const script = change.folder + textAt(change.workflow, ["states", from, "script"]);
  if (change.text(script) === starter()) change.texts[script] = starter(to);
  return state.transitions.length;
}

export function removeTransition(change: Change, from: string, index: number): void {
  move(change);
  change.edit(change.file, (root) => drop(root, ["states", from, "transitions", index], 2));
}

export function removeState(change: Change, id: string): void {
  move(change);
  const states = outlineOf(change.workflow);
  removeRoutes(change, states.find((state) => state.id === id)?.triggers ?? []);
  change.edit(change.file, (root) => {
    for (const state of states) {
      const keys = ["states", state.id, "transitions"];
      if (state.transitions.some(({ to }) => to === id)) {
        set(
          root,
          keys,
          listAt(root, keys).filter((each) => textAt(each, ["to"]) !== id),
        );
      }
      if (state.on_error === id) drop(root, ["states", state.id, "on_error"]);
    }
    drop(root, ["states", id]);
  });
  change.follow(change.config, (root) => {
    drop(root, ["approvals", `${change.slug}/${id}`], 0);
    for (const other of states) {
      const keys = ["approvals", `${change.slug}/${other.id}`, "expire", "to"];
      if (textAt(root, keys) === id) drop(root, keys);
    }
  });
}

export function setKind(change: Change, id: string, kind: Kind): void {
  const state = mappingAt(change.workflow, ["states", id]);
  const refused = REFUSED[kind].filter((key) => key in state);
  const added: Mapping = kind === "agent" ? {} : { type: kind };
  const first = textAt(state, ["transitions", 0, "to"]) || undefined;
  const own = change.folder + textAt(state, ["script"]);
  if (refused.includes("script") && change.text(own) === starter(first)) change.texts[own] = null;
  if (kind === "code" && !state.script)
    added.script = addScript(change, `scripts/${id}`, starter(first));
  change.edit(change.file, (root) => {
    for (const key of kind === "agent" ? [...refused, "type"] : refused)
      drop(root, ["states", id, key]);
    for (const [key, value] of Object.entries(added)) put(root, ["states", id, key], value);
  });
  const approval = ["approvals", `${change.slug}/${id}`];
  if (kind !== "human" && at(change.read(change.config), approval) !== undefined) {
    change.edit(change.config, (root) => drop(root, approval, 0));
    refused.push(`its approvals in ${change.config}`);
  }
  if (refused.length)
    change.notes.push(`Removed what ${kind} states cannot have: ${refused.join(", ")}.`);
}

/** Returns its path within the workflow's folder. */
export function addScript(change: Change, stem: string, source: string): string {
  const path = `${unused(stem, (name) => change.text(`${change.folder}${name}.js`) !== null)}.js`;
  change.texts[change.folder + path] = source;
  return path;
}
