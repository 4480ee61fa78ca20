/** Controls that show, and edit, the value at some keys of a file. */

import { FileCode } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { select, useRoute } from "../app/route";
import { Button } from "../ui/Button";
import { Field, SettledInput, Tags } from "../ui/fields";
import { toast } from "../ui/toasts";
import { at, type Keys, put, set, textAt, textsAt } from "../yaml/paths";
import type { Json } from "../yaml/render";
import { useEditor } from "./context";

interface Bound {
  label: string;
  keys: Keys;
  /** Default: the workflow's. */
  file?: string;
  hint?: ReactNode;
  placeholder?: string;
  /** How many of the keys stay when the value is emptied. Default: all but the last. */
  keep?: number;
}

function useBinding({ label, hint, keys, file: other, keep }: Bound) {
  const editor = useEditor();
  const file = other ?? editor.file;
  return {
    root: editor.files.read(file),
    field: { label, hint, remarks: editor.faults(keys, file) },
    write: (value: Json | undefined, { keepsKey = false } = {}) =>
      editor.apply(
        (change) =>
          change.edit(file, (root) =>
            keepsKey ? put(root, keys, value ?? "") : set(root, keys, value, keep),
          ),
        [file, ...keys].join(),
      ),
  };
}

export function TextAt(props: Bound & { rows?: number; isCode?: boolean }) {
  const { root, field, write } = useBinding(props);
  // Its key, with any comment, stays while the text is being typed anew.
  const isEmptied = at(root, props.keys) === "";
  const Control = props.rows ? "textarea" : "input";
  return (
    <Field {...field}>
      <Control
        rows={props.rows}
        className={props.isCode ? "mono" : undefined}
        spellCheck={!props.isCode}
        placeholder={props.placeholder}
        value={shown(at(root, props.keys))}
        onChange={({ target }) => write(target.value, { keepsKey: true })}
        onBlur={({ target }) => isEmptied && write(target.value)}
      />
    </Field>
  );
}

export function NumberAt(props: Bound) {
  const { root, field, write } = useBinding(props);
  return (
    <Field {...field}>
      <SettledInput
        inputMode="decimal"
        placeholder={props.placeholder}
        value={shown(at(root, props.keys))}
        onSettle={(text) => {
          if (/^(\d+\.?\d*|\.\d+)?$/.test(text)) write(text ? Number(text) : undefined);
          else toast(`${props.label} takes a number, such as 2.5`, "bad");
        }}
      />
    </Field>
  );
}

export function TagsAt(props: Bound) {
  const { root, field, write } = useBinding(props);
  return (
    <Field {...field}>
      <Tags placeholder={props.placeholder} values={textsAt(root, props.keys)} onValues={write} />
    </Field>
  );
}

/** `options` has the text of each value. The value "" removes the key. */
export function ChoiceAt(props: Bound & { options: [value: string, text: string][] }) {
  const { root, field, write } = useBinding(props);
  const value = textAt(root, props.keys);
  const options = new Map(props.options);
  if (!options.has(value)) options.set(value, value);
  return (
    <Field {...field}>
      <select value={value} onChange={(event) => write(event.target.value)}>
        {[...options].map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </Field>
  );
}

export function ScriptAt(props: Bound) {
  const { files, workflow } = useEditor();
  const source = files.folder + textAt(workflow, props.keys);
  return (
    <div className="with-button">
      <TextAt {...props} isCode />
      {files.text(source) !== null && (
        <Button icon={FileCode} label="Edit the script" onClick={() => select({ source })} />
      )}
    </div>
  );
}

/** A part of the inspector. A link can name it, and it is then brought into view. */
export function Section(props: {
  id: string;
  title: string;
  action?: ReactNode;
  children: ReactNode;
}) {
  const element = useRef<HTMLElement>(null);
  const { section, state } = useRoute().params;
  const target = section === props.id && (state ?? "workflow");
  useEffect(() => {
    if (target) element.current?.scrollIntoView({ block: "start" });
  }, [target]);
  return (
    <section
      ref={element}
      id={props.id}
      className="stack"
      aria-label={props.title}
      data-target={Boolean(target)}
    >
      <header className="line">
        <h3 className="grow">{props.title}</h3>
        {props.action}
      </header>
      {props.children}
    </section>
  );
}

/** A `{var: name}` in place of text must not look like nothing. */
function shown(value: Json | undefined): string {
  return typeof value === "object" && value ? JSON.stringify(value) : textAt(value, []);
}
