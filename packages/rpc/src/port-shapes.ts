/** What the messages of `ports.ts` must look like. */
import { boolean, bytes, integer, list, object, oneOf, tagged, text, tuple } from "./check.ts";
import { MAX_SOCKET_MESSAGE_BYTES, PORT_BATCH_MESSAGES, type PortMessage, type PortRequest } from "./ports.ts";

const headers = list(tuple<[string, string]>(text(1, 1024), text(0, 65_536)), 1024);
type Of<Kind> = Extract<PortMessage, { kind: Kind }>;

export const portRequest = object<PortRequest>({
  port: integer(1, 65_535),
  method: text(1, 32),
  path: text(1, 65_536),
  headers,
  follows: oneOf("nothing", "body", "socket"),
});
export const portMessage = tagged<PortMessage>("kind", {
  head: object<Of<"head">>({ kind: oneOf("head"), status: integer(101, 599), statusText: text(0, 1024), headers }),
  data: object<Of<"data">>({ kind: oneOf("data"), data: bytes(0, MAX_SOCKET_MESSAGE_BYTES), isText: boolean }),
  end: object<Of<"end">>({ kind: oneOf("end"), code: integer(0, 65_535), reason: text(0, 123) }),
});
export const portMessages = list(portMessage, PORT_BATCH_MESSAGES);
