import {
  ArrowRight,
  CalendarClock,
  CircleCheck,
  type LucideIcon,
  MessageSquare,
  Pause,
  Play,
  Radio,
  Webhook,
} from "lucide-react";
import type { Schemas } from "../api/client";
import { useAction, useRead } from "../api/hooks";
import { useMay } from "../app/environment";
import { href } from "../app/route";
import { Button, CopyButton } from "../ui/Button";
import { Badge, Facts, PageHeader, When } from "../ui/display";
import { moments } from "../ui/format";
import { Message } from "../ui/Message";
import { Awaited, Empty, Notice } from "../ui/notices";

const ICONS: Record<string, LucideIcon> = {
  schedule: CalendarClock,
  completion: CircleCheck,
  chat: MessageSquare,
  kafka: Radio,
};

export function useDeployments(every?: number) {
  return useRead(["deployments"], (api) => api.GET("/deployments"), { every });
}

export function Deployments() {
  const query = useDeployments(10_000);
  return (
    <>
      <PageHeader title="Deployments" />
      {!query.data ? (
        <Awaited query={query} />
      ) : query.data.items.length === 0 ? (
        <Empty icon={Webhook} title="No deployments">
          A deployment leads webhooks, chat messages or a schedule to workflows. Give a state a
          trigger in the editor, and publish.
        </Empty>
      ) : (
        <div className="page-body cards">
          {query.data.items.map((each) => (
            <Deployment key={each.name} deployment={each} />
          ))}
        </div>
      )}
    </>
  );
}

function Deployment({ deployment }: { deployment: Schemas["DeploymentStanding"] }) {
  const { name, url, source, health, plan, upcoming, last_delivery_at: last } = deployment;
  const Icon = ICONS[String(source.type)] ?? Webhook;
  const isPaused = health === "paused";
  const mayPause = useMay("operator") && plan !== null;
  const toggle = useAction((api) =>
    api.POST(`/schedules/{name}/${isPaused ? "resume" : "pause"}`, { params: { path: { name } } }),
  );
  const counts = Object.entries(deployment.last_day);
  return (
    <section className="card stack" aria-label={name}>
      <header className="line">
        <span className="state-icon" data-color="violet">
          <Icon />
        </span>
        <div className="grow">
          <h2 className="ellipsis">{name}</h2>
          <small>
            {[source.type, source.sender, source.workflow, source.topic]
              .filter(Boolean)
              .join(" · ")}
          </small>
        </div>
        <Badge status={health} />
        {mayPause && (
          <Button
            icon={isPaused ? Play : Pause}
            label={`${isPaused ? "Resume" : "Pause"} ${name}`}
            busy={toggle.isPending}
            onClick={() => toggle.mutate()}
          />
        )}
      </header>
      {url && (
        <div className="url">
          <code className="grow">{url}</code>
          <CopyButton text={url} what="the URL" />
        </div>
      )}
      {deployment.refusal && (
        <Notice tone="bad">
          The latest request was refused. <Message text={deployment.refusal} />
        </Notice>
      )}
      <Facts
        facts={{
          Plan: plan && <code>{plan}</code>,
          Next: upcoming.length > 0 && (
            <ul aria-label="Next times">
              {upcoming.map((at) => (
                <li key={at}>{moments(String(source.timezone ?? "UTC")).format(Date.parse(at))}</li>
              ))}
            </ul>
          ),
          "Last delivery": last ? (
            <a href={href("deliveries", "", { deployment: name })}>
              <When at={last} />
            </a>
          ) : (
            "None yet"
          ),
          "Last 24 hours":
            counts.length > 0 &&
            counts.map(([outcome, number]) => (
              <a key={outcome} href={href("deliveries", "", { deployment: name, outcome })}>
                {number.toLocaleString("en")} {outcome}
              </a>
            )),
          Routes: (
            <ul>
              {deployment.routes.map(({ when, workflow }, index) => (
                <li key={index}>
                  {when ? <code>{when}</code> : "Always"} <ArrowRight />{" "}
                  <a href={href("sessions", "", { workflow })}>{workflow}</a>
                </li>
              ))}
            </ul>
          ),
        }}
      />
    </section>
  );
}
