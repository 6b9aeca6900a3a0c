import { CHUNK_SIZE } from "../../../dofs/src/index.ts";
import type { Node } from "./node.ts";

/** A copy of `length` bytes, all of which the source has. */
export interface Copy {
  source: Node;
  from: number;
  target: Node;
  to: number;
  length: number;
}

export const isAligned = ({ source, from, target, to }: Copy): boolean =>
  from % CHUNK_SIZE === 0 && to % CHUNK_SIZE === 0 && source !== target && !target.local;

/** How much of a copy, from its start, can be made by naming the source's chunks. */
export function sharedLength(copy: Copy): number {
  const { source, from, target, to, length } = copy;
  // A window that is short enough to be inline takes another form at the start of a file than elsewhere.
  const sameForm = from === 0 ? source.content.inline === "" : to !== 0;
  if (!isAligned(copy) || !sameForm || source.draft) return 0;
  const endsBoth = from + length === source.size && to + length >= target.size;
  return endsBoth ? length : length - (length % CHUNK_SIZE);
}
