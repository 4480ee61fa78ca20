import { memo, useLayoutEffect, useRef, useState } from "react";
import { select, useRoute } from "../app/route";
import { Button } from "../ui/Button";
import { Badge, Code, toneOf } from "../ui/display";
import { CLOCK, inOrder, MOMENT } from "../ui/format";
import { entryOf } from "./entries";
import type { SessionEvent } from "./events";

const AT_FIRST = 300;

export function Timeline({
  events,
  children,
}: {
  events: SessionEvent[];
  children: React.ReactNode;
}) {
  const opened = Number(useRoute().params.event);
  const [shown, setShown] = useState(AT_FIRST);
  const scroller = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(!opened);
  const linked = events.findIndex((event) => event.seq === opened);
  const first = Math.max(Math.min(events.length - shown, linked < 0 ? Infinity : linked), 0);

  useLayoutEffect(() => {
    const element = scroller.current as HTMLElement;
    element.querySelector("[aria-expanded=true]")?.scrollIntoView({ block: "center" });
    // It keeps to its end as it grows, until the reader scrolls away or opens an event.
    const follow = new ResizeObserver(() => {
      if (isFollowing.current) element.scrollTop = element.scrollHeight;
    });
    follow.observe(element.firstElementChild as Element);
    return () => follow.disconnect();
  }, []);

  return (
    <div
      className="pane-body"
      ref={scroller}
      onPointerDown={() => {
        isFollowing.current = false;
      }}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isFollowing.current = scrollHeight - scrollTop - clientHeight < 40;
      }}
    >
      <div className="stack">
        {first > 0 && (
          <Button onClick={() => setShown(shown * 3)}>Show earlier events ({first})</Button>
        )}
        <ol className="timeline" aria-label="Timeline">
          {events.slice(first).map((event) => (
            <Row key={event.seq} event={event} isOpen={event.seq === opened} />
          ))}
        </ol>
        {children}
      </div>
    </div>
  );
}

const Row = memo(function Row({ event, isOpen }: { event: SessionEvent; isOpen: boolean }) {
  const { icon: Icon, title, speech, note, status, link } = entryOf(event);
  const at = Date.parse(event.at);
  return (
    <li data-type={event.type} data-tone={status && toneOf(status)}>
      <Icon />
      <div>
        <button
          type="button"
          aria-expanded={isOpen}
          onClick={() => select({ event: isOpen ? null : String(event.seq) })}
        >
          <b className="ellipsis">{inOrder(title)}</b>
          {status && <Badge status={status} />}
          <time dateTime={event.at} title={MOMENT.format(at)}>
            {CLOCK.format(at)}
          </time>
        </button>
        {speech && <p className="prose speech">{inOrder(speech)}</p>}
        {note && !isOpen && <p className="note">{inOrder(note.slice(0, 400))}</p>}
        {link && <a href={link.to}>{link.text}</a>}
        {isOpen && <Code value={event} what="the event" />}
      </div>
    </li>
  );
});
