import { Check, CircleAlert, CircleDot, LoaderCircle, Lock } from "lucide-react";
import { useEffect } from "react";
import { useAction } from "../api/hooks";
import { href } from "../app/route";
import { Button } from "../ui/Button";
import { Message } from "../ui/Message";
import { Notice } from "../ui/notices";
import { changedPaths, type Draft, useStore } from "./hooks";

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
  const resolve = useAction((_, keep: "ours" | "theirs") => store.resolve(keep));
  if (draft.read_only) {
    return (
      <Notice tone="info">
        This server runs with <code>--watch</code>, which would publish every keystroke. Edit the
        files in its folder, or start it without.
      </Notice>
    );
  }
  if (!store.failure || !store.isDirty) return null;
  return (
    <Notice tone="bad">
      <p className="grow">
        <Message text={store.failure.message} />
      </p>
      {store.failure.problem.paths ? (
        <>
          <Button onClick={() => resolve.mutate("theirs")}>Take theirs</Button>
          <Button onClick={() => resolve.mutate("ours")}>Overwrite with mine</Button>
        </>
      ) : (
        <>
          <Button onClick={() => store.revert()}>Drop unsaved edits</Button>
          <Button onClick={store.save}>Retry</Button>
        </>
      )}
    </Notice>
  );
}
