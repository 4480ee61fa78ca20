import { FileCode, FileQuestion, FileX, Plus, Trash2 } from "lucide-react";
import { useEffect, useState } from "react";
import { useAction } from "../api/hooks";
import { href, select, useRoute } from "../app/route";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { PageHeader } from "../ui/display";
import { Field } from "../ui/fields";
import { Awaited, Empty } from "../ui/notices";
import { changeOf, type Draft, useDraft, useOpened, useStore } from "./hooks";
import { Problems } from "./Problems";
import { SaveStatus, SaveTrouble } from "./Saving";
import SourceEditor from "./SourceEditor";

export default function Files() {
  const query = useDraft();
  const { path } = useRoute().params;
  const [isAdding, setAdding] = useState(false);
  const store = useStore();
  useEffect(() => store.enter(""), [store]);
  const draft = query.data;
  if (!draft) return <Awaited query={query} />;
  const folders = Map.groupBy(Object.keys(draft.files), (each) => each.replace(/[^/]*$/, ""));
  return (
    <>
      <PageHeader title="Files">
        <Button icon={Plus} disabled={draft.read_only} onClick={() => setAdding(true)}>
          New file
        </Button>
        <SaveStatus draft={draft} />
      </PageHeader>
      <SaveTrouble draft={draft} />
      <div className="panes">
        <nav className="pane side file-tree" aria-label="Files">
          {[...folders.keys()].sort().map((folder) => (
            <section key={folder}>
              {folder && <h2>{folder}</h2>}
              {folders.get(folder)?.map((each) => (
                <a
                  key={each}
                  href={href("files", "", { path: each })}
                  aria-current={each === path}
                  data-change={changeOf(draft.changes, each)}
                  data-faulty={draft.problems.some((fault) => fault.file === each && fault.blocks)}
                >
                  {each.slice(folder.length)}
                </a>
              ))}
            </section>
          ))}
        </nav>
        {path ? (
          <OpenFile key={path} draft={draft} path={path} />
        ) : (
          <Empty icon={FileCode} title="Choose a file">
            Any file of the draft can be edited here as text.
          </Empty>
        )}
      </div>
      {isAdding && <NewFile draft={draft} onClose={() => setAdding(false)} />}
    </>
  );
}

function OpenFile({ draft, path }: { draft: Draft; path: string }) {
  const store = useStore();
  const opened = useOpened(draft, [path]);
  const { line } = useRoute().params;
  const [isDeleting, setDeleting] = useState(false);
  const text = store.text(path);
  if (text === undefined) return <Awaited query={opened} />;
  if (text === null) return <Empty icon={FileX} title="The draft has no such file" />;
  return (
    <section className="pane main">
      <header className="pane-header">
        <h2 className="mono ellipsis grow">{path}</h2>
        <Button
          icon={Trash2}
          label="Delete the file"
          tone="quiet"
          disabled={draft.read_only}
          onClick={() => setDeleting(true)}
        />
      </header>
      {store.isBinary(path) ? (
        <Empty icon={FileQuestion} title="This file is not text" />
      ) : (
        <SourceEditor
          path={path}
          faults={draft.problems}
          isReadOnly={draft.read_only}
          line={Math.trunc(Number(line))}
        />
      )}
      <Problems faults={draft.problems.filter((fault) => fault.file === path)} />
      {isDeleting && (
        <Dialog
          title={`Delete ${path}?`}
          verb="Delete"
          isDangerous
          onClose={() => setDeleting(false)}
          onSubmit={() => {
            store.edit({ [path]: null });
            store.save();
            select({ path: null, line: null });
          }}
        >
          <p>It goes from the draft now, and from what is served when you publish.</p>
        </Dialog>
      )}
    </section>
  );
}

function NewFile({ draft, onClose }: { draft: Draft; onClose(): void }) {
  const [path, setPath] = useState(useRoute().params.path?.replace(/[^/]*$/, "") ?? "");
  const add = useAction(
    async (api) => {
      if (Object.hasOwn(draft.files, path)) throw new Error("the draft already has this file");
      const text = path.endsWith(".json") ? "{}\n" : "";
      await api.POST("/draft/files", { body: { edits: [{ path, base: null, text }] } });
    },
    {
      showsError: true,
      done: () => {
        select({ path, line: null });
        onClose();
      },
    },
  );
  return (
    <Dialog title="New file" verb="Create" progress={add} onSubmit={add.mutate} onClose={onClose}>
      <Field label="Path" hint="Such as deployments/shop.yaml or skills/refunds/SKILL.md.">
        <input required className="mono" value={path} onChange={(e) => setPath(e.target.value)} />
      </Field>
    </Dialog>
  );
}
