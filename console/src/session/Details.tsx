/** The tabs beside a session's timeline. */

import { Folder, Workflow } from "lucide-react";
import type { Schemas } from "../api/client";
import { useRead } from "../api/hooks";
import { href } from "../app/route";
import { FilePreview } from "../operating/FilePreview";
import { Badge, Code, Facts, When } from "../ui/display";
import { dollars, inOrder, MOMENT, shortId } from "../ui/format";
import { LongList } from "../ui/LongList";
import { Message } from "../ui/Message";
import { Awaited, Empty, Notice } from "../ui/notices";
import { useSessions } from "./lists";

type Session = Schemas["Session"];

export function Details({ session }: { session: Session }) {
  const { usage, error, parent } = session;
  const values = {
    Reply: session.reply || null,
    Returns: session.returns,
    Output: session.output,
    Attributes: Object.keys(session.attributes).length ? session.attributes : null,
    Variables: session.variables,
  };
  return (
    <div className="pane-body stack">
      {error && (
        <Notice tone="bad">
          <Message text={error.reason} /> <code>{error.code}</code>
        </Notice>
      )}
      <Facts
        facts={{
          Id: <code>{session.id}</code>,
          Key: session.key && <code>{inOrder(session.key)}</code>,
          Parent: parent && <a href={href("sessions", parent)}>{shortId(parent)}</a>,
          "Started by": session.started_by,
          Started: MOMENT.format(Date.parse(session.created_at)),
          Updated: MOMENT.format(Date.parse(session.updated_at)),
          Turn: session.turn,
          Version: <code>{shortId(session.version)}</code>,
          Tokens: `${usage.input_tokens.toLocaleString("en")} in, ${usage.output_tokens.toLocaleString("en")} out`,
          Cost: dollars(usage.cost),
        }}
      />
      {Object.entries(values).map(
        ([name, value]) =>
          value !== null && (
            <section key={name}>
              <h3>{name}</h3>
              <Code value={value} what={name.toLowerCase()} />
            </section>
          ),
      )}
    </div>
  );
}

export function Files({ session: { id, updated_at } }: { session: Session }) {
  const query = useRead(
    ["files", id],
    (api) => api.GET("/sessions/{id}/files", { params: { path: { id } } }),
    { every: 5000 },
  );
  if (!query.data) return <Awaited query={query} />;
  if (query.data.items.length === 0) return <Empty icon={Folder} title="No files" />;
  return (
    <div className="pane-body stack">
      {query.data.items.map(({ path, size }) => (
        <FilePreview
          key={path}
          name={path}
          size={size}
          identity={[id, updated_at]}
          ask={(api) =>
            api.GET("/sessions/{id}/files/{path}", {
              params: { path: { id, path } },
              parseAs: "arrayBuffer",
            })
          }
        />
      ))}
    </div>
  );
}

export function Children({ id }: { id: string }) {
  return (
    <LongList
      list={useSessions({ parent: id })}
      label="Children"
      layout="two-lines"
      rowHeight={56}
      link={(each) => href("sessions", each.id)}
      empty={<Empty icon={Workflow} title="No children" />}
      row={(each) => (
        <>
          <b>{inOrder(each.title ?? each.workflow)}</b>
          <Badge status={each.status} />
          <span className="faint">
            {shortId(each.id)} {each.cost > 0 && `· ${dollars(each.cost)}`}
          </span>
          <When at={each.created_at} />
        </>
      )}
    />
  );
}
