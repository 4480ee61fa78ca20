import { type ReactNode, useEffect, useState, useSyncExternalStore } from "react";
import { type Params, select, useRoute } from "../app/route";
import { Button, CopyButton } from "./Button";
import { asJson, bytes, inOrder, MOMENT, relative, words } from "./format";

const TONES = {
  good: "completed fired healthy passed decided done cached ok delivered added sent",
  bad: "failed rejected rejecting refusing error veto interrupted removed",
  warn: "awaiting_decision escalated open held paused correct unknown changed",
  info: "under_way running queued awaiting_input waiting",
};

export function toneOf(status: string): string {
  const found = Object.entries(TONES).find(([, names]) => names.split(" ").includes(status));
  return found?.[0] ?? "plain";
}

export function Badge({ status, children }: { status: string; children?: ReactNode }) {
  return (
    <span className="badge" data-tone={toneOf(status)} data-status={status}>
      {children ?? words(status)}
    </span>
  );
}

function everySoOften(listener: () => void) {
  const timer = setInterval(listener, 10_000);
  return () => clearInterval(timer);
}

export function When({ at }: { at: string }) {
  return (
    <time dateTime={at} title={MOMENT.format(Date.parse(at))}>
      {useSyncExternalStore(everySoOften, () => relative(at, Date.now()))}
    </time>
  );
}

export function PageHeader({ title, children }: { title: string; children?: ReactNode }) {
  useTitle(title);
  return (
    <header className="page-header">
      <h1>{title}</h1>
      {children}
    </header>
  );
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Hookline`;
  }, [title]);
}

export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          (value || value === 0) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

const SHOWN = 50_000;

/** Text as it is, and any other value as JSON. Never markup. */
export function Code({ value, what = "this" }: { value: unknown; what?: string }) {
  const [shown, setShown] = useState(SHOWN);
  const text = typeof value === "string" ? inOrder(value) : asJson(value);
  return (
    <div className="code">
      <CopyButton text={typeof value === "string" ? value : text} what={what} />
      <pre>{text.slice(0, shown)}</pre>
      {text.length > shown && (
        <Button onClick={() => setShown(shown * 4)}>Show more ({bytes(text.length)} in all)</Button>
      )}
    </div>
  );
}

/** Tabs whose choice is the parameter `param`. The first is the default. */
export function useTabs<Name extends string>(
  param: string,
  names: Record<Name, ReactNode>,
  reset: Params = {},
): [Name, ReactNode] {
  const all = Object.keys(names) as Name[];
  const wanted = useRoute().params[param];
  const chosen = all.find((name) => name === wanted) ?? (all[0] as Name);
  const tabs = (
    <div className="tabs" role="tablist">
      {all.map((name, index) => (
        <button
          key={name}
          type="button"
          role="tab"
          aria-selected={name === chosen}
          onClick={() => select({ ...reset, [param]: index === 0 ? null : name })}
        >
          {names[name]}
        </button>
      ))}
    </div>
  );
  return [chosen, tabs];
}

export function Filter(props: {
  param: string;
  label: string;
  options: readonly string[];
  named?(option: string): string;
}) {
  const value = useRoute().params[props.param] ?? "";
  return (
    <select
      aria-label={props.label}
      value={value}
      onChange={(event) => select({ [props.param]: event.target.value })}
    >
      <option value="">Any {props.label.toLowerCase()}</option>
      {[...new Set([...props.options, value])].filter(Boolean).map((option) => (
        <option key={option} value={option}>
          {props.named?.(option) ?? option}
        </option>
      ))}
    </select>
  );
}
