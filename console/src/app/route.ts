/** All that is on screen is in the URL's fragment: `#/<environment>/<page>/<id>?<selection>`. */

import { useSyncExternalStore } from "react";

export type Params = Record<string, string | null | undefined>;

export interface Route {
  environment: string;
  page: string;
  id: string;
  params: Params;
}

function read(): Route {
  const [path = "", query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  const [environment = "", page = "", id = ""] = path.split("/").map(decoded);
  return { environment, page, id, params: Object.fromEntries(new URLSearchParams(query)) };
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

let current = read();
const listeners = new Set<() => void>();

function update(): void {
  current = read();
  for (const listener of listeners) listener();
}
addEventListener("hashchange", update);

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useRoute(): Route {
  return useSyncExternalStore(subscribe, () => current);
}

export function href(page: string, id = "", params: Params = {}, environment?: string): string {
  const parts = [environment ?? current.environment, page, id].filter(Boolean);
  const query = new URLSearchParams(
    Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1])),
  );
  return `#/${parts.map(encodeURIComponent).join("/")}${query.size ? `?${query}` : ""}`;
}

/** This page, with some parameters changed. */
export function here(params: Params): string {
  return href(current.page, current.id, { ...current.params, ...params });
}

export function go(to: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", to);
  update();
}

/** Reads the address afresh, since `hashchange` comes a moment after a link is followed. */
export function goIfNowhere(to: string): void {
  if (!read().page) go(to, { replace: true });
}

/** A filter or a selection, which leaves no entry in the history. */
export function select(params: Params): void {
  go(here(params), { replace: true });
}
