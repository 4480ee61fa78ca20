/** The path that a session or a case took. */
export interface Trail {
  /** How often each state was entered. */
  visits: Map<string, number>;
  /** Each as `from>to`. */
  moves: Set<string>;
  current?: string;
  status: string;
}

export interface Step {
  to: string;
  /** A trigger or a reset enters a state along no transition. */
  isJump: boolean;
}

export function trailOf(steps: Step[], status: string): Trail {
  const trail: Trail = { visits: new Map(), moves: new Set(), status };
  for (const { to, isJump } of steps) {
    if (!isJump) trail.moves.add(`${trail.current}>${to}`);
    trail.visits.set(to, (trail.visits.get(to) ?? 0) + 1);
    trail.current = to;
  }
  return trail;
}
