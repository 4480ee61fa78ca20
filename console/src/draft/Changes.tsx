import { CircleCheck, Rocket, Undo2 } from "lucide-react";
import { useState } from "react";
import { useAction, useRead } from "../api/hooks";
import { href } from "../app/route";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { PageHeader, useTabs } from "../ui/display";
import { count, shortId } from "../ui/format";
import { Awaited, Empty, Notice } from "../ui/notices";
import { toast } from "../ui/toasts";
import { Diff, decoded } from "./Diff";
import { History, useVersion } from "./History";
import { changedPaths, type Draft, useDraft, useStore } from "./hooks";
import { Problems } from "./Problems";
import { SaveTrouble } from "./Saving";

/** `draft` is as it was shown. If it has changed since, the server refuses. */
type Asking = { draft: Draft; discard?: string[] };

export default function Changes() {
  const query = useDraft();
  const store = useStore();
  const [tab, tabs] = useTabs("tab", { pending: "Pending", history: "History" });
  const [asking, setAsking] = useState<Asking>();
  const draft = query.data;
  if (!draft) return <Awaited query={query} />;

  const paths = changedPaths(draft.changes);
  const isIdle = paths.length === 0 || draft.read_only || store.isDirty;
  const Question = asking?.discard ? Discard : Publish;
  return (
    <>
      <PageHeader title="Changes">
        {tabs}
        <span className="grow" />
        {tab === "pending" && (
          <>
            <Button disabled={isIdle} onClick={() => setAsking({ draft, discard: paths })}>
              Discard all
            </Button>
            <Button
              tone="primary"
              icon={Rocket}
              disabled={isIdle || draft.problems.some((fault) => fault.blocks)}
              onClick={() => setAsking({ draft })}
            >
              Publish
            </Button>
          </>
        )}
      </PageHeader>
      <SaveTrouble draft={draft} />
      {tab === "history" ? (
        <History draft={draft} />
      ) : paths.length === 0 ? (
        <Empty icon={CircleCheck} title="Nothing to publish">
          The draft is the same as the current version, {shortId(draft.current)}.
        </Empty>
      ) : (
        <div className="page-body stack">
          <Problems faults={draft.problems} open={draft.problems.some((fault) => fault.blocks)} />
          {paths.map((path) => (
            <Pending key={path} draft={draft} path={path}>
              {Object.hasOwn(draft.files, path) && <a href={href("files", "", { path })}>Edit</a>}
              <Button
                icon={Undo2}
                label={`Discard the change to ${path}`}
                tone="quiet"
                disabled={isIdle}
                onClick={() => setAsking({ draft, discard: [path] })}
              />
            </Pending>
          ))}
        </div>
      )}
      {asking && <Question {...asking} onClose={() => setAsking(undefined)} />}
    </>
  );
}

function Pending(props: { draft: Draft; path: string; children: React.ReactNode }) {
  const { draft, path } = props;
  const current = useVersion(draft.current);
  const own = useRead(["draft file", path, draft.files[path]], (api) =>
    api.GET("/draft/files", { params: { query: { path: [path], exact: true } } }),
  );
  if (!current.data || !own.data) return <Awaited query={current.data ? own : current} />;
  return (
    <Diff
      path={path}
      before={decoded(current.data.files[path])}
      after={decoded(own.data.items[0]?.content ?? undefined)}
    >
      {props.children}
    </Diff>
  );
}

function Publish({ draft, onClose }: Asking & { onClose(): void }) {
  const overwrite = draft.outdated.length > 0;
  const publish = useAction(
    (api) => api.POST("/draft/publish", { body: { draft: draft.id, overwrite } }),
    {
      showsError: true,
      done: () => {
        toast(`Published ${shortId(draft.id)}`);
        onClose();
      },
    },
  );
  return (
    <Dialog
      title={`Publish ${count(changedPaths(draft.changes).length, "change")}?`}
      verb={overwrite ? "Overwrite and publish" : "Publish"}
      isDangerous={overwrite}
      progress={publish}
      onSubmit={publish.mutate}
      onClose={onClose}
    >
      <p>
        New events and sessions use the draft at once. Sessions that are under way end their turn on
        the version that they began with.
      </p>
      {overwrite && (
        <Notice tone="warn">This replaces another's change to {draft.outdated.join(", ")}.</Notice>
      )}
    </Dialog>
  );
}

function Discard({ draft, discard: paths = [], onClose }: Asking & { onClose(): void }) {
  const discard = useAction(
    (api) => api.POST("/draft/discard", { body: { draft: draft.id, paths } }),
    { showsError: true, done: onClose },
  );
  return (
    <Dialog
      title={`Discard ${count(paths.length, "change")}?`}
      verb="Discard"
      isDangerous
      progress={discard}
      onSubmit={discard.mutate}
      onClose={onClose}
    >
      <p>
        {draft.kept_in === "folder" ? "In the server's folder, these" : "For every author, these"}{" "}
        go back to the current version, and new ones are deleted. This cannot be undone.
      </p>
      <ul className="mono">
        {paths.map((path) => (
          <li key={path}>{path}</li>
        ))}
      </ul>
    </Dialog>
  );
}
