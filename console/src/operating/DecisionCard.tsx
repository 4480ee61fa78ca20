import { useEffect, useState } from "react";
import type { Schemas } from "../api/client";
import { useAction } from "../api/hooks";
import { useEnvironment, useMay } from "../app/environment";
import { href } from "../app/route";
import { Button } from "../ui/Button";
import { Badge, Code, Facts, When } from "../ui/display";
import { Checkbox, Field } from "../ui/fields";
import { inOrder, shortId } from "../ui/format";
import { Failure, Notice } from "../ui/notices";
import { toast } from "../ui/toasts";
import { FilePreview } from "./FilePreview";

type Decision = Schemas["Decision"];

const ARMING = 1000;
const TONES: Record<string, "good" | "bad"> = { approve: "good", reject: "bad" };

/** `isAlone` where its session is not on screen. */
export function DecisionCard({ decision, isAlone }: { decision: Decision; isAlone?: boolean }) {
  const { id, call, votes, choices, quorum } = decision;
  const label = (choice: string) => choices.find((each) => each.id === choice)?.label ?? choice;
  const undelivered = decision.notices.filter((notice) => notice.error && notice.status !== "sent");
  return (
    <section className="card stack decision" aria-label="Decision">
      <header className="line">
        <div className="grow">
          <h2>{inOrder(decision.title)}</h2>
          {decision.subject && <p className="faint">{inOrder(decision.subject)}</p>}
        </div>
        <Badge status={decision.status} />
      </header>
      {decision.brief && <p className="prose">{inOrder(decision.brief)}</p>}
      {call && <Code value={call} what="the call" />}
      {decision.evidence.map((path) => (
        <FilePreview
          key={path}
          name={path}
          identity={id}
          isOpen={isAlone}
          ask={(api) =>
            api.GET("/decisions/{id}/evidence/{path}", {
              params: { path: { id, path } },
              parseAs: "arrayBuffer",
            })
          }
        />
      ))}
      <Facts
        facts={{
          Session: isAlone && (
            <a href={href("sessions", decision.session)}>
              {decision.workflow_title ?? decision.workflow} · {shortId(decision.session)}
            </a>
          ),
          Asked: isAlone && <When at={decision.created_at} />,
          Approvers: inOrder(decision.approvers.join(", ")) || "Any operator",
          Quorum: quorum > 1 && `${quorum} approvals`,
          Expires: decision.status === "open" && decision.expires_at && (
            <When at={decision.expires_at} />
          ),
          Outcome: decision.choice && <b>{label(decision.choice)}</b>,
        }}
      />
      {decision.status === "open" && undelivered[0] && (
        <Notice tone="warn">
          The link has not reached {undelivered[0].to ?? undelivered[0].channel}:{" "}
          {undelivered[0].error}
        </Notice>
      )}
      {votes.length > 0 && (
        <ol className="boxes" aria-label="Votes">
          {votes.map((vote, index) => (
            <li key={index}>
              <div className="line">
                <b>{label(vote.choice)}</b>
                <span className="grow">
                  by {inOrder(vote.by)}
                  {vote.override && ", with an admin's override"}
                </span>
                <When at={vote.at} />
              </div>
              {vote.comment && <p className="prose">{inOrder(vote.comment)}</p>}
            </li>
          ))}
        </ol>
      )}
      {decision.status === "open" && <Ballot decision={decision} />}
    </section>
  );
}

function Ballot({ decision }: { decision: Decision }) {
  const { id, approvers, quorum } = decision;
  const me = useEnvironment().person.address.toLowerCase();
  const [isOperator, isAdmin] = [useMay("operator"), useMay("admin")];
  const [comment, setComment] = useState("");
  const [override, setOverride] = useState(false);
  const vote = useAction(
    (api, choice: string) =>
      api.POST("/decisions/{id}", {
        params: { path: { id } },
        body: { choice, comment, override },
      }),
    {
      showsError: true,
      done: () => {
        toast("Your answer is recorded");
        document.querySelector("main")?.focus();
      },
    },
  );
  // It may have appeared under a pointer that is still clicking on the one before.
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    const timer = setTimeout(setArmed, ARMING, true);
    return () => clearTimeout(timer);
  }, []);

  const isMe = (person: string) => person.toLowerCase() === me;
  const isAsked = approvers.length ? approvers.some(isMe) : isOperator;
  const hasVoted = decision.votes.some(({ by }) => isMe(by));
  const isBarred = decision.barred.some(isMe);
  const mayChoose = (type: string) =>
    isAsked && (["reject", "refine"].includes(type) || !(hasVoted || isBarred));
  if (!isAsked && !isAdmin) return <p className="faint">You are not asked to decide this.</p>;
  return (
    <>
      <Field label="Comment">
        <textarea rows={2} value={comment} onChange={(event) => setComment(event.target.value)} />
      </Field>
      {isBarred && <p className="faint">You started this session, so you may only refuse.</p>}
      {isAdmin && (!isAsked || isBarred || quorum > 1) && (
        <Checkbox checked={override} onChange={(event) => setOverride(event.target.checked)}>
          Decide alone, as an admin
          <small>{!isAsked && "You are not an approver. "}The override is recorded.</small>
        </Checkbox>
      )}
      <Failure error={vote.error} />
      <div className="choices">
        {decision.choices.map((choice) => (
          <div key={choice.id}>
            <Button
              tone={TONES[choice.type]}
              busy={vote.isPending && vote.variables === choice.id}
              disabled={!isArmed || vote.isPending || !(override || mayChoose(choice.type))}
              onClick={() => vote.mutate(choice.id)}
            >
              {inOrder(choice.label)}
            </Button>
            <small>{inOrder(choice.description)}</small>
          </div>
        ))}
      </div>
    </>
  );
}
