import { FlaskConical, Pencil, Play, Plus, Square } from "lucide-react";
import { type ReactNode, useState } from "react";
import { body, type Schemas } from "../api/client";
import { LIVE, useAction, useRead } from "../api/hooks";
import { useEnvironment } from "../app/environment";
import { here, select, useRoute } from "../app/route";
import { trailOf } from "../graph/trail";
import { SessionGraph } from "../session/SessionGraph";
import { Button } from "../ui/Button";
import { Badge } from "../ui/display";
import { Checkbox } from "../ui/fields";
import { dollars, MOMENT } from "../ui/format";
import { Message } from "../ui/Message";
import { Empty, Failure, Notice } from "../ui/notices";
import { textAt } from "../yaml/paths";
import { useEditor } from "./context";
import { unused } from "./model";

type Evaluation = Schemas["WholeEvaluation"];
type Result = Schemas["CaseResult"];

const STARTER = `title: A new case
description: Say what it shows.
variables: {}
steps:
  - send: Hello
  - succeeded: true
`;

/** The workflow's cases, beside `editing` or else beside the sessions of a run of them. */
export function Evaluations({ editing }: { editing: ReactNode }) {
  const { slug, files, draft, apply } = useEditor();
  const { params } = useRoute();
  const listed = useRead(
    ["evaluations"],
    (api) => api.GET("/evaluations", { params: { query: { limit: 200 } } }),
    { every: LIVE },
  );
  const runs = listed.data?.items.filter(
    ({ asked }) =>
      asked.workflows?.includes(slug) || !(asked.workflows?.length || asked.deployments?.length),
  );
  const id = params.run ?? runs?.[0]?.id ?? "";
  const brief = runs?.find((each) => each.id === id);
  const run = useRead(
    ["evaluation", id],
    (api) => api.GET("/evaluations/{id}", { params: { path: { id } } }),
    { enabled: id !== "", every: brief?.finished_at ? 5 * LIVE : LIVE / 4 },
  ).data;

  const folder = `${files.folder}tests/`;
  const paths = files
    .paths()
    .filter((path) => path.startsWith(folder) && /\.test\.ya?ml$/.test(path));
  const results = new Map(run?.cases.map((result) => [result.file, result]));
  const chosen = params.case ?? paths[0];

  function addCase() {
    const path = `${folder}${unused("case", (name) => paths.includes(`${folder}${name}.test.yaml`))}.test.yaml`;
    apply((change) => Object.assign(change.texts, { [path]: STARTER }));
    select({ case: path, source: path, view: null });
  }

  return (
    <div className="panes">
      <aside className="pane side" aria-label="Cases">
        <header className="pane-header">
          <h2 className="grow">Cases</h2>
          <Button
            icon={Plus}
            label="New case"
            tone="quiet"
            disabled={draft.read_only}
            onClick={addCase}
          />
        </header>
        {paths.length === 0 ? (
          <Empty icon={FlaskConical} title="No cases">
            A case sends a session messages, and says what must come of them.
          </Empty>
        ) : (
          <ul className="pane-body cases">
            {paths.map((path) => (
              <li key={path} aria-current={path === (editing ? params.source : chosen)}>
                <a className="grow" href={here({ case: path, view: "sessions", source: null })}>
                  <b>{textAt(files.read(path), ["title"]) || path.slice(folder.length)}</b>
                  <Badge
                    status={
                      results.get(path)?.verdict ?? (run && !run.finished_at ? "queued" : "not_run")
                    }
                  />
                </a>
                <Button
                  icon={Pencil}
                  label={`Edit ${path.slice(folder.length)}`}
                  tone="quiet"
                  onClick={() => select({ case: path, source: path, view: null })}
                />
              </li>
            ))}
          </ul>
        )}
        {paths.length > 0 && <Runner run={run} runs={runs ?? []} />}
      </aside>
      {editing || <Outcome run={run} result={results.get(chosen ?? "")} />}
    </div>
  );
}

function Runner({ run, runs }: { run?: Evaluation; runs: Schemas["Evaluation"][] }) {
  const { slug } = useEditor();
  const store = useEnvironment().draft;
  const [replay, setReplay] = useState(false);
  const start = useAction(
    async (api) => {
      await store.flush();
      return body(api.POST("/draft/evaluations", { body: { workflows: [slug], replay } }));
    },
    { showsError: true, done: ({ id }) => select({ run: id, view: "sessions", source: null }) },
  );
  const cancel = useAction((api, id: string) =>
    api.POST("/evaluations/{id}/cancel", { params: { path: { id } } }),
  );
  return (
    <footer className="pane-footer stack">
      {run && (
        <>
          <select aria-label="Run" value={run.id} onChange={(e) => select({ run: e.target.value })}>
            {runs.map(({ id, created_at }) => (
              <option key={id} value={id}>
                {MOMENT.format(Date.parse(created_at))}
              </option>
            ))}
          </select>
          <output className="line" aria-label="Result">
            <Badge status={run.status} />
            <span className="grow">
              {run.passed} of {run.total} passed
            </span>
            {run.cost > 0 && <small>{dollars(run.cost)}</small>}
          </output>
          {run.error && (
            <Notice tone="bad">
              <Message text={run.error} />
            </Notice>
          )}
        </>
      )}
      <Failure error={start.error} />
      <Checkbox checked={replay} onChange={(event) => setReplay(event.target.checked)}>
        Answer models from recordings
      </Checkbox>
      {run && !run.finished_at ? (
        <Button icon={Square} onClick={() => cancel.mutate(run.id)}>
          Stop
        </Button>
      ) : (
        <Button icon={Play} tone="primary" busy={start.isPending} onClick={() => start.mutate()}>
          Run on the draft
        </Button>
      )}
    </footer>
  );
}

function Outcome({ run, result }: { run?: Evaluation; result?: Result }) {
  const { slug } = useEditor();
  if (!run || !result) {
    return (
      <Empty icon={FlaskConical} title={run && !run.finished_at ? "Running…" : "Not run yet"}>
        The path that a case's session took shows here, with each of its checks.
      </Empty>
    );
  }
  const { attempts = [], verdict, reason } = result;
  const attempt =
    attempts.find((a) => a.error || a.checks?.some((c) => c.verdict !== "passed")) ?? attempts[0];
  const steps = (attempt?.trail ?? [])
    .filter(({ kind }) => kind !== "sub-workflow")
    .map(({ to, kind }) => ({ to: String(to), isJump: kind === "trigger" || kind === "reset" }));
  const remarks = [reason, attempt?.error].filter((text) => typeof text === "string");
  return (
    <>
      <div className="pane main">
        <SessionGraph
          workflow={slug}
          version={run.version}
          trail={trailOf(steps, verdict)}
          otherwise={
            <Empty icon={FlaskConical} title="Its trail">
              {steps.map(({ to }) => to).join(" → ") || "It took no step."}
            </Empty>
          }
        />
      </div>
      <aside className="pane inspector" aria-label="Checks">
        <header className="pane-header">
          <h2 className="ellipsis grow">{result.title ?? result.name}</h2>
          <Badge status={verdict} />
        </header>
        <div className="pane-body">
          <section className="stack">
            {remarks.map((text) => (
              <Notice key={text} tone={verdict === "failed" ? "bad" : "info"}>
                <Message text={text} />
              </Notice>
            ))}
            <ol className="boxes">
              {attempt?.checks?.map((check, index) => (
                <li key={index}>
                  <div className="line">
                    <b className="grow">{check.name}</b>
                    <Badge status={check.verdict.replace("-", "_")} />
                  </div>
                  <p className="prose faint">Expected: {check.expected}</p>
                  {check.verdict === "failed" && <p className="prose">Actual: {check.actual}</p>}
                </li>
              ))}
            </ol>
            {[...(attempt?.notes ?? []), ...(result.warnings ?? [])].map((text) => (
              <Notice key={text} tone="warn">
                {text}
              </Notice>
            ))}
          </section>
        </div>
      </aside>
    </>
  );
}
