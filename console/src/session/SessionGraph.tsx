import { ApiError } from "../api/client";
import { useRead } from "../api/hooks";
import { Graph } from "../graph/Graph";
import type { Trail } from "../graph/trail";
import { Awaited } from "../ui/notices";

/** The graph of the version that a session or a case ran on. `otherwise` is for other kinds. */
export function SessionGraph(props: {
  workflow: string;
  version: string;
  trail?: Trail;
  otherwise: React.ReactNode;
}) {
  const { workflow: slug, version } = props;
  const query = useRead(
    ["states", slug, version],
    (api) =>
      api.GET("/workflows/{slug}/states", { params: { path: { slug }, query: { version } } }),
    { isImmutable: true },
  );
  const states = query.data?.items;
  // An agent's or an inline script's session is of no workflow.
  if (query.error instanceof ApiError && query.error.status === 404) return props.otherwise;
  if (!states) return <Awaited query={query} />;
  return states.length ? <Graph states={states} trail={props.trail} /> : props.otherwise;
}
