/** What a workspace's export says beyond tar. It is all in fields that other programs pass over. */
import * as z from "zod";
import { type ByteString, decodeName, encodeName } from "../../dofs/src/index.ts";
import { damaged } from "../../formats/src/errors.ts";

/** The user and group name for whoever mounts the workspace. No system has it, so tar falls back on the id, 0. */
export const MOUNT_OWNER_NAME = "dws-mount";

/**
 * The pax `comment` of an export's first entry. The entry for "./" is then repeated, with a page of state after the
 * mark each time: GNU tar warns of any key that it does not know, and bsdtar refuses global headers in a row.
 */
export const MARK = "durable-workspace:1:";

const STATE = z.object({ name: z.string(), page: z.unknown() });
export type StatePage = z.infer<typeof STATE>;

export const stateComment = (state: StatePage): ByteString => MARK + encodeName(JSON.stringify(state));

export function stateIn(comment: ByteString): StatePage | undefined {
  if (!comment.startsWith(MARK) || comment === MARK) return undefined;
  try {
    return STATE.parse(JSON.parse(decodeName(comment.slice(MARK.length))));
  } catch (error) {
    throw damaged(`the state that it carries is malformed (${(error as Error).name})`);
  }
}
