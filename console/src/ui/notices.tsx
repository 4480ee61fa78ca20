import {
  CircleAlert,
  Info,
  LoaderCircle,
  type LucideIcon,
  SearchX,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";
import { ApiError } from "../api/client";
import { Button } from "./Button";
import { Message } from "./Message";

export function Empty(props: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}) {
  return (
    <div className="empty">
      <props.icon />
      <h2>{props.title}</h2>
      {props.children && <p>{props.children}</p>}
      {props.action}
    </div>
  );
}

export function Loading() {
  return (
    <div className="loading" role="progressbar" aria-label="Loading">
      <LoaderCircle className="spinning" />
    </div>
  );
}

export function Trouble({ error, retry }: { error: Error; retry?: () => void }) {
  const isMissing = error instanceof ApiError && error.status === 404;
  return (
    <Empty
      icon={isMissing ? SearchX : CircleAlert}
      title={isMissing ? "Not found" : "This cannot be shown"}
      action={retry && !isMissing && <Button onClick={() => retry()}>Try again</Button>}
    >
      <Message text={error.message} />
    </Empty>
  );
}

/** What stands in for an answer that is not there yet. */
export function Awaited({ query }: { query: { error: Error | null; refetch(): unknown } }) {
  return query.error ? <Trouble error={query.error} retry={query.refetch} /> : <Loading />;
}

const ICONS = { bad: CircleAlert, warn: TriangleAlert, info: Info };

export function Notice({ tone, children }: { tone: keyof typeof ICONS; children: ReactNode }) {
  const Icon = ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : "note"}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error }: { error: Error | null }) {
  return (
    error && (
      <Notice tone="bad">
        <Message text={error.message} />
      </Notice>
    )
  );
}
