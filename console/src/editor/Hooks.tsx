import { Plus, X } from "lucide-react";
import { useState } from "react";
import { Button } from "../ui/Button";
import { Remarks } from "../ui/fields";
import { words } from "../ui/format";
import { at, drop, type Keys, listAt, mappingAt, put, textsAt } from "../yaml/paths";
import type { Json } from "../yaml/render";
import { NumberAt, ScriptAt, Section, TextAt } from "./bound";
import type { Change } from "./change";
import { useEditor } from "./context";
import { contractOf } from "./model";
import { Picker } from "./Picker";
import { addScript } from "./states";

const KINDS = [
  { name: "rubric", description: "A model judges by your instructions." },
  { name: "script", description: "JavaScript gives the verdict." },
];
const STARTER = `// Return ok(), veto(reason) or correct(reason).
export default async ({ variables, tools }) => {
  return ok();
};
`;

export function Hooks({ state }: { state: string }) {
  const { workflow, tools, apply } = useEditor();
  const sides = ["before", "after"];
  const hooks = sides.flatMap((side) => {
    const keys = ["states", state, side];
    const isList = Array.isArray(at(workflow, keys));
    return listAt(workflow, keys).map((_, index) => ({
      side,
      keys: isList ? [...keys, index] : keys,
    }));
  });

  const [isPicking, setPicking] = useState(false);
  const kinds = [...KINDS, ...(tools?.hooks ?? [])];
  const isPossible = contractOf(workflow) !== 3;

  const add = isPossible && (
    <Button icon={Plus} label="Add hooks" tone="quiet" onClick={() => setPicking(true)} />
  );
  return (
    <Section id="hooks" title="Hooks" action={add}>
      {hooks.map(({ side, keys }) => (
        <Hook key={keys.join()} side={side} keys={keys} />
      ))}
      {!isPossible && (
        <small>
          This workflow has contract 3, which checks with code and grader states instead.
        </small>
      )}
      {isPicking && (
        <Picker
          title="Add hooks"
          collections={sides.map((side) => ({
            name: `${words(side)} the state`,
            items: kinds.map(({ name, description }) => ({
              id: `${side} ${name}`,
              name: words(name),
              description,
            })),
          }))}
          chosen={[]}
          onClose={() => setPicking(false)}
          onPick={(added) =>
            apply((change) => {
              for (const id of added)
                addHook(change, state, ...(id.split(" ") as [string, string]));
            })
          }
        />
      )}
    </Section>
  );
}

function addHook(change: Change, state: string, side: string, kind: string): void {
  let hook: Json = { [kind]: kind === "rubric" ? { instructions: "" } : "" };
  if (kind === "script") hook = { script: addScript(change, `hooks/${state}-${side}`, STARTER) };
  const keys = ["states", state, side];
  const declared = ["extensions", "hooks"];
  change.edit(change.file, (root) => {
    put(root, keys, [...listAt(root, keys), hook]);
    if (!["script", "rubric", ...textsAt(root, declared)].includes(kind)) {
      put(root, declared, [...listAt(root, declared), kind]);
    }
  });
}

function Hook({ side, keys }: { side: string; keys: Keys }) {
  const { workflow, faults, apply } = useEditor();
  const kind =
    Object.keys(mappingAt(workflow, keys)).find((key) => key !== "max_iterations") ?? "script";
  const own = kind === "rubric" ? [...keys, "rubric"] : keys;
  return (
    <fieldset className="box stack" aria-label={`${words(kind)} ${side}`}>
      <header className="line">
        <b className="grow">
          {words(kind)}, {side}
        </b>
        <Button
          icon={X}
          label="Remove the hook"
          tone="quiet"
          onClick={() => apply((change) => change.edit(change.file, (root) => drop(root, keys, 2)))}
        />
      </header>
      <Remarks remarks={faults(keys).filter((fault) => fault.keys.length <= own.length)} />
      {kind === "script" && <ScriptAt label="Script" keys={[...keys, "script"]} />}
      {kind === "rubric" && (
        <TextAt label="What must hold" keys={[...own, "instructions"]} rows={3} />
      )}
      {kind !== "script" && kind !== "rubric" && <TextAt label="Value" keys={[...keys, kind]} />}
      {side === "after" && (kind === "script" || kind === "rubric") && (
        <NumberAt label="Corrections allowed" keys={[...own, "max_iterations"]} placeholder="0" />
      )}
    </fieldset>
  );
}
