import { getViewportForBounds, useReactFlow } from "@xyflow/react";
import { type RefObject, useEffect, useEffectEvent, useRef } from "react";
import { CARD, type Point } from "./geometry";

export const FIT = { padding: { x: "28px", y: "10%" }, maxZoom: 1 } as const;

const LEGIBLE = 0.55;

/** Keeps the state `id` in view: with the whole graph if that can be read, and else by itself. */
export function useReveal(
  frame: RefObject<HTMLElement | null>,
  places: Map<string, Point>,
  id: string | undefined,
  entry: string | undefined,
): void {
  const flow = useReactFlow();
  const hasOpened = useRef(false);

  const reveal = useEffectEvent((x?: number, y?: number) => {
    const box = frame.current?.getBoundingClientRect();
    const card = x === undefined || y === undefined ? undefined : { x, y };
    if (!box || places.size === 0 || (hasOpened.current && (!card || isWithin(card, box)))) return;
    hasOpened.current = true;
    const whole = getViewportForBounds(
      boundsOf([...places.values()]),
      box.width,
      box.height,
      0,
      FIT.maxZoom,
      FIT.padding,
    );
    const shown = card ?? places.get(entry ?? "");
    if (whole.zoom >= LEGIBLE || !shown) {
      flow.setViewport(whole);
      return;
    }
    const zoom = 0.75;
    const left = card ? (box.width - CARD.width * zoom) / 2 : 32;
    flow.setViewport({
      zoom,
      x: left - shown.x * zoom,
      y: box.height / 2 - (shown.y + CARD.height / 2) * zoom,
    });
  });

  function isWithin({ x, y }: Point, box: DOMRect): boolean {
    const start = flow.flowToScreenPosition({ x, y });
    const end = flow.flowToScreenPosition({ x: x + CARD.width, y: y + CARD.height });
    return start.x >= box.left && start.y >= box.top && end.x <= box.right && end.y <= box.bottom;
  }

  const { x, y } = places.get(id ?? "") ?? {};
  const isReady = flow.viewportInitialized;
  useEffect(() => {
    if (isReady) reveal(x, y);
  }, [isReady, x, y]);
}

function boundsOf(cards: Point[]) {
  const [xs, ys] = [cards.map(({ x }) => x), cards.map(({ y }) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return {
    x,
    y,
    width: Math.max(...xs) + CARD.width - x,
    height: Math.max(...ys) + CARD.height - y,
  };
}
