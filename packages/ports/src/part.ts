import { WorkspaceError } from "../../core/src/errors.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { heldSocket } from "./held-socket.ts";
import type { PortsApi } from "./types.ts";

type Send = (request: Request) => Promise<Response>;

const DEFAULT_WAIT_MS = 60_000;
const MAX_WAIT_MS = 2 ** 31 - 1;
const POLL_MS = 100;

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

function senderFor({ shell: { places }, hub }: PartHost, port: number, id: string | undefined): Send {
  if (!Number.isInteger(port) || port < 1 || port > 65_535) {
    throw new WorkspaceError("EINVAL", `a port is a number from 1 to 65535, not ${JSON.stringify(port)}`);
  }
  const able = places.all().filter((one) => one.fetchPort);
  const attached = hub.backends();
  const backend = id === undefined ? (able.find((one) => attached.includes(one.id)) ?? able[0]) : places.named(id);
  if (backend?.fetchPort) return backend.fetchPort.bind(backend, port);
  if (id !== undefined && !backend) throw new WorkspaceError("UNKNOWN_BACKEND", `unknown backend "${id}"`);
  const who = id === undefined ? "no backend of this workspace has" : `backend "${id}" has no`;
  throw new WorkspaceError("ENOTSUP", `${who} ports to reach; a container or a daemon has`);
}

/** The link to the container is private, and the platform refuses TLS on it. */
function plainRequest(port: number, request: Request | string): Request {
  const address = typeof request === "string" ? request : request?.url;
  const base = `http://localhost:${port}`;
  if (typeof address !== "string" || !URL.canParse(address, base)) {
    throw new WorkspaceError("EINVAL", "give ports.fetch a Request, a URL or a path");
  }
  const url = new URL(address, base);
  url.protocol = "http:";
  return new Request(typeof request === "string" ? url.href : new Request(url.href, request), { redirect: "manual" });
}

async function wait(send: Send, port: number, timeoutMs: number, closed: AbortSignal): Promise<void> {
  if (timeoutMs <= 0 || timeoutMs > MAX_WAIT_MS) {
    throw new WorkspaceError("EINVAL", `timeoutMs must be from 1 to ${MAX_WAIT_MS}`);
  }
  // A timer of AbortSignal.timeout() cannot be cleared, and would keep the object awake.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), timeoutMs);
  let problem = "it did not answer";
  try {
    while (!late.signal.aborted) {
      closed.throwIfAborted();
      try {
        const response = await send(new Request(plainRequest(port, "/"), { method: "HEAD", signal: late.signal }));
        return await response.body?.cancel();
      } catch (error) {
        if (!late.signal.aborted) problem = messageOf(error);
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  } finally {
    clearTimeout(timer);
  }
  const detail = `port ${port} did not answer within ${timeoutMs / 1000} s (${problem}); in a container, a server must listen on 0.0.0.0`;
  throw new WorkspaceError("TIMEOUT", detail);
}

export function openPorts(host: PartHost): Part<PortsApi> {
  const { core } = host;
  return {
    api: (_, access) => ({
      async wait(port, { backend, timeoutMs } = {}) {
        senderFor(host, port, backend);
        // A daemon may attach meanwhile.
        const send: Send = (request) => senderFor(host, port, backend)(request);
        return access.during(wait(send, port, timeoutMs ?? DEFAULT_WAIT_MS, core.closed));
      },
      async fetch(port, request = "/", options) {
        const send = senderFor(host, port, options?.backend);
        const response = await send(plainRequest(port, request)).catch((cause: unknown) => {
          throw new WorkspaceError("PORT_UNREACHABLE", `cannot reach port ${port}: ${messageOf(cause)}`, { cause });
        });
        return heldSocket(core, access, response);
      },
    }),
  };
}
