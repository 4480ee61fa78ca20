import { Ban, ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";
import type { Schemas } from "../api/client";
import { useAction, useRead } from "../api/hooks";
import { useMay } from "../app/environment";
import { href } from "../app/route";
import { trailOf } from "../graph/trail";
import { DecisionCard } from "../operating/DecisionCard";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Badge, useTabs } from "../ui/display";
import { dollars } from "../ui/format";
import { Awaited, Failure, Loading } from "../ui/notices";
import { textAt, textsAt } from "../yaml/paths";
import { Children, Details, Files } from "./Details";
import { stepsIn, useEvents } from "./events";
import { FINISHED, isTrial, sessionName, Trial } from "./lists";
import { Phases } from "./Phases";
import { Reply } from "./Reply";
import { SessionGraph } from "./SessionGraph";
import { Timeline } from "./Timeline";

type Session = Schemas["Session"];

const WORKING = 700;
const RESTING = 2500;

/** `isPage` where it has the page to itself. */
export function SessionView({ id, isPage }: { id: string; isPage?: boolean }) {
  const [every, setEvery] = useState(WORKING);
  const query = useRead(
    ["session", id],
    (api) => api.GET("/sessions/{id}", { params: { path: { id } } }),
    { every },
  );
  const session = query.data;
  const pace =
    !query.error && ["queued", "running"].includes(session?.status ?? "queued") ? WORKING : RESTING;
  if (pace !== every) setEvery(pace);
  if (!session) return <Awaited query={query} />;

  const Heading = isPage ? "h1" : "h2";
  return (
    <div className="pane main session">
      <header className={isPage ? "page-header" : "pane-header"}>
        {isPage && (
          <nav className="crumbs" aria-label="Breadcrumbs">
            <a href={href("sessions")}>Sessions</a>
            <ChevronRight />
            <a href={href("sessions", "", { workflow: session.workflow })}>{session.workflow}</a>
            <ChevronRight />
          </nav>
        )}
        <Heading className="ellipsis">
          {sessionName({ ...session, title: textAt(session.variables, ["title"]) })}
        </Heading>
        <output aria-label="Status">
          <Badge status={session.status} />
        </output>
        {isTrial(session.version) && <Trial />}
        <span className="grow" />
        {session.usage.cost > 0 && <span className="faint">{dollars(session.usage.cost)}</span>}
        <Cancel session={session} />
      </header>
      <Failure error={query.error} />
      <Course session={session} every={every} />
    </div>
  );
}

function Course({ session, every }: { session: Session; every: number }) {
  const { id, status } = session;
  const events = useEvents(id, every).data ?? [];
  const trail = useMemo(() => trailOf(stepsIn(events), status), [events, status]);
  const [part, tabs] = useTabs("part", {
    timeline: "Timeline",
    details: "Details",
    files: "Files",
    children: "Children",
  });
  const isFinished = FINISHED.includes(status);
  const mayReply = useMay("operator") && !(isFinished && session.parent);
  const wait = status === "awaiting_input" && events.findLast((each) => each.type === "waiting");
  return (
    <div className="panes">
      <div className="pane main">
        <SessionGraph
          workflow={session.workflow}
          version={session.version}
          trail={trail}
          otherwise={<Progress id={id} every={every} />}
        />
      </div>
      <aside className="pane detail" aria-label="Session">
        <header className="pane-header">{tabs}</header>
        {part === "timeline" && (
          <Timeline events={events}>
            {!isFinished && <OpenDecisions id={id} every={every} />}
          </Timeline>
        )}
        {part === "details" && <Details session={session} />}
        {part === "files" && <Files session={session} />}
        {part === "children" && <Children id={id} />}
        {part === "timeline" && mayReply && (
          <Reply id={id} isFinished={isFinished} triggers={textsAt(wait, ["triggers"])} />
        )}
      </aside>
    </div>
  );
}

function Progress({ id, every }: { id: string; every: number }) {
  const query = useRead(
    ["progress", id],
    (api) => api.GET("/sessions/{id}/progress", { params: { path: { id }, query: { lines: 0 } } }),
    { every: 2 * every },
  );
  return query.data ? <Phases progress={query.data} /> : <Loading />;
}

function OpenDecisions({ id, every }: { id: string; every: number }) {
  const { data } = useRead(
    ["decisions of", id],
    (api) => api.GET("/decisions", { params: { query: { session: id, status: "open" } } }),
    { every },
  );
  return data?.items.map((decision) => <DecisionCard key={decision.id} decision={decision} />);
}

function Cancel({ session: { id, status } }: { session: Session }) {
  const [isAsking, setAsking] = useState(false);
  const cancel = useAction(
    (api) => api.POST("/sessions/{id}/cancel", { params: { path: { id } } }),
    { showsError: true, done: () => setAsking(false) },
  );
  if (!useMay("operator") || FINISHED.includes(status)) return null;
  return (
    <>
      <Button icon={Ban} onClick={() => setAsking(true)}>
        Cancel session
      </Button>
      {isAsking && (
        <Dialog
          title="Cancel this session?"
          verb="Cancel the session"
          isDangerous
          progress={cancel}
          onSubmit={cancel.mutate}
          onClose={() => setAsking(false)}
        >
          <p>Its children, timers and decisions end with it. Calls that it has made stay made.</p>
        </Dialog>
      )}
    </>
  );
}
