import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { Lock, Play, TriangleAlert, Workflow, Wrench, Zap } from "lucide-react";
import { createContext, use } from "react";
import { Badge, toneOf } from "../ui/display";
import { count } from "../ui/format";
import type { Outline } from "./geometry";
import { KINDS, looksOf } from "./looks";
import type { Trail } from "./trail";

export const SUB_WORKFLOW = "archmax_workflow_";

export type Section = "triggers" | "tools" | "workflows" | "hooks";

/** What cards show and do beyond the outline. */
export interface Extras {
  trail?: Trail;
  severity?(state: string, transition?: number): "error" | "warning" | undefined;
  isUnresolved?(state: string, section: Section, member: string): boolean;
  open?(state: string, section: Section): void;
  play?(state: string): void;
}

export const ExtrasContext = createContext<Extras>({});

export type CardNode = Node<{ state: Outline }, "state">;

export function StateCard({ data: { state }, isConnectable }: NodeProps<CardNode>) {
  const { trail, severity, open, play } = use(ExtrasContext);
  const { Icon, color } = looksOf(state);
  const { id, tools } = state;
  const visits = trail?.visits.get(id) ?? 0;
  const isCurrent = trail?.current === id;
  const called = tools.filter((tool) => tool.startsWith(SUB_WORKFLOW));
  return (
    <div
      className="state-card"
      data-color={color}
      data-severity={severity?.(id)}
      data-visit={trail && (isCurrent ? "current" : visits ? "past" : "none")}
      data-tone={isCurrent ? toneOf(trail.status) : undefined}
    >
      <Handle
        type="target"
        position={Position.Left}
        isConnectable={isConnectable}
        isConnectableStart={false}
      />
      <header>
        <span className="state-icon">
          <Icon />
        </span>
        <div>
          <b title={state.title ?? id}>{state.title ?? id}</b>
          <small>{state.title ? id : KINDS[state.type].name}</small>
        </div>
        {play && state.triggers.length > 0 && (
          <button
            type="button"
            className="play nodrag nokey"
            aria-label={`Start at ${id}`}
            title="Start a trial"
            onClick={() => play(id)}
          >
            <Play />
          </button>
        )}
      </header>
      <footer>
        {state.type === "human" && <span className="human">Human</span>}
        <Members state={id} section="triggers" members={state.triggers} />
        <Members state={id} section="tools" members={tools.filter((t) => !called.includes(t))} />
        <Members state={id} section="workflows" members={called} />
        <span className="grow" />
        {(["before", "after"] as const).map((side) => {
          const name = `${count(state[side], "hook")} ${side}`;
          return (
            state[side] > 0 && (
              <button
                key={side}
                type="button"
                className={`lock ${side} nodrag nokey`}
                aria-label={name}
                title={name}
                onClick={() => open?.(id, "hooks")}
              >
                <Lock />
              </button>
            )
          );
        })}
        {visits > 1 && <small title="Visits">×{visits}</small>}
      </footer>
      {isCurrent && <Badge status={trail.status} />}
      <Handle type="source" position={Position.Right} isConnectable={isConnectable} />
    </div>
  );
}

const SECTIONS = {
  triggers: { icon: Zap, noun: "trigger" },
  tools: { icon: Wrench, noun: "tool" },
  workflows: { icon: Workflow, noun: "sub-workflow" },
};

function Members(props: { state: string; section: keyof typeof SECTIONS; members: string[] }) {
  const { state, section } = props;
  const { open, isUnresolved } = use(ExtrasContext);
  const members = [...new Set(props.members)];
  if (members.length === 0) return null;
  const unresolved = members.filter((member) => isUnresolved?.(state, section, member));
  const { icon: Icon, noun } = SECTIONS[section];
  return (
    <span className="members nodrag nokey">
      <button
        type="button"
        data-tone={unresolved.length ? "warn" : undefined}
        aria-label={
          count(members.length, noun) +
          (unresolved.length ? `, ${unresolved.length} unresolved` : "")
        }
        onClick={() => open?.(state, section)}
      >
        <Icon />
        {members.length}
        {unresolved.length > 0 && <TriangleAlert />}
      </button>
      <span role="tooltip">
        {members.map((member) => (
          <span key={member}>
            {member.replace(SUB_WORKFLOW, "")}
            {unresolved.includes(member) && <em> unresolved</em>}
          </span>
        ))}
      </span>
    </span>
  );
}
