import { Funnel, Plus, X } from "lucide-react";
import { useState } from "react";
import { SUB_WORKFLOW } from "../graph/StateCard";
import { Button } from "../ui/Button";
import { Checkbox, Remarks } from "../ui/fields";
import { at, type Keys, listAt, put, set } from "../yaml/paths";
import type { Json, Mapping } from "../yaml/render";
import { Section } from "./bound";
import { useEditor } from "./context";
import { Guards } from "./Guards";
import * as grants from "./grants";
import { contractOf, nameOf } from "./model";
import { Picker } from "./Picker";

const TITLES = { tools: "Tools", workflows: "Sub-workflows", skills: "Skills", mounts: "Mounts" };

interface Place {
  resource: grants.Resource;
  /** None for the lists of the whole workflow. */
  state?: string;
}

export function GrantLists({ state }: { state?: string }) {
  return (Object.keys(TITLES) as grants.Resource[]).map((resource) => (
    <Section key={resource} id={resource} title={TITLES[resource]}>
      <div className="grants">
        <List resource={resource} state={state} side="allow" />
        <List resource={resource} state={state} side="forbid" />
      </div>
    </Section>
  ));
}

function List({ resource, state, side }: Place & { side: grants.Side }) {
  const editor = useEditor();
  const [isPicking, setPicking] = useState(false);
  const { workflow } = editor;
  const keys = grants.listKeys(resource, side, state);
  const verb = side === "allow" ? "Grant" : "Forbid";
  const title = `${verb} ${TITLES[resource].toLowerCase()}`;

  // Under contract 3, to write this list at all switches the default tools off.
  const replacesDefaults = keys.join() === "tools,allow_always" && contractOf(workflow) !== 2;
  const implied = replacesDefaults && !at(workflow, keys) ? grants.defaultTools(editor) : [];
  const written = listAt(workflow, keys);
  const own = (entries: Json[]) => entries.filter((entry) => grants.belongs(entry, resource));
  const inherited =
    state === undefined ? [] : own(listAt(workflow, grants.listKeys(resource, side)));

  function write(entries: Json[]) {
    const isDefault = grants.defaultTools(editor).join() === entries.join();
    editor.apply((change) =>
      change.edit(change.file, (root) =>
        replacesDefaults && !isDefault
          ? put(root, keys, entries)
          : set(root, keys, replacesDefaults ? [] : entries, state === undefined ? 0 : 2),
      ),
    );
  }

  return (
    <div>
      <header className="line">
        <h4 className="grow">{verb}</h4>
        <Button
          icon={Plus}
          label={title}
          tone="quiet"
          disabled={!editor.tools}
          onClick={() => setPicking(true)}
        />
      </header>
      <ul aria-label={title}>
        {written.map(
          (entry, index) =>
            grants.belongs(entry, resource) && (
              <Entry
                key={index}
                {...{ resource, state, side, entry }}
                keys={[...keys, index]}
                onRemove={() => write(written.toSpliced(index, 1))}
              />
            ),
        )}
        {own(implied).length > 0 && (
          <li className="inherited">The {implied.length} default tools</li>
        )}
        {inherited.map((entry, index) => (
          <Entry key={`inherited ${index}`} {...{ resource, state, side, entry }} />
        ))}
      </ul>
      {isPicking && (
        <Picker
          title={title}
          collections={grants.collectionsOf(editor, resource, side)}
          chosen={own([...implied, ...written]).map(grants.idOf)}
          isOpenEnded={resource === "tools"}
          onClose={() => setPicking(false)}
          onPick={(added, removed) => {
            const kept = [...implied, ...written].filter((e) => !removed.includes(grants.idOf(e)));
            if (added.length || removed.length) write([...kept, ...added.map(grants.entryFor)]);
          }}
        />
      )}
    </div>
  );
}

/** Without `keys` it is the whole workflow's, shown in a state. */
function Entry(props: Place & { side: grants.Side; entry: Json; keys?: Keys; onRemove?(): void }) {
  const { resource, state, side, entry, keys } = props;
  const editor = useEditor();
  const [isGuarding, setGuarding] = useState(false);
  const name = grants.idOf(entry).replace(SUB_WORKFLOW, "");
  const denier = side === "allow" && grants.deniedBy(editor.workflow, entry, resource, state);
  const remarks = keys ? editor.faults(keys).filter((fault) => fault.blocks || !denier) : [];
  const isWritable = editor.draft.inventory.mounts.some((m) => m.name === name && m.writable);

  function setAccess(writes: boolean) {
    const mount: Mapping = { mount: nameOf(entry), access: "read_write" };
    editor.apply((change) =>
      change.edit(change.file, (root) => put(root, keys ?? [], writes ? mount : nameOf(entry))),
    );
  }

  return (
    <li
      className={keys ? undefined : "inherited"}
      data-cancelled={Boolean(denier)}
      data-unresolved={keys && grants.isUnresolved(editor, entry, keys)}
    >
      <div className="line">
        <code className="grow">{name}</code>
        {keys && (resource === "tools" || resource === "workflows") && name !== "*" && (
          <Button
            icon={Funnel}
            label={`Guard ${name}`}
            tone="quiet"
            data-on={grants.isGuarded(entry)}
            onClick={() => setGuarding(true)}
          />
        )}
        {keys && <Button icon={X} label={`Remove ${name}`} tone="quiet" onClick={props.onRemove} />}
      </div>
      {!keys && !denier && <small>Workflow-wide</small>}
      {denier && (
        <small data-tone="warn">
          Cancelled by <code>{denier}</code>
        </small>
      )}
      {keys && resource === "mounts" && side === "allow" && isWritable && (
        <Checkbox
          checked={at(entry, ["access"]) === "read_write"}
          onChange={(e) => setAccess(e.target.checked)}
        >
          May write
        </Checkbox>
      )}
      <Remarks remarks={remarks} />
      {isGuarding && keys && <Guards keys={keys} side={side} onClose={() => setGuarding(false)} />}
    </li>
  );
}
