/** How a request to a port of the daemon's machine, and its answer, cross the wire. The authority asks for each piece. */
import type { HeaderList, ResponseHead } from "./outbound.ts";

export const MAX_PORT_LINKS = 256;
/** A read stops taking messages once it has this much. */
export const PORT_BATCH_BYTES = 128 * 1024;
export const PORT_BATCH_MESSAGES = 256;
export const MAX_SOCKET_MESSAGE_BYTES = 4 * 1024 * 1024;

export interface PortRequest {
  port: number;
  method: string;
  /** With the query. */
  path: string;
  headers: HeaderList;
  /** A body or a WebSocket's messages follow in `writePort` calls. */
  follows: "nothing" | "body" | "socket";
}

/** An answer begins with its head. `code` is a WebSocket's. */
export type PortMessage =
  | ({ kind: "head" } & ResponseHead)
  | { kind: "data"; data: Uint8Array; isText: boolean }
  | { kind: "end"; code: number; reason: string };

export const PORT_END: PortMessage = { kind: "end", code: 1000, reason: "" };

/** The other codes are for reporting only, and `close()` refuses them. */
export const sendableCode = (code: number): number =>
  (code >= 3000 && code < 5000) || (code >= 1000 && code <= 1013 && ![1004, 1005, 1006].includes(code)) ? code : 1000;
