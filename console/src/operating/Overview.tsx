import type { Schemas } from "../api/client";
import { useRead } from "../api/hooks";
import { href, select, useRoute } from "../app/route";
import { PageHeader } from "../ui/display";
import { Segments } from "../ui/fields";
import { dollars, sum } from "../ui/format";
import { Awaited, Notice } from "../ui/notices";
import { Chart } from "./Chart";

const TIME: Intl.DateTimeFormatOptions = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DAY: Intl.DateTimeFormatOptions = { day: "numeric", month: "short" };
const SPANS = {
  hour: { minutes: 2, buckets: 30, format: TIME },
  day: { minutes: 60, buckets: 24, format: TIME },
  week: { minutes: 360, buckets: 28, format: { ...DAY, ...TIME } },
  month: { minutes: 1440, buckets: 30, format: { ...DAY, timeZone: "UTC" } },
};
const NAMES = { hour: "1 hour", day: "24 hours", week: "7 days", month: "30 days" };

const OUTCOMES = {
  completed: ["completed"],
  under_way: ["queued", "running", "awaiting_input"],
  awaiting_decision: ["awaiting_decision", "escalated"],
  failed: ["failed", "rejected"],
  cancelled: ["cancelled"],
};

function outcomes(statuses: Record<string, number>): Record<string, number> {
  return Object.fromEntries(
    Object.entries(OUTCOMES).map(([name, own]) => [name, sum(own.map((each) => statuses[each]))]),
  );
}

const whole = (number: number) => number.toLocaleString("en");

export function Overview() {
  const wanted = useRoute().params.span;
  const span = (Object.keys(SPANS) as (keyof typeof SPANS)[]).find((s) => s === wanted) ?? "day";
  const { format, ...query } = SPANS[span];
  const activity = useRead(
    ["activity", span],
    (api) => api.GET("/activity", { params: { query } }),
    { every: 15_000 },
  );
  const bars = (values: (bucket: Schemas["Bucket"]) => Record<string, number>) =>
    activity.data?.buckets.map((bucket) => ({
      label: new Date(bucket.at).toLocaleString(undefined, format),
      values: values(bucket),
    })) ?? [];
  return (
    <>
      <PageHeader title="Overview">
        <Segments label="Span" value={span} options={NAMES} onChange={(span) => select({ span })} />
      </PageHeader>
      {activity.data ? (
        <div className="page-body overview">
          {activity.data.workflows.length === 0 && (
            <Notice tone="info">
              No session has started in this span. <a href={href("deployments")}>Deployments</a> has
              the URLs to send events to, and the editor can start one by hand.
            </Notice>
          )}
          <Chart
            title="Sessions"
            bars={bars((bucket) => outcomes(bucket.sessions))}
            series={Object.keys(OUTCOMES)}
            format={whole}
            least={2}
          />
          <Chart
            title="Deliveries"
            bars={bars((bucket) => bucket.deliveries)}
            series={["fired", "filtered", "rejected"]}
            format={whole}
            least={2}
          />
          <Chart
            title="Spend on models"
            bars={bars(({ cost }) => ({ spend: cost }))}
            series={["spend"]}
            format={dollars}
            least={0.02}
          />
          {activity.data.workflows.length > 0 && <Workflows totals={activity.data.workflows} />}
        </div>
      ) : (
        <Awaited query={activity} />
      )}
    </>
  );
}

function Workflows({ totals }: { totals: Schemas["WorkflowTotal"][] }) {
  const volume = ({ sessions }: Schemas["WorkflowTotal"]) => sum(Object.values(sessions));
  const busiest = totals.toSorted((a, b) => volume(b) - volume(a));
  return (
    <section className="card">
      <h2>By workflow</h2>

      <table className="table">
        <thead>
          <tr>
            {["Workflow", "Sessions", "Completed", "Failed", "Spend"].map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {busiest.map(({ workflow, sessions, cost }) => (
            <tr key={workflow}>
              <td>
                <a href={href("sessions", "", { workflow })}>{workflow}</a>
              </td>
              <td>{whole(sum(Object.values(sessions)))}</td>
              <td>{whole(sessions.completed ?? 0)}</td>
              <td>{whole(outcomes(sessions).failed ?? 0)}</td>
              <td>{cost ? dollars(cost) : "–"}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
