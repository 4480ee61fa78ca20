import { useState } from "react";
import type { Schemas } from "../api/client";
import { href } from "../app/route";
import { Button } from "../ui/Button";
import { Badge, toneOf } from "../ui/display";

type Progress = Schemas["Progress"];
type Agents = Progress["agents"];

const AT_FIRST = 12;

/** A pipeline's steps or a script's phases, each with its agents. */
export function Phases({ progress }: { progress: Progress }) {
  const { phases, agents, phase: current, session } = progress;
  const of = Map.groupBy(agents, (agent) => agent.phase);
  const loose = of.has(null) ? [{ title: null, detail: null, reached: true }] : [];
  return (
    <ol className="phases" aria-label={progress.kind === "script" ? "Phases" : "Steps"}>
      {[...loose, ...phases].map(({ title, detail, reached }, index) => {
        const own = of.get(title) ?? [];
        const isCurrent = title === current && session.status !== "completed";
        const done = own.filter(({ state }) => state === "done" || state === "cached").length;
        return (
          <li
            key={index}
            className="card"
            aria-current={isCurrent && "step"}
            data-reached={reached}
            data-tone={isCurrent ? toneOf(session.status) : reached ? "good" : "plain"}
          >
            <header className="line">
              <span className="number">{index + 1}</span>
              <h3>{title ?? "Outside any phase"}</h3>
              <span className="faint ellipsis grow">{detail}</span>
              {own.length > 0 && (
                <small>
                  {done} of {own.length} done
                </small>
              )}
            </header>
            <Crew agents={own} />
          </li>
        );
      })}
    </ol>
  );
}

function Crew({ agents }: { agents: Agents }) {
  const [isWhole, setWhole] = useState(false);
  if (agents.length === 0) return null;
  return (
    <ul>
      {agents
        .slice(0, isWhole ? undefined : AT_FIRST)
        .map(({ id, state, label, session, detail }) => (
          <li key={session ?? id} className="line">
            <Badge status={state} />
            {session ? <a href={href("sessions", session)}>{label}</a> : label}
            <span className="faint ellipsis grow">{detail}</span>
          </li>
        ))}
      {!isWhole && agents.length > AT_FIRST && (
        <li>
          <Button tone="quiet" onClick={() => setWhole(true)}>
            Show all {agents.length}
          </Button>
        </li>
      )}
    </ul>
  );
}
