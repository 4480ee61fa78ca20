/** Where cards stand, and the way that a transition takes between them. */

import dagre from "@dagrejs/dagre";
import type { Schemas } from "../api/client";
import { at } from "../yaml/paths";

export type Outline = Schemas["StateOutline"];
export interface Point {
  x: number;
  y: number;
}

export const GRID = 16;
export const CARD = { width: 224, height: 96 };

const GAP = { x: 128, y: 48 };
const CLEARANCE = 24;
const FAR = 100_000;

export function snapped({ x, y }: Point): Point {
  return { x: Math.round(x / GRID) * GRID || 0, y: Math.round(y / GRID) * GRID || 0 };
}

export function placeOf(state: Outline): Point | undefined {
  const [x, y] = ["x", "y"].map((axis) => at(state.metadata, ["position", axis]));
  const isSound = typeof x === "number" && typeof y === "number" && Math.hypot(x, y) < FAR;
  return isSound ? { x, y } : undefined;
}

/** Left to right, whatever positions the states have. */
export function arranged(states: Outline[]): Map<string, Point> {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: "LR", ranksep: GAP.x, nodesep: GAP.y });
  const names = new Map(states.map(({ id }, index) => [id, `s${index}`]));
  const startsFirst = states.toSorted((a, b) => b.triggers.length - a.triggers.length);
  for (const { id } of startsFirst) graph.setNode(names.get(id) as string, { ...CARD });
  for (const { id, transitions, on_error } of startsFirst) {
    for (const to of [...transitions.map((each) => each.to), on_error ?? ""]) {
      const [source, target] = [names.get(id), names.get(to)];
      if (source && target && source !== target) graph.setEdge(source, target, {});
    }
  }
  dagre.layout(graph);
  return new Map(
    [...names].map(([id, name]) => {
      const { x, y } = graph.node(name);
      return [id, snapped({ x: x - CARD.width / 2, y: y - CARD.height / 2 })];
    }),
  );
}

/** Each state's own position, or else a free one. */
export function positions(states: Outline[]): Map<string, Point> {
  const found = new Map<string, Point>();
  for (const state of states) {
    const place = placeOf(state);
    if (place) found.set(state.id, place);
  }
  if (found.size === states.length) return found;
  for (const [id, place] of arranged(states)) {
    if (!found.has(id)) found.set(id, freeNear(place, [...found.values()]));
  }
  return found;
}

export function freeNear(wanted: Point, taken: Point[]): Point {
  const place = snapped(wanted);
  const overlaps = (other: Point) =>
    Math.abs(other.x - place.x) < CARD.width + GRID &&
    Math.abs(other.y - place.y) < CARD.height + GRID;
  while (taken.some(overlaps)) place.y += CARD.height + GAP.y;
  return place;
}

export function rightOf({ x, y }: Point): Point {
  return { x: x + CARD.width + GAP.x, y };
}

/** A curve where that is free, and else a way round the cards. `lane` keeps twins apart. */
export function route(from: Point, to: Point, cards: Point[], lane: number) {
  const bend = Math.max((to.x - from.x) / 2, GRID);
  const curve = [from, { ...from, x: from.x + bend }, { ...to, x: to.x - bend }, to];
  const samples = Array.from({ length: 19 }, (_, index) => along(curve, (index + 1) / 20));
  const isFree = to.x > from.x && !samples.some((point) => cards.some((c) => covers(c, point)));
  if (isFree && lane === 0) {
    const [start, ...rest] = curve.map(({ x, y }) => `${x},${y}`);
    return { path: `M${start} C${rest.join(" ")}`, middle: along(curve, 0.5) };
  }
  // A longer way keeps further out, so that two do not run as one line.
  const ring = lane + Math.min(Math.floor(Math.abs(to.x - from.x) / (CARD.width + GAP.x)), 3);
  const [out, back] = [from.x + GRID + 6 * ring, to.x - GRID - 6 * ring];
  const between = cards.filter(
    ({ x }) => x + CARD.width > Math.min(out, back) && x < Math.max(out, back),
  );
  const wanted = (from.y + to.y) / 2 + (to.x > from.x ? -1 : 1);
  const margin = CLEARANCE * (ring + 1);
  const [y = wanted + margin] = between
    .flatMap((card) => [card.y - margin, card.y + CARD.height + margin])
    .filter((y) => !between.some((card) => y > card.y - GRID && y < card.y + CARD.height + GRID))
    .sort((a, b) => Math.abs(a - wanted) - Math.abs(b - wanted));
  const corners = [
    { x: out, y: from.y },
    { x: out, y },
    { x: back, y },
    { x: back, y: to.y },
  ];
  return { path: rounded([from, ...corners, to]), middle: { x: (out + back) / 2, y } };
}

function covers(card: Point, { x, y }: Point): boolean {
  return x > card.x && x < card.x + CARD.width && y > card.y - 8 && y < card.y + CARD.height + 8;
}

function along(points: Point[], share: number): Point {
  const next = points.slice(1).map((point, index) => mix(points[index] as Point, point, share));
  return next.length === 1 ? (next[0] as Point) : along(next, share);
}

function mix(a: Point, b: Point, share: number): Point {
  return { x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share };
}

function rounded(points: Point[]): string {
  const toward = (a: Point, b: Point) => {
    const { x, y } = mix(a, b, Math.min(12 / Math.hypot(b.x - a.x, b.y - a.y), 0.5));
    return `${x},${y}`;
  };
  return points
    .map((point, index) => {
      const [before, after, own] = [points[index - 1], points[index + 1], `${point.x},${point.y}`];
      if (!before || !after) return (before ? "L" : "M") + own;
      return `L${toward(point, before)} Q${own} ${toward(point, after)}`;
    })
    .join(" ");
}
