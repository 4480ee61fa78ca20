import { MousePointerClick, UserCheck } from "lucide-react";
import { LIVE, useList, useRead } from "../api/hooks";
import { href, select, useRoute } from "../app/route";
import { Badge, PageHeader, When } from "../ui/display";
import { Segments } from "../ui/fields";
import { inOrder } from "../ui/format";
import { LongList } from "../ui/LongList";
import { Awaited, Empty } from "../ui/notices";
import { DecisionCard } from "./DecisionCard";

const STATUSES = { open: "Open", decided: "Decided", expired: "Expired", cancelled: "Cancelled" };

export function Decisions() {
  const { id, params } = useRoute();
  const known = Object.keys(STATUSES) as (keyof typeof STATUSES)[];
  const status = known.find((each) => each === params.status) ?? "open";
  const list = useList(["decisions", status], (api, page) =>
    api.GET("/decisions", { params: { query: { status, ...page } } }),
  );
  const isEmpty = !list.isLoading && !list.error && list.items.length === 0;
  const title = status === "open" ? "Nothing to decide" : `No ${status} decisions`;
  return (
    <>
      <PageHeader title="Decisions">
        <Segments
          label="Status"
          value={status}
          options={STATUSES}
          onChange={(status) => select({ status })}
        />
      </PageHeader>
      {isEmpty && !id ? (
        <Empty icon={UserCheck} title={title}>
          Human states, calls that need a yes, writes of unknown outcome and spend caps ask here.
        </Empty>
      ) : (
        <div className="panes">
          <div className="pane side wide">
            <LongList
              list={list}
              label="Decisions"
              layout="two-lines"
              rowHeight={60}
              selected={id}
              link={(each) => href("decisions", each.id, params)}
              empty={<Empty icon={UserCheck} title={title} />}
              row={(each) => (
                <>
                  <b>{inOrder(each.title)}</b>
                  <span>{each.kind !== "review" && <Badge status={each.kind} />}</span>
                  <span className="faint">
                    {inOrder(each.subject ?? (each.brief || each.workflow_title || each.workflow))}
                  </span>
                  <When at={each.created_at} />
                </>
              )}
            />
          </div>
          {id ? (
            <Detail key={id} id={id} />
          ) : (
            <Empty icon={MousePointerClick} title="Choose a decision" />
          )}
        </div>
      )}
    </>
  );
}

function Detail({ id }: { id: string }) {
  const query = useRead(
    ["decision", id],
    (api) => api.GET("/decisions/{id}", { params: { path: { id } } }),
    { every: LIVE },
  );
  if (!query.data) return <Awaited query={query} />;
  return (
    <div className="pane main page-body reading">
      <DecisionCard decision={query.data} isAlone />
    </div>
  );
}
