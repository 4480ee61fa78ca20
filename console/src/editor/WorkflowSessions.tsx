import { Activity } from "lucide-react";
import { useEffect } from "react";
import { here, select, useRoute } from "../app/route";
import { sessionName, Trial, useSessions } from "../session/lists";
import { SessionView } from "../session/SessionView";
import { Badge, When } from "../ui/display";
import { LongList } from "../ui/LongList";
import { Empty } from "../ui/notices";

export function WorkflowSessions({ slug }: { slug: string }) {
  const list = useSessions({ workflow: slug });
  const { session } = useRoute().params;
  const newest = list.items[0]?.id;
  useEffect(() => {
    if (!session && newest) select({ session: newest });
  }, [session, newest]);

  if (!session && !list.isLoading && !list.error && !newest) {
    return (
      <Empty icon={Activity} title="No sessions yet">
        Press the play button on a start state to try the draft.
      </Empty>
    );
  }
  return (
    <div className="panes">
      <div className="pane side">
        <LongList
          list={list}
          label="Sessions"
          layout="two-lines"
          rowHeight={60}
          selected={session}
          link={(each) => here({ session: each.id, event: null })}
          empty={null}
          row={(each) => (
            <>
              <b>{sessionName(each)}</b>
              <span>{each.trial && <Trial />}</span>
              <span>
                <Badge status={each.status} />
              </span>
              <When at={each.created_at} />
            </>
          )}
        />
      </div>
      {session && <SessionView key={session} id={session} />}
    </div>
  );
}
