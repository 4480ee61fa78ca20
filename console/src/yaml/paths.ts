/** Reading and writing in a document that may have any shape, since a draft need not be valid. */

import { isMapping, type Json, type Mapping } from "./render";

export type Keys = readonly (string | number)[];

export function at(value: unknown, keys: Keys): Json | undefined {
  return keys.reduce<unknown>(
    (inner, key) =>
      typeof inner === "object" && inner !== null && Object.hasOwn(inner, key)
        ? (inner as Mapping)[key]
        : undefined,
    value,
  ) as Json | undefined;
}

export function textAt(value: unknown, keys: Keys): string {
  const found = at(value, keys);
  return typeof found === "object" || found === undefined ? "" : String(found);
}

export function mappingAt(value: unknown, keys: Keys): Mapping {
  const found = at(value, keys);
  return isMapping(found) ? found : {};
}

/** A single value stands for a list of one. */
export function listAt(value: unknown, keys: Keys): Json[] {
  const found = at(value, keys) ?? [];
  return Array.isArray(found) ? found : [found];
}

export function textsAt(value: unknown, keys: Keys): string[] {
  return listAt(value, keys).map((each) => textAt(each, []));
}

export function put(root: Mapping, keys: Keys, value: Json): void {
  let parent = root;
  for (const [index, key] of keys.entries()) {
    const inner = index === keys.length - 1 ? value : at(parent, [key]);
    const isFit = index === keys.length - 1 || (typeof inner === "object" && inner !== null);
    // Not by assignment, which the key `__proto__` would turn into something else.
    const kept = { enumerable: true, writable: true, configurable: true };
    Object.defineProperty(parent, key, { ...kept, value: isFit ? inner : {} });
    parent = parent[key] as Mapping;
  }
}

/** Also removes the collections that this leaves empty, except the first `keep` on the way. */
export function drop(root: Mapping, keys: Keys, keep = keys.length - 1): void {
  const [parent, key] = [at(root, keys.slice(0, -1)), keys.at(-1) as string];
  if (at(root, keys) === undefined) return;
  if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete (parent as Mapping)[key];
  if (keys.length - 1 > keep && Object.keys(parent as Mapping).length === 0) {
    drop(root, keys.slice(0, -1), keep);
  }
}

/** An empty value removes the key. */
export function set(root: Mapping, keys: Keys, value: Json | undefined, keep?: number): void {
  const isEmpty = value === undefined || value === "" || (Array.isArray(value) && !value.length);
  if (isEmpty) drop(root, keys, keep);
  else put(root, keys, value);
}

export function startsWith(keys: Keys, start: Keys): boolean {
  return start.every((key, index) => key === keys[index]);
}
