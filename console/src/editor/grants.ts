/** The allow and forbid lists, of a state or of the whole workflow. */

import type { Schemas } from "../api/client";
import { SUB_WORKFLOW } from "../graph/StateCard";
import { at, type Keys, listAt, textAt } from "../yaml/paths";
import type { Json, Mapping } from "../yaml/render";
import type { Editor } from "./context";
import { nameOf } from "./model";
import type { Collection } from "./Picker";

export type Resource = "tools" | "workflows" | "skills" | "mounts";
export type Side = "allow" | "forbid";

export function listKeys(resource: Resource, side: Side, state?: string): Keys {
  const key = resource === "workflows" ? "tools" : resource;
  return state === undefined ? [key, `${side}_always`] : ["states", state, key, side];
}

/** Sub-workflows are written among the tools. */
export function belongs(entry: Json, resource: Resource): boolean {
  return nameOf(entry).startsWith(SUB_WORKFLOW) === (resource === "workflows");
}

export function idOf(entry: Json): string {
  const connection = textAt(entry, ["connection"]);
  return connection ? `${nameOf(entry)} via ${connection}` : nameOf(entry);
}

export function entryFor(id: string): Json {
  const [tool = "", connection] = id.split(" via ");
  return connection ? { tool, connection } : tool;
}

export function isGuarded(entry: Json): boolean {
  return Boolean(at(entry, ["args"]) ?? at(entry, ["paths"]));
}

/** The list that takes a grant away altogether, if one does. */
export function deniedBy(workflow: Mapping, entry: Json, resource: Resource, state?: string) {
  const names = resource === "skills" || resource === "mounts" ? [] : ["*"];
  const denies = (denial: Json) =>
    !isGuarded(denial) && [...names, nameOf(entry), idOf(entry)].includes(idOf(denial));
  const lists = [undefined, state].map((each) => listKeys(resource, "forbid", each));
  return lists.find((keys) => listAt(workflow, keys).some(denies))?.join(".");
}

export function isUnresolved(editor: Editor, entry: Json, keys: Keys): boolean {
  const name = nameOf(entry);
  if (editor.faults(keys).some((fault) => fault.blocks)) return true;
  if (name.startsWith(SUB_WORKFLOW)) {
    return !editor.draft.inventory.workflows.some((each) => SUB_WORKFLOW + each.name === name);
  }
  const isListed = editor.tools?.items.some((tool) => tool.name === name) ?? true;
  return keys.includes("tools") && !isListed && name !== "*" && name === idOf(entry);
}

export function defaultTools({ tools }: Editor): string[] {
  return tools?.items.filter((tool) => tool.source === "default").map((tool) => tool.name) ?? [];
}

export function collectionsOf(editor: Editor, resource: Resource, side: Side): Collection[] {
  const { workflows, skills, mounts } = editor.draft.inventory;
  const only = (name: string, items: Collection["items"], ifNone: string) => [
    { name, items, note: items.length ? undefined : ifNone },
  ];
  if (resource === "workflows") {
    const others = workflows.filter(({ name }) => name !== editor.slug);
    const items = others.map(({ name, title }) => ({
      id: SUB_WORKFLOW + name,
      name,
      description: title,
    }));
    return only("Workflows", items, "The environment has no other workflow.");
  }
  if (resource === "skills") {
    const items = skills.map((skill) => ({ ...skill, id: skill.name }));
    return only("Skills", items, "There is none yet. Add skills/<name>/SKILL.md under Files.");
  }
  if (resource === "mounts") {
    const items = mounts.map(({ name, writable }) => ({
      id: name,
      name,
      tag: writable ? "writable" : "read-only",
    }));
    return only("Mounts", items, "There is none yet. Add one under `mounts` in hookline.yaml.");
  }
  const collections = toolCollections(editor.tools);
  const every = { id: "*", name: "*", description: "Every tool" };
  return side === "forbid" ? [...collections, { name: "All", items: [every] }] : collections;
}

function toolCollections(tools?: Schemas["ToolPage"]): Collection[] {
  const groups = new Map<string, Collection>();
  const group = (name: string) =>
    groups.get(name) ?? (groups.set(name, { name, items: [] }).get(name) as Collection);
  const own = {
    default: "Files and scripts",
    built_in: "Hookline",
    http: "Hookline",
    plugin: "Plugins",
  };
  for (const { name, description, source, connection, connections, read_only } of tools?.items ??
    []) {
    const home = connection ?? own[source as keyof typeof own];
    const tag = connection && !read_only ? "writes" : undefined;
    if (home) group(home).items.push({ id: name, name, description, tag });
    for (const each of connections)
      group(each).items.push({ id: `${name} via ${each}`, name, description });
  }
  for (const { connection, reason } of tools?.unlisted ?? []) {
    group(connection).note = `Its tools could not be listed: ${reason}`;
  }
  return [...groups.values()];
}
