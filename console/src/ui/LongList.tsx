import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowUp } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef } from "react";
import type { List } from "../api/hooks";
import { Button } from "./Button";
import { Failure, Loading, Trouble } from "./notices";

const AHEAD = 60;

interface Props<Item> {
  list: List<Item>;
  label: string;
  /** Names the grid of its rows, in the style sheet. */
  layout: string;
  headings?: string[];
  rowHeight?: number;
  selected?: string | null;
  link(item: Item): string;
  row(item: Item): ReactNode;
  empty: ReactNode;
}

/** Draws only the rows in view, and fetches the next page before the reader gets there. */
export function LongList<Item extends { id: string }>(props: Props<Item>) {
  const { list, rowHeight = 40 } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: list.items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeight,
    overscan: 10,
  });
  const visible = rows.getVirtualItems();
  const isNearEnd = list.items.length - (visible.at(-1)?.index ?? 0) < AHEAD;
  useEffect(() => {
    if (isNearEnd && list.hasMore && !list.error) list.more();
  });

  if (list.isLoading) return <Loading />;
  if (list.items.length === 0) return list.error ? <Trouble error={list.error} /> : props.empty;
  return (
    <div className={`long-list ${props.layout}`}>
      <Failure error={list.error} />
      {props.headings && (
        <div className="row headings" aria-hidden>
          {props.headings.map((heading) => (
            <span key={heading}>{heading}</span>
          ))}
        </div>
      )}
      <div className="scroller" ref={scroller}>
        <ul aria-label={props.label} style={{ height: rows.getTotalSize() }} onKeyDown={step}>
          {visible.map(({ index, start }) => {
            const item = list.items[index] as Item;
            return (
              <li key={item.id} style={{ height: rowHeight, translate: `0 ${start}px` }}>
                <a
                  className="row"
                  href={props.link(item)}
                  aria-current={item.id === props.selected}
                >
                  {props.row(item)}
                </a>
              </li>
            );
          })}
        </ul>
      </div>
      {!list.isLive && (
        <Button
          className="to-newest"
          icon={ArrowUp}
          onClick={() => {
            rows.scrollToOffset(0);
            requestAnimationFrame(list.backToNewest);
          }}
        >
          Back to the newest
        </Button>
      )}
    </div>
  );
}

function step(event: KeyboardEvent): void {
  const row = (event.target as HTMLElement).closest("li");
  const rows = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling };
  const next = rows[event.key as keyof typeof rows]?.querySelector("a");
  if (!next) return;
  event.preventDefault();
  next.focus();
}
