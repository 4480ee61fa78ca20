import { ChevronRight, Download, FileCode, Play, SearchX, X } from "lucide-react";
import { lazy, Suspense, useEffect, useMemo, useState } from "react";
import type { Schemas } from "../api/client";
import { useRead } from "../api/hooks";
import { here, href, select, useRoute } from "../app/route";
import { type Draft, type Fault, useOpened, useStore } from "../draft/hooks";
import { Problems, sourceLink } from "../draft/Problems";
import { SaveStatus, SaveTrouble } from "../draft/Saving";
import { Button } from "../ui/Button";
import { useTabs, useTitle } from "../ui/display";
import { Segments, TypingContext } from "../ui/fields";
import { download } from "../ui/format";
import { Awaited, Empty, Loading } from "../ui/notices";
import { toast } from "../ui/toasts";
import { startsWith, textAt } from "../yaml/paths";
import { CannotRewrite, read } from "../yaml/rewrite";
import { Canvas } from "./Canvas";
import { Change, concerns } from "./change";
import { type Editor, EditorContext, unnamed, useEditor } from "./context";
import { Evaluations } from "./Evaluations";
import { Inspector } from "./Inspector";
import { outlineOf } from "./model";
import { routesOf } from "./routes";
import { StartTrial } from "./StartTrial";
import { WorkflowSessions } from "./WorkflowSessions";

const SourceEditor = lazy(() => import("../draft/SourceEditor"));

type Listed = Schemas["DraftWorkflow"];

export function Workspace({ draft, slug }: { draft: Draft; slug: string }) {
  const listed = draft.inventory.workflows.find(({ name }) => name === slug);
  const paths = Object.keys(draft.files).filter((path) => concerns(slug, path));
  const opened = useOpened(draft, paths);
  const [isReady, setReady] = useState(false);
  if (opened.data && !isReady) setReady(true);
  if (!listed) return <Empty icon={SearchX} title={`The draft has no workflow ${slug}`} />;
  return isReady ? <Opened draft={draft} listed={listed} /> : <Awaited query={opened} />;
}

function Opened({ draft, listed }: { draft: Draft; listed: Listed }) {
  const { name: slug, file } = listed;
  const store = useStore();
  const { view, source } = useRoute().params;
  const [tab, tabs] = useTabs(
    "tab",
    { editor: "Editor", evaluations: "Evaluations" },
    { source: null },
  );
  const text = store.text(file) ?? "";
  const workflow = useMemo(
    () => (listed.kind === "machine" ? read(text) : null),
    [listed.kind, text],
  );
  const states = useMemo(() => outlineOf(workflow ?? {}), [workflow]);
  const tools = useRead(["draft tools"], (api) => api.GET("/draft/tools"), { every: 15_000 }).data;
  const title = (workflow ? textAt(workflow, ["title"]) : listed.title) || slug;
  useTitle(title);
  useUndoKeys(!view && !source && !draft.read_only);
  useEffect(() => store.enter(slug), [store, slug]);
  // What is written by hand may name a new state, whose identifier then has to stay.
  useEffect(() => {
    if (source) unnamed.clear();
  }, [source]);
  // Once in the source, it stays there when the text comes to parse.
  const needsSource = listed.kind === "machine" && !workflow && !source;
  useEffect(() => {
    if (needsSource) select({ source: file });
  }, [needsSource, file]);

  const editor: Editor = {
    ...{ slug, file, draft, states, tools },
    files: new Change(store, slug, file),
    workflow: workflow ?? {},
    faults: (keys, path = file) =>
      draft.problems.filter((fault) => fault.file === path && startsWith(fault.keys, keys)),
    apply(edit, group) {
      const change = new Change(store, slug, file);
      try {
        const result = edit(change);
        store.edit(change.texts, group);
        if (change.notes.length) toast(change.notes.join(" "), "warn");
        return result;
      } catch (error) {
        if (!(error instanceof CannotRewrite)) throw error;
        toast(error.message, "bad");
      }
    },
  };

  const isEditing = view !== "sessions";
  const editing = isEditing && <Editing source={source ?? (workflow ? undefined : file)} />;
  return (
    <EditorContext value={editor}>
      <TypingContext value={store.typing}>
        <header className="page-header workspace">
          <nav className="crumbs" aria-label="Breadcrumbs">
            <a href={href("workflows")}>Workflows</a>
            <ChevronRight />
          </nav>
          <h1 className="ellipsis">{title}</h1>
          {tabs}
          <Segments
            label="View"
            value={isEditing ? "edit" : "sessions"}
            options={{ edit: "Edit", sessions: "Sessions" }}
            onChange={(value) => select({ view: value === "edit" ? null : value })}
          />
          <span className="grow" />
          {listed.kind === "machine" ? (
            <Button
              icon={FileCode}
              label="Source"
              aria-pressed={isEditing && source === file}
              onClick={() =>
                select({ source: isEditing && source === file ? null : file, view: null })
              }
            />
          ) : (
            <Try />
          )}
          <Button
            icon={Download}
            label="Download"
            onClick={() => download(file.replace(/.*\./, `${slug}.`), text)}
          />
          <SaveStatus draft={draft} />
        </header>
        <SaveTrouble draft={draft} />
        {tab === "evaluations" ? (
          <Evaluations editing={editing} />
        ) : isEditing ? (
          <div className="panes">{editing}</div>
        ) : (
          <WorkflowSessions slug={slug} />
        )}
      </TypingContext>
    </EditorContext>
  );
}

function Editing({ source }: { source?: string }) {
  const editor = useEditor();
  const { file, files, draft, states } = editor;
  const related = new Set(routesOf(files).map((route) => route.file));
  const faults = draft.problems.filter(
    (fault) =>
      fault.file.startsWith(files.folder) ||
      related.has(fault.file) ||
      (fault.file === files.config && (fault.blocks || fault.keys[1] === editor.slug)),
  );

  function link(fault: Fault): string {
    const [first, id, key, index] = fault.keys.map(String);
    if (fault.file !== file || source) return sourceLink(fault);
    const state = first === "states" ? states.find((each) => each.id === id)?.id : undefined;
    const section = state ? (key === "before" || key === "after" ? "hooks" : key) : first;
    return here({ state, section, transition: key === "transitions" ? index : null });
  }

  const hasCanvas = /\.ya?ml$/.test(file);
  return (
    <>
      <div className="pane main">
        {source === undefined ? (
          <Canvas />
        ) : (
          <>
            <header className="pane-header">
              <h2 className="mono ellipsis grow">{source}</h2>
              {(hasCanvas || source !== file) && (
                <Button
                  icon={X}
                  label="Close the source"
                  tone="quiet"
                  onClick={() => select({ source: null })}
                />
              )}
            </header>
            {files.text(source) === null ? (
              <Empty icon={SearchX} title="The workflow has no such file" />
            ) : (
              <Suspense fallback={<Loading />}>
                <SourceEditor path={source} faults={draft.problems} isReadOnly={draft.read_only} />
              </Suspense>
            )}
          </>
        )}
        <Problems faults={faults} link={link} />
      </div>
      {source === undefined && <Inspector />}
    </>
  );
}

function Try() {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <Button icon={Play} onClick={() => setAsking(true)}>
        Start a trial
      </Button>
      {isAsking && <StartTrial onClose={() => setAsking(false)} />}
    </>
  );
}

/** A text field has an undo of its own. */
function useUndoKeys(isOn: boolean): void {
  const store = useStore();
  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      const key = (event.metaKey || event.ctrlKey) && event.key.toLowerCase();
      const isTyping = (event.target as Element).matches(
        "input:not([type=radio], [type=checkbox]), textarea",
      );
      if (!isOn || isTyping || (key !== "z" && key !== "y")) return;
      event.preventDefault();
      if (key === "y" || event.shiftKey) store.redo();
      else store.undo();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [store, isOn]);
}
