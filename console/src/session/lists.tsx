import type { Schemas } from "../api/client";
import { useList } from "../api/hooks";
import { inOrder, shortId } from "../ui/format";

type Status = Schemas["Status"];

export const FINISHED: Status[] = ["completed", "failed", "rejected", "cancelled"];
export const STATUSES: Status[] = [
  "queued",
  "running",
  "awaiting_input",
  "awaiting_decision",
  "escalated",
  ...FINISHED,
];

export function useSessions(filters: {
  workflow?: string | null;
  status?: Status;
  key?: string | null;
  parent?: string | null;
}) {
  return useList(["sessions", filters], (api, page) =>
    api.GET("/activity/sessions", { params: { query: { ...filters, ...page } } }),
  );
}

export function sessionName({
  id,
  title,
  key,
}: Pick<Schemas["SessionSummary"], "id" | "title" | "key">) {
  return inOrder(title || key || shortId(id));
}

export function isTrial(version: string): boolean {
  return version.startsWith("drf_");
}

export function Trial() {
  return (
    <span className="tag" title="It runs on a snapshot of the draft">
      Trial
    </span>
  );
}
