/** The two ends of a session. Each offers a plain object, and gets the other's. */
import { RpcSession } from "capnweb";
import { checked } from "./check.ts";
import { AUTHORITY_METHODS, DAEMON_METHODS, type Method, type Methods } from "./methods.ts";
import { type Parts, pack, sizeOf, unpack } from "./payload.ts";
import type { AuthorityApi, DaemonApi } from "./protocol.ts";
import type { FrameTransport } from "./transport.ts";
import { CallWindow, costOf } from "./window.ts";

type Callable = Record<string, (...args: unknown[]) => Promise<unknown>>;
type Packed = Record<string, (...parts: Parts) => Promise<Parts>>;

const MAX_ERROR_MESSAGE = 4096;

export function openDaemonSession(transport: FrameTransport, daemon: DaemonApi): AuthorityApi {
  return connect(new RpcSession(transport, serve(daemon, DAEMON_METHODS)), AUTHORITY_METHODS);
}

export function openAuthoritySession(transport: FrameTransport, authority: AuthorityApi): DaemonApi {
  return connect(new RpcSession(transport, serve(authority, AUTHORITY_METHODS)), DAEMON_METHODS);
}

function serve<Api>(local: Api, methods: Methods<Api>): Packed {
  const main: Packed = {};
  for (const [name, method] of Object.entries(methods) as [string, Method][]) {
    main[name] = async (...parts) => {
      try {
        const args = checked(method.arguments, unpack(parts, method.bytesIn === "arguments"), name);
        const result = await (local as Callable)[name]?.(...args);
        return pack(method.result && result, method.bytesIn === "result");
      } catch (error) {
        throw forWire(error);
      }
    };
  }
  return main;
}

function connect<Api>(session: RpcSession, methods: Methods<Api>): Api {
  const main = session.getRemoteMain() as unknown as Packed;
  const window = new CallWindow();
  const remote: Callable = {};
  for (const [name, method] of Object.entries(methods) as [string, Method][]) {
    remote[name] = async (...args) => {
      const parts = pack(args, method.bytesIn === "arguments");
      const cost = costOf(name, sizeOf(parts));
      if (!window.tryEnter(cost)) await window.enter(cost);
      try {
        const reply = (await main[name]?.(...parts)) ?? [];
        return method.result && checked(method.result, unpack(reply, method.bytesIn === "result"), `${name}'s reply`);
      } finally {
        window.leave(cost);
      }
    };
  }
  return remote as Api;
}

/** Only the message and the code cross: no stack, no cause, and nothing that capnweb would export. */
function forWire(error: unknown): Error {
  const plain = new Error((error instanceof Error ? error.message : String(error)).slice(0, MAX_ERROR_MESSAGE));
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "string" ? Object.assign(plain, { code }) : plain;
}
