import {
  Background,
  type EdgeChangeset,
  MiniMap,
  type NodeChangeset,
  type OnConnectEnd,
  Panel,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
} from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useMemo, useRef, useState } from "react";
import { Button } from "../ui/Button";
import { CARD, GRID, type Outline, type Point, positions, snapped } from "./geometry";
import { KINDS } from "./looks";
import { FIT, useReveal } from "./reveal";
import { type CardNode, type Extras, ExtrasContext, StateCard } from "./StateCard";
import { TransitionEdge, type TransitionLine } from "./TransitionEdge";

export interface Selection {
  state?: string | null;
  transition?: number;
}

export interface Editing {
  move(places: Map<string, Point>): void;
  connect(from: string, to: string): void;
  branch(from: string, place: Point): void;
  remove(what: Selection): void;
}

interface Props extends Extras {
  states: Outline[];
  selection?: Selection;
  onSelect?(selection: Selection): void;
  editing?: Editing;
  /** Laid over its top left corner. */
  children?: ReactNode;
}

const NODE_TYPES = { state: StateCard };
const EDGE_TYPES = { transition: TransitionEdge };
const MAP_FROM = 8;
const SNAP: [number, number] = [GRID, GRID];

export function Graph(props: Props) {
  return (
    <ReactFlowProvider>
      <ExtrasContext value={props}>
        <Canvas {...props} />
      </ExtrasContext>
    </ReactFlowProvider>
  );
}

function Canvas({ states, selection = {}, onSelect, editing, trail, children }: Props) {
  const flow = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const [dragged, setDragged] = useState(new Map<string, Point>());
  const resting = useMemo(() => positions(states), [states]);
  const places = useMemo(() => new Map([...resting, ...dragged]), [resting, dragged]);
  const { state: selected, transition } = selection;

  const nodes = states.map(
    (state): CardNode => ({
      id: state.id,
      type: "state",
      data: { state },
      position: places.get(state.id) as Point,
      ...CARD,
      measured: CARD,
      selected: state.id === selected && transition === undefined,
      ariaLabel: `${KINDS[state.type].name} state ${state.title ?? state.id}`,
    }),
  );
  const edges = states.flatMap((state) => linesFrom(state, places, selection));

  const entry = states.find(({ triggers }) => triggers.length > 0) ?? states[0];
  useReveal(frame, resting, selected ?? trail?.current, entry?.id);

  /** Of the card or the transition that has the focus, which need not be the selected one. */
  function onKeyDown({ key, target }: KeyboardEvent) {
    if (key === "Escape") onSelect?.({});
    const id = (target as HTMLElement).dataset.id;
    if ((key !== "Delete" && key !== "Backspace") || !editing || !id) return;
    const edge = edges.find((each) => each.id === id);
    if (edge && edge.data?.index === undefined) return;
    editing.remove({ state: edge?.source ?? id, transition: edge?.data?.index });
    frame.current?.querySelector<HTMLElement>(".graph-tools button")?.focus();
  }

  function onNodesChange(changes: NodeChangeset<CardNode>) {
    const chosen = changes.getByType("select").find((change) => change.selected);
    if (chosen) onSelect?.({ state: chosen.id });
    const moves = changes.getByType("position");
    if (moves.length === 0) return;
    const moved = new Map(moves.flatMap((m) => (m.position ? [[m.id, m.position] as const] : [])));
    const isDragging = moves.some((move) => move.dragging);
    setDragged(isDragging ? moved : new Map());
    if (!isDragging) editing?.move(moved);
  }

  function onEdgesChange(changes: EdgeChangeset<TransitionLine>) {
    const id = changes.getByType("select").find((change) => change.selected)?.id;
    const chosen = edges.find((edge) => edge.id === id);
    if (chosen) onSelect?.({ state: chosen.source, transition: chosen.data?.index });
  }

  const onConnectEnd: OnConnectEnd = (event, { fromNode, toNode, isValid }) => {
    if (!fromNode) return;
    const { clientX, clientY } =
      "changedTouches" in event ? (event.changedTouches[0] as Touch) : event;
    const under = document.elementFromPoint(clientX, clientY);
    const card = under?.closest<HTMLElement>(".react-flow__node")?.dataset.id;
    // Anywhere on another card will do. A loop needs the handle, or a click would make one.
    const target = isValid ? toNode?.id : card !== fromNode.id && card;
    if (target) {
      editing?.connect(fromNode.id, target);
    } else if (!card && frame.current?.contains(under)) {
      const point = flow.screenToFlowPosition({ x: clientX, y: clientY });
      editing?.branch(fromNode.id, snapped({ x: point.x, y: point.y - CARD.height / 2 }));
    }
  };

  return (
    <div className="graph" ref={frame} data-editing={editing !== undefined}>
      <ReactFlow<CardNode, TransitionLine>
        aria-label="Graph"
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        onNodesChange={onNodesChange}
        onEdgesChange={onEdgesChange}
        onConnectEnd={onConnectEnd}
        onPaneClick={() => onSelect?.({})}
        onKeyDown={onKeyDown}
        nodesDraggable={editing !== undefined}
        nodesConnectable={editing !== undefined}
        elementsSelectable={onSelect !== undefined}
        connectOnClick={false}
        deleteKeyCode={null}
        multiSelectionKeyCode={null}
        selectionKeyCode={null}
        panActivationKeyCode={null}
        zoomOnDoubleClick={false}
        snapToGrid
        snapGrid={SNAP}
        minZoom={0.05}
        maxZoom={1.5}
        attributionPosition="bottom-right"
      >
        <Background gap={GRID} size={1.5} />
        {states.length >= MAP_FROM && (
          <MiniMap
            pannable
            position="top-right"
            ariaLabel="Map of the graph"
            style={{ width: 160, height: 96 }}
          />
        )}
        {children && (
          <Panel position="top-left" className="graph-tools">
            {children}
          </Panel>
        )}
        <Panel position="bottom-left" className="graph-tools">
          <Button icon={Plus} label="Zoom in" tone="quiet" onClick={() => flow.zoomIn()} />
          <Button icon={Minus} label="Zoom out" tone="quiet" onClick={() => flow.zoomOut()} />
          <Button icon={Maximize} label="Show all" tone="quiet" onClick={() => flow.fitView(FIT)} />
        </Panel>
      </ReactFlow>
    </div>
  );
}

function linesFrom(state: Outline, places: Map<string, Point>, selection: Selection) {
  const targets = [...state.transitions.map((each) => each.to), state.on_error];
  return targets.flatMap((target, place): TransitionLine[] => {
    if (target === null || !places.has(target)) return [];
    const transition = state.transitions[place];
    const index = transition && place;
    const lane = targets.slice(0, place).filter((other) => other === target).length;
    return [
      {
        id: `${state.id}>${place}`,
        type: "transition",
        // Tab goes from card to card, and reaches transitions in the inspector.
        domAttributes: { tabIndex: -1 },
        source: state.id,
        target,
        data: { index, transition, lane, cards: [...places.values()] },
        selected: selection.state === state.id && selection.transition === place,
        ariaLabel: `${transition ? "Transition" : "On error"} from ${state.id} to ${target}`,
      },
    ];
  });
}
