import type { Errno } from "../../../dofs/src/index.ts";

/**
 * Thrown by a replica call that needs the authority first. It has changed nothing and has asked for what it needs:
 * make the same call again after the next message. It is no Error, since a stack trace would only cost time.
 */
export class Wait {
  /** @param error What to answer if the authority stays away. */
  constructor(readonly error: Errno) {}
}

export const WAIT_FOR_DATA = new Wait("EIO");
export const WAIT_FOR_ROOM = new Wait("ENOSPC");
