import { BaseEdge, type Edge, type EdgeProps } from "@xyflow/react";
import { use } from "react";
import { words } from "../ui/format";
import { type Outline, type Point, route } from "./geometry";
import { ExtrasContext } from "./StateCard";

export type TransitionLine = Edge<
  {
    /** None for the way that `on_error` takes. */
    index?: number;
    transition?: Outline["transitions"][number];
    cards: Point[];
    lane: number;
  },
  "transition"
>;

export function TransitionEdge(props: EdgeProps<TransitionLine>) {
  const { trail, severity } = use(ExtrasContext);
  const { source, target, targetX: x, targetY: y } = props;
  const { index, transition, cards = [], lane = 0 } = props.data ?? {};
  const from = { x: props.sourceX, y: props.sourceY };
  const { path, middle } = route(from, { x: x - 6, y }, cards, lane);
  const box = { width: Math.min(Math.max(Math.abs(x - from.x) - 16, 96), 200), height: 22 };
  const type = transition?.type ?? "error";
  const fault = index === undefined ? undefined : severity?.(source, index);
  const typed = type === "error" ? "On error" : type !== "none" && words(type);
  const label = typed || transition?.description || (fault && "Describe this");
  return (
    <g
      className="transition"
      data-type={type}
      data-severity={fault}
      data-taken={trail?.moves.has(`${source}>${target}`)}
    >
      <title>{transition?.description}</title>
      <BaseEdge path={path} />
      <path className="arrow" d={`M${x},${y} l-8,-4.5 v9 z`} />
      {label && (
        <foreignObject x={middle.x - box.width / 2} y={middle.y - box.height / 2} {...box}>
          <span>{label}</span>
        </foreignObject>
      )}
    </g>
  );
}
