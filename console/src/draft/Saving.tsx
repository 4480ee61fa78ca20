import { Check, CircleAlert, CircleDot, LoaderCircle, Lock } from "lucide-react";
import { useEffect } from "react";
import { useAction } from "../api/hooks";
import { href } from "../app/route";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Message } from "../ui/Message";
import { Notice } from "../ui/notices";
import { Diff } from "./Diff";
import { changedPaths, type Draft, useStore } from "./hooks";
import type { DraftStore } from "./store";

const STATES = {
  saved: { icon: Check, text: "Saved" },
  dirty: { icon: CircleDot, text: "Unsaved" },
  saving: { icon: LoaderCircle, text: "Saving…" },
  failed: { icon: CircleAlert, text: "Not saved" },
  locked: { icon: Lock, text: "Read-only" },
};

/** For the header of a page that edits. It also takes Cmd/Ctrl+S. */
export function SaveStatus({ draft }: { draft: Draft }) {
  const store = useStore();
  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      if (event.key !== "s" || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      store.save();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [store]);

  const state = draft.read_only ? "locked" : store.state;
  const { icon: Icon, text } = STATES[state];
  const changes = changedPaths(draft.changes).length;
  return (
    <>
      <output className="save-status" data-state={state} aria-label="Saving">
        <Icon className={state === "saving" ? "spinning" : undefined} />
        {text}
      </output>
      <a className={changes ? "button primary" : "button"} href={href("changes")}>
        {changes ? "Review and publish" : "No changes"}
      </a>
    </>
  );
}

/** Why edits are not being saved, and the ways out. */
export function SaveTrouble({ draft }: { draft: Draft }) {
  const store = useStore();
  const compare = useAction(() => store.theirs());
  const { failure } = store;
  if (draft.read_only) {
    return (
      <Notice tone="info">
        This server runs with <code>--watch</code>, which would publish every keystroke. Edit the
        files in its folder, or start it without.
      </Notice>
    );
  }
  if (!failure || !store.isDirty) {
    return (
      draft.outdated.length > 0 && (
        <Notice tone="warn">
          Another change to {draft.outdated.join(", ")} was published after the draft's began.{" "}
          <a href={href("changes")}>Changes</a> shows what publishing would take back.
        </Notice>
      )
    );
  }
  const [path] = failure.problem.paths ?? [];
  return (
    <Notice tone="bad">
      <p className="grow">
        <Message text={failure.message} />
      </p>
      {failure.status === 409 && path ? (
        <Button onClick={() => compare.mutate()}>Compare and choose</Button>
      ) : (
        <>
          {path && <a href={href("files", "", { path })}>Open the file</a>}
          <Button onClick={() => store.revert(failure.problem.paths)}>Drop unsaved edits</Button>
          <Button onClick={store.save}>Retry</Button>
        </>
      )}
      {compare.data && <Conflict theirs={compare.data} onClose={compare.reset} />}
    </Notice>
  );
}

function Conflict(props: { theirs: Awaited<ReturnType<DraftStore["theirs"]>>; onClose(): void }) {
  const { theirs, onClose } = props;
  const store = useStore();
  function keep(side: "ours" | "theirs") {
    store.resolve(theirs, side);
    onClose();
  }
  return (
    <Dialog
      title="Whose change stands?"
      verb="Take theirs"
      isWide
      onSubmit={() => keep("theirs")}
      onClose={onClose}
    >
      <p>
        Theirs is marked −, and yours +. Nothing is merged: taking theirs drops all your unsaved
        edits, and overwriting drops what they changed in these files.
      </p>
      {[...theirs].map(([path, { text }]) => (
        <Diff
          key={path}
          path={path}
          before={text ?? undefined}
          after={store.text(path) ?? undefined}
        />
      ))}
      <Button onClick={() => keep("ours")}>Overwrite with mine</Button>
    </Dialog>
  );
}
