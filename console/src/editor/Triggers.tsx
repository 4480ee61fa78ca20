import { Plus, X } from "lucide-react";
import { useState } from "react";
import { href } from "../app/route";
import { Button } from "../ui/Button";
import { Remarks, SettledInput } from "../ui/fields";
import { toast } from "../ui/toasts";
import { at, type Keys, listAt, mappingAt, put, startsWith, textAt } from "../yaml/paths";
import { isMapping, type Json } from "../yaml/render";
import { Section, TextAt } from "./bound";
import { useEditor } from "./context";
import { nameOf } from "./model";
import { type Route, removeTrigger, renameInput, routesOf } from "./routes";
import { TriggerPicker } from "./TriggerPicker";

const TYPES = ["string", "integer", "number", "boolean", "date", "date-time", "array", "object"];

export function Triggers({ state }: { state: string }) {
  const { workflow } = useEditor();
  const [isPicking, setPicking] = useState(false);
  const ids = Object.keys(mappingAt(workflow, ["states", state, "triggers"]));
  const add = (
    <Button icon={Plus} label="Choose triggers" tone="quiet" onClick={() => setPicking(true)} />
  );
  return (
    <Section id="triggers" title="Triggers" action={add}>
      {ids.length === 0 && <small>With a trigger, sessions can start here.</small>}
      {ids.map((id) => (
        <Trigger key={id} state={state} id={id} />
      ))}
      {isPicking && <TriggerPicker state={state} onClose={() => setPicking(false)} />}
    </Section>
  );
}

function Trigger({ state, id }: { state: string; id: string }) {
  const editor = useEditor();
  const keys = ["states", state, "triggers", id];
  const isSchedule = textAt(editor.workflow, [...keys, "type"]) === "schedule";
  const inputs = listAt(editor.workflow, [...keys, "requires"]);
  const names = inputs.map(nameOf);
  const hasField = (key: unknown) => isSchedule && (key === "cron" || key === "timezone");

  function rename(from: string, to: string) {
    if (names.includes(to)) toast(`there is already an input named ${to}`, "bad");
    else if (!/^([a-z][a-z0-9_]*)?$/.test(to))
      toast("an input's name is a-z, then a-z, 0-9 and _", "bad");
    else editor.apply((change) => renameInput(change, state, id, from, to));
  }

  return (
    <fieldset className="box stack" aria-label={`Trigger ${id}`}>
      <header className="line">
        <b className="mono ellipsis grow">{id}</b>
        <Button
          icon={X}
          label={`Remove the trigger ${id}`}
          tone="quiet"
          onClick={() => editor.apply((change) => removeTrigger(change, state, id))}
        />
      </header>
      <Remarks
        remarks={editor.faults(keys).filter((fault) => !hasField(fault.keys[keys.length]))}
      />
      {isSchedule ? (
        <div className="pair">
          <TextAt label="Cron" keys={[...keys, "cron"]} isCode />
          <TextAt label="Time zone" keys={[...keys, "timezone"]} placeholder="UTC" />
        </div>
      ) : (
        <div className="inputs">
          {inputs.map((input, index) => (
            <Input key={index} input={input} keys={[...keys, "requires", index]} rename={rename} />
          ))}
          <SettledInput
            aria-label="Add a required input"
            placeholder="Add a required input"
            value=""
            onSettle={(name) => rename("", name)}
          />
        </div>
      )}
      {routesOf(editor.files)
        .filter((route) => route.trigger === id)
        .map((route) => (
          <Routed key={route.file + route.keys.join()} route={route} inputs={names} />
        ))}
    </fieldset>
  );
}

function Input(props: { input: Json; keys: Keys; rename(from: string, to: string): void }) {
  const { input, keys, rename } = props;
  const { apply } = useEditor();
  const [name, type] = [nameOf(input), textAt(input, ["type"])];
  function setType(wanted: string) {
    const { type: _, ...rest } = isMapping(input) ? input : { name, type };
    const value = wanted ? { ...rest, type: wanted } : Object.keys(rest).length > 1 ? rest : name;
    apply((change) => change.edit(change.file, (root) => put(root, keys, value)));
  }
  return (
    <div className="line">
      <SettledInput
        className="mono"
        aria-label={`Name of ${name}`}
        value={name}
        onSettle={(to) => rename(name, to)}
      />
      <select aria-label={`Type of ${name}`} value={type} onChange={(e) => setType(e.target.value)}>
        {[...new Set(["", ...TYPES, type])].map((each) => (
          <option key={each} value={each}>
            {each || "any"}
          </option>
        ))}
      </select>
      <Button
        icon={X}
        label={`Remove the input ${name}`}
        tone="quiet"
        onClick={() => rename(name, "")}
      />
    </div>
  );
}

/** The part of a deployment that leads to the trigger. */
function Routed({ route: { file, deployment, keys }, inputs }: { route: Route; inputs: string[] }) {
  const editor = useEditor();
  const root = editor.files.read(file);
  const mapped = [...new Set([...inputs, ...Object.keys(mappingAt(root, [...keys, "inputs"]))])];
  const secret = ["source", "secret", "secret"];
  const fields = [[...keys, "when"], ...mapped.map((name) => [...keys, "inputs", name]), secret];
  const elsewhere = [...editor.faults(["source"], file), ...editor.faults(keys, file)].filter(
    (fault) => !fields.some((field) => startsWith(fault.keys, field)),
  );
  return (
    <div className="routed stack">
      <small>
        Fired by the deployment <a href={href("files", "", { path: file })}>{deployment}</a>
      </small>
      {at(root, secret.slice(0, 2)) !== undefined &&
        !Array.isArray(at(root, secret.slice(0, 2))) && (
          <TextAt label="Name of its secret" file={file} keys={secret} isCode />
        )}
      <Remarks remarks={elsewhere} />
      <TextAt label="When" file={file} keys={[...keys, "when"]} placeholder="Always" isCode />
      {mapped.map((name) => (
        <TextAt
          key={name}
          label={`Value of ${name}`}
          file={file}
          keys={[...keys, "inputs", name]}
          keep={2}
          placeholder={`body.${name}`}
          isCode
        />
      ))}
    </div>
  );
}
