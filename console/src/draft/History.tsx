import { RotateCcw } from "lucide-react";
import { useState } from "react";
import { useAction, useList, useRead } from "../api/hooks";
import { here, useRoute } from "../app/route";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Badge, When } from "../ui/display";
import { shortId } from "../ui/format";
import { LongList } from "../ui/LongList";
import { Awaited } from "../ui/notices";
import { Diff, decoded } from "./Diff";
import type { Draft } from "./hooks";

export function useVersion(id = "") {
  return useRead(
    ["version", id],
    (api) => api.GET("/versions/{id}", { params: { path: { id } } }),
    { isImmutable: true, enabled: id !== "" },
  );
}

export function History({ draft }: { draft: Draft }) {
  const list = useList(["versions"], (api, query) => api.GET("/versions", { params: { query } }));
  const id = useRoute().params.version ?? draft.current;
  const index = list.items.findIndex((each) => each.id === id);
  return (
    <div className="panes">
      <div className="pane side">
        <LongList
          list={list}
          label="Versions"
          layout="two-lines"
          rowHeight={56}
          selected={id}
          link={(each) => here({ version: each.id })}
          empty={null}
          row={(each) => (
            <>
              <b className="mono">{shortId(each.id)}</b>
              <span>{each.current && <Badge status="ok">Current</Badge>}</span>
              <span className="faint">{each.published_by}</span>
              <When at={each.published_at} />
            </>
          )}
        />
      </div>
      {!list.isLoading && (
        <Version
          draft={draft}
          id={id}
          earlier={index < 0 ? undefined : list.items[index + 1]?.id}
        />
      )}
    </div>
  );
}

function Version({ draft, id, earlier }: { draft: Draft; id: string; earlier?: string }) {
  const [own, other] = [useVersion(id), useVersion(earlier)];
  const [isAsking, setAsking] = useState(false);
  const restore = useAction(
    (api) => api.POST("/versions/{id}/restore", { params: { path: { id } } }),
    { showsError: true, done: () => setAsking(false) },
  );
  if (!own.data || (earlier && !other.data)) return <Awaited query={own.data ? other : own} />;
  const [before, after] = [other.data?.files ?? {}, own.data.files];
  const paths = Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
  return (
    <section className="pane main">
      <header className="pane-header">
        <h2 className="mono">{shortId(id)}</h2>
        <span className="faint grow">
          {earlier ? `Compared with ${shortId(earlier)}, published before it` : "All its files"}
        </span>
        <Button icon={RotateCcw} disabled={id === draft.current} onClick={() => setAsking(true)}>
          Make current
        </Button>
      </header>
      <div className="page-body stack">
        {paths.length === 0 && <p className="faint">Only the values of --var differ.</p>}
        {paths.sort().map((path) => (
          <Diff
            key={path}
            path={path}
            before={decoded(before[path])}
            after={decoded(after[path])}
          />
        ))}
      </div>
      {isAsking && (
        <Dialog
          title={`Make ${shortId(id)} current?`}
          verb="Make current"
          progress={restore}
          onSubmit={restore.mutate}
          onClose={() => setAsking(false)}
        >
          <p>
            New events and sessions use it at once.{" "}
            {draft.kept_in === "folder"
              ? "The server's folder stays as it is, so its differences become pending changes."
              : "Pending changes stay pending."}
          </p>
        </Dialog>
      )}
    </section>
  );
}
