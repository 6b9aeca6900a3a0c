import { typeLetter } from "../../../process/src/modes.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";

/** One file that `find` has come to. */
export interface Visit {
  /** The operand that it was found under. */
  start: string;
  /** As it is printed. */
  shown: string;
  /** Absolute. */
  path: string;
  name: string;
  info: FileInfo;
  depth: number;
  /** `-prune` sets it. */
  isPruned: boolean;
}

/** Most answer at once, which spares a walk an `await` for each file. */
export type Test = (visit: Visit) => boolean | Promise<boolean>;

/** The letter of `-type`. */
export const typeOf = ({ mode }: FileInfo): string => typeLetter(mode).replace("-", "f");
