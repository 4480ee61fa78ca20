import { ArrowRight, CircleAlert, Plus } from "lucide-react";
import { useRef, useState } from "react";
import { here, select } from "../app/route";
import type { Texts } from "../draft/store";
import type { Outline } from "../graph/geometry";
import { COLORS, ICONS, KINDS } from "../graph/looks";
import { Button } from "../ui/Button";
import { Field, type Remark, Remarks, Segments, SettledInput } from "../ui/fields";
import { words } from "../ui/format";
import { set, textAt } from "../yaml/paths";
import { ChoiceAt, ScriptAt, Section, TagsAt, TextAt } from "./bound";
import { unnamed, useEditor } from "./context";
import { GrantLists } from "./GrantLists";
import { Hooks } from "./Hooks";
import { contractOf, type Kind, SLUG, SLUG_ADVICE, slugOf, unused } from "./model";
import { Picker } from "./Picker";
import { renameInGraph, renameState } from "./rename";
import { choose } from "./selection";
import { connect, removeTransition, setKind } from "./states";
import { Triggers } from "./Triggers";

const GRANTS = ["tools", "skills", "mounts"];
const FIELDS: Record<Kind, string[]> = {
  agent: ["instructions", "model", "before", "after", ...GRANTS],
  grader: ["instructions", "model", ...GRANTS],
  human: ["instructions", "approvers", "evidence"],
  code: ["script", ...GRANTS],
};
const SHARED_FIELDS = ["title", "triggers", "transitions", "on_error"];
const BRIEFS = {
  agent: "What the agent is to do here.",
  grader: "What to judge, in order to choose a transition.",
  human: "What approvers read. It may name variables.",
};

export function StateInspector({ state }: { state: Outline }) {
  const { workflow, files, draft, faults, apply } = useEditor();
  const { id, type } = state;
  const keys = ["states", id];
  const has = (field: unknown) => [...SHARED_FIELDS, ...FIELDS[type]].includes(String(field));

  const lastKind = useRef<{ id: string; before: Texts; after: Texts }>(undefined);
  const only3 = contractOf(workflow) === 2 ? "It needs contract 3, which has no hooks" : undefined;

  // A change that follows another starts from before that: passing through a kind costs nothing.
  function changeKind(kind: Kind) {
    const last = lastKind.current;
    const follows =
      last?.id === id && Object.entries(last.after).every(([p, t]) => files.text(p) === t);
    apply((change) => {
      Object.assign(change.texts, follows ? last.before : {});
      setKind(change, id, kind);
      const before = Object.fromEntries(Object.keys(change.texts).map((p) => [p, files.text(p)]));
      lastKind.current = {
        id,
        before: { ...before, ...(follows && last.before) },
        after: change.texts,
      };
    }, `kind of ${id}`);
  }

  return (
    <>
      <section className="stack">
        <Remarks remarks={faults(keys).filter((fault) => !has(fault.keys[2]))} />
        <Names id={id} />
        <Segments
          label="Kind"
          value={type}
          options={{ agent: "Agent", human: "Human", code: "Code", grader: "Grader" }}
          barred={{ code: only3, grader: only3 }}
          onChange={changeKind}
        />
        {type === "code" ? (
          <ScriptAt label="Script" keys={[...keys, "script"]} />
        ) : (
          <TextAt
            label="Instructions"
            keys={[...keys, "instructions"]}
            rows={4}
            placeholder={BRIEFS[type]}
          />
        )}
        {has("model") &&
          (draft.inventory.models.length > 1 || faults([...keys, "model"]).length > 0) && (
            <ChoiceAt
              label="Model"
              keys={[...keys, "model"]}
              options={[
                ["", "The workflow's"],
                ...draft.inventory.models.map((m): [string, string] => [m, m]),
              ]}
            />
          )}
        {type === "human" && (
          <>
            <TagsAt
              label="Approvers"
              keys={[...keys, "approvers"]}
              placeholder="Add an address"
              hint="Each gets a link. With none, any operator decides."
            />
            <TagsAt
              label="Evidence"
              keys={[...keys, "evidence"]}
              placeholder="Add a file, such as scratchpad/claim.txt"
            />
          </>
        )}
      </section>
      <Transitions state={state} />
      <Triggers state={id} />
      {has("before") && <Hooks state={id} />}
      {has("tools") && <GrantLists state={id} />}
      <Appearance state={state} />
    </>
  );
}

function Names({ id }: { id: string }) {
  const { slug, workflow, states, faults, apply } = useEditor();
  const [refusal, setRefusal] = useState<{ of: string; remark: Remark }>();
  const keys = ["states", id, "title"];
  const isTaken = (name: string) => name !== id && states.some((state) => state.id === name);

  function setTitle(title: string) {
    const follows = unnamed.has(`${slug}/${id}`);
    const next = follows ? unused(slugOf(title) || "state", isTaken) : id;
    const isDone = apply((change) => {
      change.edit(change.file, (root) => set(root, keys, title));
      if (next !== id) renameInGraph(change, id, next);
      return true;
    }, "title");
    if (!isDone || next === id) return;
    unnamed.add(`${slug}/${next}`);
    select({ state: next, section: null });
  }

  function setId(next: string) {
    const message = !SLUG.test(next) ? SLUG_ADVICE : isTaken(next) && `Another state is ${next}.`;
    setRefusal(message ? { of: id, remark: { severity: "error", message } } : undefined);
    const isDone =
      !message &&
      apply((change) => {
        renameState(change, id, next);
        return true;
      });
    if (!isDone) return;
    unnamed.delete(`${slug}/${next}`);
    select({ state: next, section: null });
  }

  return (
    <>
      <Field label="Title" remarks={faults(keys)}>
        <input
          name="title"
          value={textAt(workflow, keys)}
          onChange={(e) => setTitle(e.target.value)}
        />
      </Field>
      <Field label="Identifier" remarks={refusal?.of === id ? [refusal.remark] : []}>
        <SettledInput className="mono" value={id} onSettle={setId} />
      </Field>
    </>
  );
}

function Transitions({ state }: { state: Outline }) {
  const { states, faults, apply } = useEditor();
  const keys = ["states", state.id, "transitions"];
  const named = new Map(states.map(({ id, title }) => [id, title ?? id]));
  const [isPicking, setPicking] = useState(false);

  function pick(added: string[], removed: string[]) {
    const [first] =
      apply((change) => {
        for (const [index, { to }] of [...state.transitions.entries()].reverse()) {
          if (removed.includes(to)) removeTransition(change, state.id, index);
        }
        return added.map((to) => connect(change, state.id, to));
      }) ?? [];
    if (first !== undefined) choose({ state: state.id, transition: first }, { focus: "textarea" });
  }

  const add = (
    <Button icon={Plus} label="Choose transitions" tone="quiet" onClick={() => setPicking(true)} />
  );
  return (
    <Section id="transitions" title="Transitions" action={add}>
      <Remarks remarks={faults(keys).filter((fault) => fault.keys.length === keys.length)} />
      {state.transitions.length > 0 && (
        <ul className="boxes links">
          {state.transitions.map(({ to, type, description }, index) => (
            <li key={index}>
              <a className="line" href={here({ transition: String(index), section: null })}>
                <ArrowRight />
                <b>{named.get(to) ?? to}</b>
                <span className="faint ellipsis grow">{description}</span>
                {type !== "none" && <span className="tag">{words(type)}</span>}
                {faults([...keys, index]).length > 0 && (
                  <CircleAlert data-tone="bad" aria-label="It has a problem" />
                )}
              </a>
            </li>
          ))}
        </ul>
      )}
      {state.transitions.length === 0 && <small>With none, the turn ends here.</small>}
      <ChoiceAt
        label="On error"
        keys={["states", state.id, "on_error"]}
        options={[["", "Fail the session"], ...named]}
      />
      {isPicking && (
        <Picker
          title="Choose transitions"
          collections={[{ name: "States", items: [...named].map(([id, name]) => ({ id, name })) }]}
          chosen={state.transitions.map(({ to }) => to)}
          onPick={pick}
          onClose={() => setPicking(false)}
        />
      )}
    </Section>
  );
}

function Appearance({ state }: { state: Outline }) {
  const { apply } = useEditor();
  const choice = (key: "color" | "icon", name: string) => {
    const usual = KINDS[state.type][key];
    const keys = ["states", state.id, "metadata", key];
    return (
      <input
        type="radio"
        name={key}
        aria-label={name}
        checked={name === (state.metadata[key] ?? usual)}
        onChange={() =>
          apply((change) =>
            change.edit(change.file, (root) => set(root, keys, name === usual ? "" : name, 2)),
          )
        }
      />
    );
  };
  return (
    <Section id="appearance" title="Appearance">
      <div className="swatches" role="radiogroup" aria-label="Colour">
        {COLORS.map((color) => (
          <span key={color} data-color={color} title={color}>
            {choice("color", color)}
          </span>
        ))}
      </div>
      <div className="swatches" role="radiogroup" aria-label="Icon">
        {[...ICONS].map(([name, Icon]) => (
          <span key={name} title={name}>
            {choice("icon", name)}
            <Icon />
          </span>
        ))}
      </div>
    </Section>
  );
}
