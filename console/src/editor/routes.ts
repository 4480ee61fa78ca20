/** A workflow's triggers, and the deployments' routes that fire them. */

import { at, drop, type Keys, listAt, mappingAt, put, set, textAt } from "../yaml/paths";
import type { Json, Mapping } from "../yaml/render";
import type { Change } from "./change";
import { nameOf, slugOf, unused } from "./model";

export interface Route {
  file: string;
  deployment: string;
  keys: Keys;
  trigger: string;
}

/** What the picker offers. */
export type Origin =
  | { kind: "manual" }
  | { kind: "schedule" }
  | { kind: "event"; file: string; event?: string }
  | { kind: "webhook"; sender: string };

export function deploymentOf(file: string): string {
  return file.replace(/^deployments\/|\.ya?ml$/g, "");
}

/** Those that lead to the workflow. */
export function routesOf(change: Change): Route[] {
  return change.deployments.flatMap((file) =>
    listAt(change.read(file), ["routes"]).flatMap((route, index) =>
      textAt(route, ["workflow"]) === change.slug
        ? {
            file,
            deployment: deploymentOf(file),
            keys: ["routes", index],
            trigger: textAt(route, ["trigger"]) || "manual",
          }
        : [],
    ),
  );
}

export function addTrigger(change: Change, state: string, origin: Origin): void {
  const isTaken = (id: string) =>
    Object.values(mappingAt(change.workflow, ["states"])).some(
      (each) => at(each, ["triggers", id]) !== undefined,
    );
  const declare = (wanted: string, value: Json = null) => {
    const id = unused(slugOf(wanted) || "event", isTaken);
    change.edit(change.file, (root) => put(root, ["states", state, "triggers", id], value));
    return id;
  };
  const workflow = change.slug;

  if (origin.kind === "manual") {
    declare("manual");
  } else if (origin.kind === "schedule") {
    const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    declare("schedule", { type: "schedule", cron: "0 9 * * 1-5", timezone });
  } else if (origin.kind === "event") {
    const trigger = declare(origin.event ?? deploymentOf(origin.file));
    const when: Mapping = origin.event ? { when: `event == ${JSON.stringify(origin.event)}` } : {};
    change.edit(origin.file, (root) =>
      put(root, ["routes"], [...listAt(root, ["routes"]), { ...when, workflow, trigger }]),
    );
  } else {
    const { sender } = origin;
    const isOwn = ["hmac", "token"].includes(sender);
    const names = change.deployments.map(deploymentOf);
    const name = unused(isOwn ? workflow : sender, (each) => names.includes(each));
    const trigger = declare(isOwn ? "webhook" : sender);
    change.edit(`deployments/${name}.yaml`, (root) => {
      root.source = { type: "webhook", sender, secret: { secret: name } };
      root.routes = [{ workflow, trigger }];
    });
  }
}

export function removeTrigger(change: Change, state: string, id: string): void {
  removeRoutes(change, [id]);
  change.edit(change.file, (root) => drop(root, ["states", state, "triggers", id], 2));
}

/** Those to `triggers`, or to all. A deployment that has no other goes too. */
export function removeRoutes(change: Change, triggers?: string[]): void {
  for (const { file, keys, trigger } of routesOf(change).reverse()) {
    if (triggers && !triggers.includes(trigger)) continue;
    if (listAt(change.read(file), ["routes"]).length === 1) {
      change.texts[file] = null;
      change.notes.push(`Removed ${file} too, which had no other route. Undo brings it back.`);
    } else {
      change.edit(file, (root) => drop(root, keys));
      change.notes.push(`Removed its route from ${file} too.`);
    }
  }
}

/** Adds, renames or removes a required input, and its mapping in each route to the trigger. */
export function renameInput(change: Change, state: string, id: string, from: string, to: string) {
  const keys = ["states", state, "triggers", id, "requires"];
  change.edit(change.file, (root) => {
    const inputs = listAt(root, keys).flatMap((input) => {
      if (nameOf(input) !== from) return [input];
      return to ? [typeof input === "string" ? to : { ...(input as Mapping), name: to }] : [];
    });
    set(root, keys, from ? inputs : [...inputs, { name: to, type: "string" }]);
  });
  for (const { file, keys } of routesOf(change).filter(({ trigger }) => trigger === id)) {
    change.edit(file, (root) => {
      const mapped = textAt(root, [...keys, "inputs", from]);
      const isOwn = mapped && mapped !== `body.${from}`;
      if (to && at(root, [...keys, "inputs", to]) === undefined) {
        put(root, [...keys, "inputs", to], isOwn ? mapped : `body.${to}`);
      }
      drop(root, [...keys, "inputs", from], 2);
    });
  }
}
