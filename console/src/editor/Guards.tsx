import { useState } from "react";
import type { Schemas } from "../api/client";
import { useRead } from "../api/hooks";
import { Dialog } from "../ui/Dialog";
import { Checkbox, Field, Remarks, SettledInput, Tags } from "../ui/fields";
import { Failure } from "../ui/notices";
import { at, type Keys, mappingAt, put, set, textsAt } from "../yaml/paths";
import { isMapping, type Json } from "../yaml/render";
import { useEditor } from "./context";
import type { Side } from "./grants";
import { nameOf } from "./model";

type Hints = Schemas["Hints"];

const SOURCES = [
  ["patterns", "The tool's examples"],
  ["variables", "Matching variable"],
  ["values", "Recent values"],
] as const;

/** Edits the guards of the grant or the denial at `keys`. */
export function Guards({ keys, side, onClose }: { keys: Keys; side: Side; onClose(): void }) {
  const editor = useEditor();
  const entry = at(editor.workflow, keys) as Json;
  const tool = nameOf(entry);
  const [typed, setTyped] = useState<string[]>([]);
  const query = useRead(["guards", editor.slug, tool], (api) =>
    api.GET("/draft/workflows/{slug}/guards", {
      params: { path: { slug: editor.slug }, query: { tool } },
    }),
  );
  const hints = new Map(query.data?.items.map((each) => [each.argument, each]));
  const names = new Set([...hints.keys(), ...Object.keys(mappingAt(entry, ["args"])), ...typed]);

  function write(within: Keys, globs: string[]) {
    const next = isMapping(entry) ? structuredClone(entry) : { tool };
    set(next, within, globs.length === 1 ? globs[0] : globs, 0);
    const value = Object.keys(next).length === 1 ? tool : next;
    editor.apply((change) => change.edit(change.file, (root) => put(root, keys, value)));
  }
  const guard = (name: string, within: Keys) => (
    <Guard
      key={within.join()}
      name={name}
      hints={hints.get(name)}
      globs={textsAt(entry, within)}
      onGlobs={(globs) => write(within, globs)}
    />
  );

  // It opens once its first field is there to take the focus.
  if (query.isPending) return null;
  return (
    <Dialog title={`Guard ${tool}`} onClose={onClose}>
      <p className="faint">
        The call is {side === "allow" ? "allowed" : "forbidden"} when each guarded argument matches
        one of its globs. A glob may name a variable.
      </p>
      <Remarks remarks={editor.faults(keys)} />
      <Failure error={query.error} />
      {[...names].map((name) => guard(name, ["args", name]))}
      {at(entry, ["paths"]) !== undefined && guard("Every path", ["paths"])}
      <Field
        label="Another argument"
        hint="A dotted name, such as body.amount, reaches a nested one."
      >
        <SettledInput className="mono" value="" onSettle={(name) => setTyped([...typed, name])} />
      </Field>
    </Dialog>
  );
}

function Guard(props: {
  name: string;
  hints?: Hints;
  globs: string[];
  onGlobs(globs: string[]): void;
}) {
  const { name, hints, globs, onGlobs } = props;
  const options = hints?.options ?? [];
  const isOption = (glob: string) => options.includes(glob);
  const offered = new Set([...globs, ...options]);
  return (
    <fieldset className="guard">
      <legend className="mono">{name}</legend>
      {hints?.description && <small>{hints.description}</small>}
      {options.length > 0 && (
        <div className="options">
          {options.map((option) => (
            <Checkbox
              key={option}
              checked={globs.includes(option)}
              onChange={({ target }) =>
                onGlobs(
                  target.checked ? [...globs, option] : globs.filter((each) => each !== option),
                )
              }
            >
              {option}
            </Checkbox>
          ))}
        </div>
      )}
      <Tags
        aria-label={`Globs for ${name}`}
        placeholder={globs.length ? "Or…" : "Any value"}
        values={globs.filter((glob) => !isOption(glob))}
        onValues={(values) => onGlobs([...new Set([...globs.filter(isOption), ...values])])}
      />
      {SOURCES.map(([source, title]) => {
        const fresh =
          hints?.[source].filter((glob) => !offered.has(glob) && offered.add(glob)) ?? [];
        return (
          fresh.length > 0 && (
            <div key={source} className="suggestions">
              <small>{title}</small>
              {fresh.map((glob) => (
                <button
                  key={glob}
                  type="button"
                  className="tag"
                  onClick={() => onGlobs([...globs, glob])}
                >
                  {glob}
                </button>
              ))}
            </div>
          )
        );
      })}
    </fieldset>
  );
}
