import { Download, Inbox, RotateCcw, X } from "lucide-react";
import { useState } from "react";
import { body, type Schemas } from "../api/client";
import { LIVE, newKey, useAction, useList, useRead } from "../api/hooks";
import { useMay } from "../app/environment";
import { go, href, select, useRoute } from "../app/route";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Badge, Code, Facts, Filter, PageHeader, useTabs, When } from "../ui/display";
import { Checkbox, SettledInput } from "../ui/fields";
import { count, download, MOMENT, shortId, words } from "../ui/format";
import { LongList } from "../ui/LongList";
import { Message } from "../ui/Message";
import { Awaited, Empty, Failure, Notice } from "../ui/notices";
import { useDeployments } from "./Deployments";

type Delivery = Schemas["WholeDelivery"];

const OUTCOMES = ["fired", "filtered", "rejected"] as const;

export function Deliveries() {
  const { id, params } = useRoute();
  const { deployment, event } = params;
  const filters = { deployment, event, outcome: OUTCOMES.find((each) => each === params.outcome) };
  const list = useList(["deliveries", filters], (api, page) =>
    api.GET("/deliveries", { params: { query: { ...filters, ...page } } }),
  );
  const names = useDeployments().data?.items.map((each) => each.name) ?? [];
  return (
    <>
      <PageHeader title="Deliveries">
        {list.isLive && !list.error && <span className="live">Live</span>}
        <Filter param="deployment" label="Deployment" options={names} />
        <Filter param="outcome" label="Outcome" options={OUTCOMES} named={words} />
        <SettledInput
          aria-label="Event"
          placeholder="Event type"
          value={event ?? ""}
          onSettle={(event) => select({ event })}
        />
      </PageHeader>
      <div className="panes">
        <div className="pane main">
          <LongList
            list={list}
            label="Deliveries"
            layout="deliveries"
            headings={["Outcome", "Deployment", "Event", "Workflows", "Received"]}
            selected={id}
            link={(each) => href("deliveries", each.id, params)}
            row={(each) => (
              <>
                <span>
                  <Badge status={each.outcome} />
                </span>
                <b>{each.deployment}</b>
                <span className="mono">{each.event ?? each.source_type}</span>
                <span className="faint">
                  {each.routes
                    .flatMap((r) => (r.outcome === "filtered" ? [] : r.workflow))
                    .join(", ")}
                </span>
                <When at={each.received_at} />
              </>
            )}
            empty={
              Object.values(filters).some(Boolean) ? (
                <Empty icon={Inbox} title="No delivery fits these filters" />
              ) : (
                <Empty icon={Inbox} title="No deliveries yet">
                  Each webhook, chat message and scheduled time shows here as it arrives.{" "}
                  <a href={href("deployments")}>Deployments</a> has the URLs.
                </Empty>
              )
            }
          />
        </div>
        {id && <Detail key={id} id={id} />}
      </div>
    </>
  );
}

function Detail({ id }: { id: string }) {
  const { params } = useRoute();
  const path = { params: { path: { id } } };
  const query = useRead(["delivery", id], (api) => api.GET("/deliveries/{id}", path), {
    every: 5 * LIVE,
  });
  const [part, tabs] = useTabs("part", { body: "Payload", headers: "Headers", query: "Query" });
  const [isReplaying, setReplaying] = useState(false);
  const mayReplay = useMay("operator");
  const save = useAction(async (api) =>
    download(id, await body(api.GET("/deliveries/{id}/body", { ...path, parseAs: "blob" }))),
  );
  const delivery = query.data;
  return (
    <aside className="pane detail" aria-label="Delivery">
      <header className="pane-header">
        <h2 className="ellipsis grow">{delivery?.event ?? delivery?.deployment}</h2>
        {mayReplay && delivery && (
          <Button icon={RotateCcw} onClick={() => setReplaying(true)}>
            Replay
          </Button>
        )}
        <Button
          icon={X}
          label="Close"
          tone="quiet"
          onClick={() => go(href("deliveries", "", params))}
        />
      </header>
      {delivery ? (
        <div className="pane-body stack">
          <Facts
            facts={{
              Outcome: <Badge status={delivery.outcome} />,
              Received: MOMENT.format(Date.parse(delivery.received_at)),
              Id: <code>{id}</code>,
              "Sender's id": delivery.sender_id && <code>{delivery.sender_id}</code>,
              Version: <code>{shortId(delivery.version)}</code>,
              "Came again": delivery.repeats > 0 && count(delivery.repeats, "time"),
              "Replay of": delivery.replay_of && (
                <a href={href("deliveries", delivery.replay_of)}>{shortId(delivery.replay_of)}</a>
              ),
            }}
          />
          {delivery.note && (
            <Notice tone="warn">
              <Message text={delivery.note} />
            </Notice>
          )}
          <Routes routes={delivery.routes} />
          <div className="line">
            {tabs}
            <span className="grow" />
            <Button
              icon={Download}
              label="Download the exact bytes"
              tone="quiet"
              onClick={() => save.mutate()}
            />
          </div>
          <Code value={delivery[part]} what={`the ${part}`} />
          {isReplaying && <Replay delivery={delivery} onClose={() => setReplaying(false)} />}
        </div>
      ) : (
        <Awaited query={query} />
      )}
    </aside>
  );
}

function Routes({ routes }: { routes: (Schemas["Verdict"] & Partial<Schemas["RouteVerdict"]>)[] }) {
  return (
    <ol className="boxes" aria-label="Routes">
      {routes.map(({ outcome, workflow, trigger, when, reason, firing, held, ...route }, index) => {
        const session = route.merged_into?.session ?? route.session;
        return (
          <li key={index}>
            <div className="line">
              <Badge status={outcome} />
              <b>{workflow}</b>
              <span className="faint grow">{trigger}</span>
              {firing && firing !== "delivered" && (
                <Badge status={firing}>{held ? `Held by ${held.control}` : undefined}</Badge>
              )}
              {session && <a href={href("sessions", session)}>{shortId(session)}</a>}
            </div>
            {when && <code>{when}</code>}
            {reason && (
              <p className="faint">
                <Message text={reason} />
              </p>
            )}
          </li>
        );
      })}
    </ol>
  );
}

function Replay({ delivery, onClose }: { delivery: Delivery; onClose(): void }) {
  const [key] = useState(newKey);
  const hasFired = delivery.sessions.length > 0;
  const [isSafe, setSafe] = useState(
    hasFired && delivery.routes.some((r) => r.outcome === "rejected"),
  );
  const params = { path: { id: delivery.id } };
  const preview = useRead(["replay", delivery.id, isSafe], (api) =>
    api.POST("/deliveries/{id}/replay", { params, body: { dry_run: true, rejected_only: isSafe } }),
  );
  const replay = useAction(
    (api) =>
      body(
        api.POST("/deliveries/{id}/replay", {
          params: { ...params, header: { "idempotency-key": key } },
          body: { rejected_only: isSafe },
        }),
      ),
    {
      showsError: true,
      done: (receipt) =>
        "delivery" in receipt ? go(href("deliveries", receipt.delivery)) : onClose(),
    },
  );
  const now = preview.data && "now" in preview.data ? preview.data.now : null;
  return (
    <Dialog
      title="Replay this delivery?"
      verb="Replay"
      progress={replay}
      onSubmit={replay.mutate}
      onClose={onClose}
    >
      <p>It is routed again as a new delivery. The current version would make this of it:</p>
      {now && <Routes routes={now.routes} />}
      <Failure error={preview.error} />
      {hasFired && (
        <>
          <Checkbox checked={isSafe} onChange={(event) => setSafe(event.target.checked)}>
            Leave out the workflows that it has fired
          </Checkbox>
          {!isSafe && (
            <Notice tone="warn">
              It has fired before. A workflow that runs again repeats its calls, payments included.
            </Notice>
          )}
        </>
      )}
    </Dialog>
  );
}
