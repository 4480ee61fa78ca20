import { Activity } from "lucide-react";
import { useRead } from "../api/hooks";
import { go, href, select, useRoute } from "../app/route";
import { STATUSES, sessionName, Trial, useSessions } from "../session/lists";
import { SessionView } from "../session/SessionView";
import { Badge, Filter, PageHeader, useTitle, When } from "../ui/display";
import { SettledInput } from "../ui/fields";
import { dollars, shortId, words } from "../ui/format";
import { LongList } from "../ui/LongList";
import { Empty } from "../ui/notices";

export default function Sessions() {
  const { id } = useRoute();
  return id ? <One key={id} id={id} /> : <All />;
}

function One({ id }: { id: string }) {
  useTitle(shortId(id));
  return <SessionView id={id} isPage />;
}

function All() {
  const { workflow, key, parent, status } = useRoute().params;
  const filters = { workflow, key, parent, status: STATUSES.find((each) => each === status) };
  const list = useSessions(filters);
  const workflows = useRead(["workflows"], (api) => api.GET("/workflows")).data?.items ?? [];
  return (
    <>
      <PageHeader title="Sessions">
        {list.isLive && !list.error && <span className="live">Live</span>}
        <Filter param="workflow" label="Workflow" options={workflows.map((each) => each.name)} />
        <Filter param="status" label="Status" options={STATUSES} named={words} />
        <SettledInput
          aria-label="Key or id"
          placeholder="Key or id"
          value={key ?? ""}
          onSettle={(key) =>
            /^ses_\w{32}/.test(key) ? go(href("sessions", key)) : select({ key })
          }
        />
      </PageHeader>
      <LongList
        list={list}
        label="Sessions"
        layout="sessions"
        headings={["Status", "Session", "Workflow", "State", "Started by", "Cost", "Started"]}
        link={(each) => href("sessions", each.id)}
        row={(each) => (
          <>
            <span>
              <Badge status={each.status} />
            </span>
            <span>
              <b>{sessionName(each)}</b> {each.trial && <Trial />}
            </span>
            <span>{each.workflow}</span>
            <span className="faint">{each.state}</span>
            <span className="faint">{each.parent ? shortId(each.parent) : each.started_by}</span>
            <span className="faint">{each.cost ? dollars(each.cost) : "–"}</span>
            <When at={each.created_at} />
          </>
        )}
        empty={
          Object.values(filters).some(Boolean) ? (
            <Empty icon={Activity} title="No session fits these filters" />
          ) : (
            <Empty icon={Activity} title="No sessions yet">
              A session is one run of a workflow. A delivery starts one, and so do the API and the
              play button in the editor.
            </Empty>
          )
        }
      />
    </>
  );
}
