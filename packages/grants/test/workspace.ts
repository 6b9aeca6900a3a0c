import { onTestFinished } from "vitest";
import { InProcessBackend } from "../../workspace/src/node/index.ts";
import { BaseWorkspace } from "../../workspace/src/workspace.ts";
import { localStorage } from "../../workspace/test/local-workspace.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";

export const HOUR = 3_600_000;

/** A workspace in this process, with the worker shell and a clock that a test can move. */
export function open(options = {}) {
  const clock = { aheadMs: 0 };
  const storage = localStorage();
  const runtime = { codec: nativeCodec, now: () => Date.now() + clock.aheadMs };
  const ws = new BaseWorkspace({ storage, token: "owner", backends: [new InProcessBackend()], ...options }, runtime);
  onTestFinished(() => ws.close());

  const request = (token, method, route, body?, headers = {}) => {
    const isRaw = body === undefined || typeof body === "string" || body instanceof ReadableStream;
    const init = { method, body: isRaw ? body : JSON.stringify(body), duplex: "half" };
    const authorization = token && { authorization: `Bearer ${token}` };
    return ws.fetch(new Request(`https://host/c/w${route}`, { ...init, headers: { ...authorization, ...headers } }));
  };
  async function grant(can, more = {}) {
    const issued = await ws.grants.create({ can, ttlMs: HOUR, ...more });
    return { ...issued, view: ws.as({ grant: issued.token }), request: request.bind(null, issued.token) };
  }
  return { ws, storage, clock, request, grant };
}

export const run = async ({ shell }, command, options = {}) =>
  (await shell.exec(command, { encoding: "utf8", ...options })).result();
