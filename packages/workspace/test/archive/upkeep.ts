import { collect } from "../../../dofs/src/index.ts";
import { drain } from "../../../dofs/test/tree-edits.ts";

export const coreOf = (ws) => ws.lifetime.parts.core;

/** Collects at once all that nothing holds. */
export function collectAll(ws) {
  const { store, chunks } = coreOf(ws);
  drain(collect(store, { graceMs: 0, isPinned: (hash) => chunks.isPinned(hash) }));
}
