import type { Hash } from "../../../dofs/src/index.ts";
import type { Basis } from "./basis.ts";
import type { Extent } from "./cache.ts";

export const HOLE = null;

/** Bytes written here, a chunk shared with another file, or a hole. */
export type Window = Extent | Hash | typeof HOLE;

/** The changes to a file since its content was last sealed. */
export interface Draft {
  size: number;
  windows: Map<number, Window>;
  /** For the extents among them that started from a chunk. */
  bases: Map<number, Basis> | undefined;
  /** The sealed content's windows from this one on were cut off. */
  cutAt: number;
  /** How many windows hold data. */
  filled: number;
}
