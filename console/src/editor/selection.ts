import { select, useRoute } from "../app/route";
import type { Selection } from "../graph/Graph";
import { useEditor } from "./context";
import { removeState, removeTransition } from "./states";

export function choose({ state, transition }: Selection, section?: string): void {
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
