import { ChevronLeft, Trash2, X } from "lucide-react";
import { select } from "../app/route";
import type { Outline } from "../graph/geometry";
import { KINDS } from "../graph/looks";
import { Button } from "../ui/Button";
import { Checkbox, Remarks } from "../ui/fields";
import { set } from "../yaml/paths";
import { ChoiceAt, NumberAt, Section, TextAt } from "./bound";
import { useEditor } from "./context";
import { GrantLists } from "./GrantLists";
import { StateInspector } from "./StateInspector";
import { choose, useSelection } from "./selection";

/** Of what is selected, or else of the workflow. */
export function Inspector() {
  const { draft } = useEditor();
  const { state, transition, remove } = useSelection();
  const isTransition = transition !== undefined;
  const what = isTransition ? "transition" : "state";
  return (
    <aside className="pane inspector" aria-label="Inspector">
      <header className="pane-header">
        {isTransition && (
          <Button
            icon={ChevronLeft}
            label="Back to its state"
            tone="quiet"
            onClick={() => select({ transition: null })}
          />
        )}
        <h2>
          {!state
            ? "Workflow settings"
            : isTransition
              ? "Transition"
              : `${KINDS[state.type].name} state`}
        </h2>
        <span className="faint ellipsis grow">{state && (state.title ?? state.id)}</span>
        {state && (
          <>
            <Button
              icon={Trash2}
              label={`Delete the ${what}`}
              tone="quiet"
              disabled={draft.read_only}
              onClick={() => remove()}
            />
            <Button
              icon={X}
              label="Show the workflow's settings"
              tone="quiet"
              onClick={() => choose({})}
            />
          </>
        )}
      </header>
      <div className="pane-body" key={state ? what : "workflow"}>
        <fieldset disabled={draft.read_only}>
          {!state ? (
            <Settings />
          ) : isTransition ? (
            <Transition state={state} index={transition} />
          ) : (
            <StateInspector state={state} />
          )}
        </fieldset>
      </div>
    </aside>
  );
}

function Transition({ state, index }: { state: Outline; index: number }) {
  const { states, faults } = useEditor();
  const keys = ["states", state.id, "transitions", index];
  const hasField = (key: unknown) => ["to", "description", "type"].includes(String(key));
  return (
    <section className="stack">
      <Remarks remarks={faults(keys).filter((fault) => !hasField(fault.keys[keys.length]))} />
      <ChoiceAt
        label={`From ${state.title ?? state.id} to`}
        keys={[...keys, "to"]}
        options={states.map(({ id, title }) => [id, title ?? id])}
      />
      <TextAt
        label="Description"
        keys={[...keys, "description"]}
        rows={3}
        hint="When to take it. Models and approvers choose by this."
      />
      <ChoiceAt
        label="Type"
        keys={[...keys, "type"]}
        options={[
          ["", "None"],
          ["approve", "Approve"],
          ["reject", "Reject"],
          ["refine", "Refine"],
        ]}
        hint="In a human state it names the button, and says what counts toward a quorum."
      />
    </section>
  );
}

const FIELDS = ["title", "instructions", "disabled", "tools", "skills", "mounts"];

function Settings() {
  const { slug, workflow, files, faults, apply } = useEditor();
  const caps = { file: files.config, keep: 0, placeholder: "No cap" };
  const hasField = ([first, ...rest]: (string | number)[]) =>
    FIELDS.includes(String(first)) || (first === "states" && rest.length > 0);
  return (
    <>
      <section className="stack">
        <Remarks remarks={faults([]).filter((fault) => !hasField(fault.keys))} />
        <TextAt label="Title" keys={["title"]} />
        <TextAt
          label="Instructions"
          keys={["instructions"]}
          rows={4}
          hint="Sent on every model call, in every state."
        />
        <Checkbox
          checked={workflow.disabled === true}
          onChange={({ target: { checked } }) =>
            apply((change) =>
              change.edit(change.file, (root) => set(root, ["disabled"], checked || undefined)),
            )
          }
        >
          Disabled
          <small>It opens no new turns. Parked sessions can still go on.</small>
        </Checkbox>
      </section>
      <Section id="spend" title="Spend caps">
        <Remarks
          remarks={faults(["spend", slug], files.config).filter(({ keys }) => keys.length === 2)}
        />
        <div className="pair">
          <NumberAt label="USD a session" keys={["spend", slug, "session"]} {...caps} />
          <NumberAt label="USD a day" keys={["spend", slug, "day"]} {...caps} />
        </div>
      </Section>
      <GrantLists />
    </>
  );
}
