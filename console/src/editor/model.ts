/** What the editor reads from a workflow's document, however wrong that is. */

import type { Outline } from "../graph/geometry";
import { at, listAt, mappingAt, textAt } from "../yaml/paths";
import type { Json, Mapping } from "../yaml/render";

export type Kind = Outline["type"];
export type TransitionType = Outline["transitions"][number]["type"];

export const SLUG = /^[a-z0-9]+(-[a-z0-9]+)*$/;
export const SLUG_ADVICE = "Use lower-case letters and digits, joined by single hyphens.";

const KINDS: Kind[] = ["agent", "human", "code", "grader"];
const TYPES: TransitionType[] = ["none", "approve", "reject", "refine"];

export function outlineOf(workflow: Mapping): Outline[] {
  return Object.entries(mappingAt(workflow, ["states"])).map(([id, state]) => ({
    id,
    type: KINDS.find((kind) => kind === at(state, ["type"])) ?? "agent",
    title: textAt(state, ["title"]).trim() || null,
    metadata: mappingAt(state, ["metadata"]),
    triggers: Object.keys(mappingAt(state, ["triggers"])),
    tools: listAt(state, ["tools", "allow"]).map(nameOf),
    before: listAt(state, ["before"]).length,
    after: listAt(state, ["after"]).length,
    transitions: listAt(state, ["transitions"]).map((transition) => ({
      to: textAt(transition, ["to"]),
      type: TYPES.find((type) => type === at(transition, ["type"])) ?? "none",
      description: textAt(transition, ["description"]) || null,
    })),
    on_error: textAt(state, ["on_error"]) || null,
  }));
}

/** Of a grant or an input, each of which has a short form. */
export function nameOf(entry: Json): string {
  return [[], ["tool"], ["mount"], ["name"]].map((keys) => textAt(entry, keys)).find(Boolean) ?? "";
}

/** Undefined while the workflow could still have either. Only 2 has hooks, and only 3 has code. */
export function contractOf(workflow: Mapping): 2 | 3 | undefined {
  const declared = textAt(workflow, ["runtime", "version"]);
  if (declared) return declared === "3" ? 3 : 2;
  const states = outlineOf(workflow);
  if (workflow.budget || workflow.extensions || states.some((s) => s.before + s.after)) return 2;
  return states.some(({ type }) => type === "code" || type === "grader") ? 3 : undefined;
}

export function slugOf(title: string): string {
  const plain = title
    .toLowerCase()
    .replaceAll("ß", "ss")
    .normalize("NFKD")
    .replace(/[\p{M}'’]/gu, "");
  return plain
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 48)
    .replace(/^-|-$/g, "");
}

export function unused(wanted: string, isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let number = 2; isTaken(name); number++) name = `${wanted}-${number}`;
  return name;
}
