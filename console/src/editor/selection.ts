import { useLayoutEffect, useRef } from "react";
import { select, useRoute } from "../app/route";
import type { Selection } from "../graph/Graph";
import { useEditor } from "./context";
import { removeState, removeTransition } from "./states";

/** `focus` is a selector for a field of the inspector, once that shows the selection. */
export function choose(
  { state, transition }: Selection,
  { section, focus }: { section?: string; focus?: string } = {},
): void {
  if (focus)
    requestAnimationFrame(() =>
      document.querySelector<HTMLElement>(`.inspector ${focus}`)?.focus(),
    );
  select({ state, transition: transition?.toString(), section, source: null });
}

/** What the URL selects, as far as the workflow has it. */
export function useSelection() {
  const { states, apply } = useEditor();
  const { params } = useRoute();
  const state = states.find(({ id }) => id === params.state);
  const index = Number(params.transition ?? Number.NaN);
  const transition = state?.transitions[index] && index;

  function remove({ state: id, transition: index }: Selection = { state: state?.id, transition }) {
    if (!id) return;
    apply((change) =>
      index === undefined ? removeState(change, id) : removeTransition(change, id, index),
    );
    choose({});
  }
  return { state, transition, remove };
}

/** Keeps the selection on a state that an undo, or someone else, has renamed. */
export function useFollowRenames(): void {
  const { states } = useEditor();
  const selected = useRoute().params.state;
  const earlier = useRef(states);
  useLayoutEffect(() => {
    const place = earlier.current.findIndex(({ id }) => id === selected);
    const successor = states.length === earlier.current.length ? states[place]?.id : null;
    if (place >= 0 && !states.some(({ id }) => id === selected)) select({ state: successor });
    earlier.current = states;
  }, [states, selected]);
}
