/** Closes a WebSocket to a port when its caller's time ends. */
import type { Access } from "../../core/src/access.ts";
import type { Core } from "../../core/src/core.ts";
import { sendableCode } from "../../rpc/src/ports.ts";

const POLICY_VIOLATION = 1008;

/** A socket that was handed on cannot be closed, so the object stands between the two ends. */
export function heldSocket(core: Core, access: Access, given: Response): Response {
  const server = given.webSocket;
  if (!server || access.terms.length === 0 || !core.runtime.upgrade) return given;
  const { socket: client, response } = core.runtime.upgrade();
  for (const [name, value] of given.headers) response.headers.set(name, value);
  const end = (code: number, reason?: string): void => {
    release();
    for (const one of [client, server]) if (one.readyState !== WebSocket.CLOSED) one.close(sendableCode(code), reason);
  };
  const release = core.terms.hold(access.terms, () => end(POLICY_VIOLATION, "its grant has ended"));
  function carry(from: WebSocket, to: WebSocket): void {
    Object.assign(from, { binaryType: "arraybuffer" }).accept();
    from.addEventListener("message", ({ data }) => to.readyState === WebSocket.OPEN && to.send(data));
    from.addEventListener("close", ({ code, reason }) => end(code, reason));
    from.addEventListener("error", () => end(1011));
  }
  carry(client, server);
  carry(server, client);
  return response;
}
