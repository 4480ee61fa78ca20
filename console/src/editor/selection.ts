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

  function remove() {
    if (!state) return;
    apply((change) =>
      transition === undefined
        ? removeState(change, state.id)
        : removeTransition(change, state.id, transition),
    );
    choose({});
  }
  return { state, transition, remove };
}
