import { Download, ListOrdered, Plus, SquareCode, Trash2, Upload, Workflow } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { Schemas } from "../api/client";
import { useAction } from "../api/hooks";
import { useEnvironment } from "../app/environment";
import { href, useRoute } from "../app/route";
import { changedPaths, changeOf, type Draft, useDraft } from "../draft/hooks";
import { SaveStatus, SaveTrouble } from "../draft/Saving";
import { unnamed } from "../editor/context";
import { Workspace } from "../editor/Workspace";
import { Button } from "../ui/Button";
import { Badge, PageHeader } from "../ui/display";
import { count, download } from "../ui/format";
import { Awaited, Empty } from "../ui/notices";
import { DeleteWorkflow } from "./DeleteWorkflow";
import { NewWorkflow } from "./NewWorkflow";
import { type Seed, seedFrom } from "./seeds";

const ICONS = { machine: Workflow, pipeline: ListOrdered, script: SquareCode };

export default function Workflows() {
  const { id } = useRoute();
  const query = useDraft();
  if (!query.data) return <Awaited query={query} />;
  return id ? <Workspace key={id} draft={query.data} slug={id} /> : <All draft={query.data} />;
}

function All({ draft }: { draft: Draft }) {
  const chooser = useRef<HTMLInputElement>(null);
  const [creating, setCreating] = useState<{ imported?: Seed }>();
  const importing = useAction((_, file: File) => seedFrom(file), {
    done: (imported) => setCreating({ imported }),
  });
  useEffect(() => unnamed.clear(), []);
  const { workflows } = draft.inventory;
  const deleted = draft.changes.removed
    .flatMap((path) => /^workflows\/([^/]+)\/workflow\.\w+$/.exec(path)?.[1] ?? [])
    .filter((slug) => !workflows.some(({ name }) => name === slug));
  return (
    <>
      <PageHeader title="Workflows">
        <Button icon={Upload} disabled={draft.read_only} onClick={() => chooser.current?.click()}>
          Import
        </Button>
        <Button icon={Plus} disabled={draft.read_only} onClick={() => setCreating({})}>
          New workflow
        </Button>
        <SaveStatus draft={draft} />
      </PageHeader>
      <input
        ref={chooser}
        type="file"
        accept=".yaml,.yml"
        hidden
        onChange={({ target }) => {
          if (target.files?.[0]) importing.mutate(target.files[0]);
          target.value = "";
        }}
      />
      <SaveTrouble draft={draft} />
      {workflows.length + deleted.length === 0 ? (
        <Empty icon={Workflow} title="No workflows yet">
          Draw one, start from a template, or import a YAML file.
        </Empty>
      ) : (
        <div className="page-body">
          <ul className="card workflows" aria-label="Workflows">
            {workflows.map((workflow) => (
              <Row key={workflow.name} draft={draft} workflow={workflow} />
            ))}
            {deleted.map((slug) => (
              <li key={slug}>
                <span className="state-icon" data-color="grey">
                  <Trash2 />
                </span>
                <a href={href("changes")}>
                  <s>{slug}</s>
                  <small>It is served until you publish.</small>
                </a>
                <Badge status="removed">Deleted</Badge>
              </li>
            ))}
          </ul>
        </div>
      )}
      {creating && (
        <NewWorkflow draft={draft} {...creating} onClose={() => setCreating(undefined)} />
      )}
    </>
  );
}

function Row({ draft, workflow }: { draft: Draft; workflow: Schemas["DraftWorkflow"] }) {
  const { name, file, kind, title } = workflow;
  const store = useEnvironment().draft;
  const [isDeleting, setDeleting] = useState(false);
  const Icon = ICONS[kind];
  const isOwn = (path: string) => path.startsWith(`workflows/${name}/`);
  const errors = draft.problems.filter((fault) => fault.severity === "error" && isOwn(fault.file));
  const sources = draft.inventory.deployments.filter(({ routes }) =>
    routes.some((route) => route.workflow === name),
  );
  const save = useAction(async () => {
    await store.open([file], draft.files);
    download(file.replace(/.*\./, `${name}.`), store.text(file) ?? "");
  });
  return (
    <li>
      <span className="state-icon" data-color="violet" title={kind}>
        <Icon />
      </span>
      <a href={href("workflows", name)}>
        <b className="ellipsis">{title ?? name}</b>
        <small className="ellipsis">
          {[
            name,
            kind !== "machine" && kind,
            sources.length && `from ${sources.map((each) => each.name).join(", ")}`,
          ]
            .filter(Boolean)
            .join(" · ")}
        </small>
      </a>
      {errors.length > 0 && <Badge status="error">{count(errors.length, "error")}</Badge>}
      {workflow.disabled && <Badge status="disabled" />}
      {changeOf(draft.changes, file) === "added" ? (
        <Badge status="changed">Not published</Badge>
      ) : (
        changedPaths(draft.changes).some(isOwn) && <Badge status="changed" />
      )}
      <Button
        icon={Download}
        label={`Download ${name}`}
        tone="quiet"
        onClick={() => save.mutate()}
      />
      <Button
        icon={Trash2}
        label={`Delete ${name}`}
        tone="quiet"
        disabled={draft.read_only}
        onClick={() => setDeleting(true)}
      />
      {isDeleting && (
        <DeleteWorkflow draft={draft} workflow={workflow} onClose={() => setDeleting(false)} />
      )}
    </li>
  );
}
