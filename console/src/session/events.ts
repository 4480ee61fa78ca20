import { useQuery } from "@tanstack/react-query";
import { body, type Schemas } from "../api/client";
import { queries } from "../api/hooks";
import { useEnvironment } from "../app/environment";
import type { Step } from "../graph/trail";

export type SessionEvent = Schemas["SessionEvent"];

/** A session's whole log. Each poll asks only for what is new. */
export function useEvents(id: string, every: number) {
  const { name, api } = useEnvironment();
  const queryKey = ["env", name, "events", id];
  return useQuery({
    queryKey,
    refetchInterval: every,
    structuralSharing: false,
    gcTime: 0,
    queryFn: async () => {
      let events = queries.getQueryData<SessionEvent[]>(queryKey) ?? [];
      for (;;) {
        const params = { path: { id }, query: { cursor: events.at(-1)?.seq ?? 0 } };
        const page = await body(api.GET("/sessions/{id}/events", { params }));
        const { items, next } = page as Schemas["SessionEventPage"];
        if (items.length) events = events.concat(items);
        if (!next) return events;
      }
    },
  });
}

export function stepsIn(events: SessionEvent[]): Step[] {
  return events.flatMap((event) => {
    if (event.type === "moved") return { to: String(event.to), isJump: event.kind === "reset" };
    const enters = event.type === "triggered" && !event.resumed;
    return enters ? { to: String(event.state), isJump: true } : [];
  });
}
