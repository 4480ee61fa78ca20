import { LayoutGrid, Plus, Redo2, Undo2 } from "lucide-react";
import { useState } from "react";
import { useStore } from "../draft/hooks";
import { type Editing, Graph } from "../graph/Graph";
import { arranged, freeNear, type Point, positions, rightOf } from "../graph/geometry";
import type { Section } from "../graph/StateCard";
import { Button } from "../ui/Button";
import { listAt } from "../yaml/paths";
import { unnamed, useEditor } from "./context";
import { isUnresolved } from "./grants";
import { nameOf } from "./model";
import { routesOf } from "./routes";
import { StartTrial } from "./StartTrial";
import { choose, useFollowRenames, useSelection } from "./selection";
import { addState, connect, move } from "./states";

export function Canvas() {
  const editor = useEditor();
  const store = useStore();
  const { slug, states, draft, apply, faults } = editor;
  const { state, transition, remove } = useSelection();
  useFollowRenames();
  const [starting, setStarting] = useState<string>();

  function add(place: Point, from?: string) {
    const id = apply((change) => {
      const id = addState(change, place);
      if (from) connect(change, from, id);
      return id;
    });
    if (!id) return;
    unnamed.add(`${slug}/${id}`);
    choose({ state: id }, { focus: "[name=title]" });
  }

  function addBeside() {
    const places = positions(states);
    const all = [...places.values()];
    const anchor = (state && places.get(state.id)) ?? all.toSorted((a, b) => b.x - a.x)[0];
    add(freeNear(anchor ? rightOf(anchor) : { x: 0, y: 0 }, all));
  }

  const editing: Editing = {
    move: (places) => apply((change) => move(change, places), `move ${[...places.keys()]}`),
    branch: (from, place) => add(place, from),
    remove,
    connect(from, to) {
      const transition = apply((change) => connect(change, from, to));
      choose({ state: from, transition }, { focus: "textarea" });
    },
  };

  function severity(id: string, index?: number) {
    const own = faults(index === undefined ? ["states", id] : ["states", id, "transitions", index]);
    const shown = own.filter(
      ({ keys }) => index !== undefined || keys[2] !== "transitions" || keys.length === 3,
    );
    return shown.find((fault) => fault.severity === "error")?.severity ?? shown[0]?.severity;
  }

  function unresolved(id: string, section: Section, member: string): boolean {
    if (section === "triggers") {
      const routes = routesOf(editor.files).filter(({ trigger }) => trigger === member);
      const ofRoutes = routes.flatMap(({ file, keys }) => [
        ...faults(keys, file),
        ...faults(["source"], file),
      ]);
      return faults(["states", id, "triggers", member]).length + ofRoutes.length > 0;
    }
    const keys = ["states", id, "tools", "allow"];
    return listAt(editor.workflow, keys).some(
      (entry, index) => nameOf(entry) === member && isUnresolved(editor, entry, [...keys, index]),
    );
  }

  return (
    <>
      <Graph
        states={states}
        selection={{ state: state?.id, transition }}
        onSelect={choose}
        editing={draft.read_only ? undefined : editing}
        severity={severity}
        isUnresolved={unresolved}
        open={(state, section) => choose({ state }, { section, focus: `#${section} button` })}
        play={setStarting}
      >
        {!draft.read_only && (
          <>
            <Button icon={Plus} tone="quiet" onClick={addBeside}>
              Add state
            </Button>
            <Button
              icon={Undo2}
              label="Undo"
              tone="quiet"
              disabled={!store.canUndo}
              onClick={store.undo}
            />
            <Button
              icon={Redo2}
              label="Redo"
              tone="quiet"
              disabled={!store.canRedo}
              onClick={store.redo}
            />
            <Button
              icon={LayoutGrid}
              label="Arrange"
              tone="quiet"
              onClick={() => editing.move(arranged(states))}
            />
          </>
        )}
      </Graph>
      {starting && <StartTrial state={starting} onClose={() => setStarting(undefined)} />}
    </>
  );
}
