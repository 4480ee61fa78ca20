import { useEffect, useState } from "react";
import { body } from "../api/client";
import { newKey, useAction } from "../api/hooks";
import { useEnvironment } from "../app/environment";
import { go, href } from "../app/route";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { listAt, textAt, textsAt } from "../yaml/paths";
import type { Json } from "../yaml/render";
import { useEditor } from "./context";
import { nameOf } from "./model";

const SET_BY_HOOKLINE = ["session", "trigger", "triggers", "last_decision"];
const CONTROLS: Record<string, string> = {
  integer: "number",
  number: "number",
  date: "date",
  "date-time": "datetime-local",
};

/** `state` is none for a pipeline or a script, which has one way in. */
export function StartTrial({ state, onClose }: { state?: string; onClose(): void }) {
  const { slug, file, workflow, states } = useEditor();
  const store = useEnvironment().draft;
  const triggers = states.find(({ id }) => id === state)?.triggers ?? ["manual"];
  const [trigger, setTrigger] = useState(
    triggers.includes("manual") ? "manual" : (triggers[0] ?? ""),
  );
  const [form, setForm] = useState(() => ({ texts: new Map<string, string>(), key: newKey() }));
  useEffect(() => void store.save(), [store]);

  const inputs = listAt(workflow, ["states", state ?? "", "triggers", trigger, "requires"]).filter(
    (input) => !SET_BY_HOOKLINE.includes(nameOf(input)),
  );
  // No input's name has a space.
  const bound = (name: string) => ({
    value: form.texts.get(name) ?? "",
    onChange: ({ target }: { target: { value: string } }) =>
      setForm({ texts: new Map(form.texts).set(name, target.value), key: newKey() }),
  });

  const start = useAction(
    async (api) => {
      const entries = inputs.map((input) => [
        nameOf(input),
        typedValue(input, bound(nameOf(input)).value),
      ]);
      const args = bound("its args").value.trim();
      const variables = args ? parsed("args", args) : Object.fromEntries(entries);
      await store.flush();
      return body(
        api.POST("/draft/workflows/{slug}/sessions", {
          params: { path: { slug }, header: { "idempotency-key": form.key } },
          body: { trigger, variables, message: bound("a message").value || null },
        }),
      );
    },
    {
      showsError: true,
      done: ({ id }) => {
        onClose();
        go(href("workflows", slug, { view: "sessions", session: id }));
      },
    },
  );

  return (
    <Dialog
      title="Start a trial"
      verb="Start"
      progress={start}
      onSubmit={start.mutate}
      onClose={onClose}
    >
      <p className="faint">
        It runs on a snapshot of the draft, which serves no traffic. Its model calls, tool calls and
        notices are real.
      </p>
      {triggers.length > 1 && (
        <Field label="Trigger">
          <select value={trigger} onChange={(event) => setTrigger(event.target.value)}>
            {triggers.map((each) => (
              <option key={each}>{each}</option>
            ))}
          </select>
        </Field>
      )}
      {inputs.map((input) => {
        const [name, type] = [nameOf(input), textAt(input, ["type"])];
        const options = type === "boolean" ? ["true", "false"] : textsAt(input, ["enum"]);
        const isJson = type === "array" || type === "object";
        const hint =
          textAt(input, ["description"]) ||
          (isJson ? `A JSON ${type}.` : type ? "" : "Text, or JSON.");
        return (
          <Field key={name} label={name} hint={hint}>
            {options.length ? (
              <select required {...bound(name)}>
                {["", ...options].map((option) => (
                  <option key={option}>{option}</option>
                ))}
              </select>
            ) : isJson ? (
              <textarea required className="mono" rows={2} {...bound(name)} />
            ) : (
              <input
                required
                type={CONTROLS[type]}
                step={type === "number" ? "any" : undefined}
                {...bound(name)}
              />
            )}
          </Field>
        );
      })}
      {file.endsWith(".mjs") ? (
        <Field label="args" hint="A JSON object.">
          <textarea className="mono" rows={3} {...bound("its args")} />
        </Field>
      ) : (
        <Field
          label="Message"
          hint={state ? "Optional. What a person would say." : "The pipeline's input."}
        >
          <textarea rows={2} {...bound("a message")} />
        </Field>
      )}
    </Dialog>
  );
}

function typedValue(input: Json, text: string): unknown {
  const type = textAt(input, ["type"]);
  if (type === "date-time") return new Date(text).toISOString();
  if (type === "integer" || type === "number") return Number(text);
  if (["boolean", "array", "object"].includes(type)) return parsed(nameOf(input), text);
  try {
    return type ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

function parsed(name: string, text: string) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`\`${name}\` is not JSON: ${(error as Error).message}`);
  }
}
