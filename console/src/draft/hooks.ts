import { useQuery } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";
import type { Schemas } from "../api/client";
import { LIVE, useRead } from "../api/hooks";
import { useEnvironment } from "../app/environment";
import type { DraftStore } from "./store";

export type Draft = Schemas["Draft"];
export type Fault = Schemas["DraftProblem"];

/** The draft as the server has it. */
export function useDraft(isLive = true) {
  return useRead(["draft"], (api) => api.GET("/draft"), { every: isLive ? LIVE : 30_000 });
}

export function useStore(): DraftStore {
  const { draft } = useEnvironment();
  useSyncExternalStore(draft.subscribe, () => draft.revision);
  return draft;
}

/** Keeps these files open and fresh. The query has the error if they could not be read. */
export function useOpened(draft: Draft, paths: string[]) {
  const { name, draft: store } = useEnvironment();
  return useQuery({
    queryKey: ["opened", name, draft.id, paths],
    queryFn: () => store.open(paths, draft.files).then(() => true),
    refetchInterval: LIVE,
    gcTime: 0,
  });
}

export function changedPaths({ added, changed, removed }: Draft["changes"]): string[] {
  return [...added, ...changed, ...removed].sort();
}

export function changeOf(changes: Draft["changes"], path: string) {
  return (["added", "changed", "removed"] as const).find((how) => changes[how].includes(path));
}
