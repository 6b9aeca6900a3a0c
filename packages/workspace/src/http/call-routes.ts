/** The routes behind `connect()`: any call of the table, with its streams and callbacks. */

import * as z from "zod";
import type { Access } from "../../../core/src/access.ts";
import { errorCode, isFault, WorkspaceError } from "../../../core/src/errors.ts";
import type { Log } from "../../../core/src/log.ts";
import { RIGHTS } from "../../../core/src/rights.ts";
import { json, type Route, type RouteCall, validate } from "../../../core/src/route.ts";
import { within } from "../../../core/src/within.ts";
import type { Origin } from "../../../dofs/src/index.ts";
import type { ExecHandle } from "../../../exec/src/shell/types.ts";
import type { Watcher } from "../../../vfs/src/types.ts";
import type { WorkspaceApi } from "../api.ts";
import { callsWhere } from "../calls/table.ts";
import { invoke, type Traits, withInput } from "../calls/traits.ts";
import * as wire from "../calls/wire.ts";
import { CallInputs } from "./call-inputs.ts";

const OFFERED = callsWhere(({ only }) => !only);
const TRAITS = Object.fromEntries(Object.entries(OFFERED).map(([name, { args: _, ...traits }]) => [name, traits]));

const CALL = z.strictObject({
  name: z.string(),
  args: z.array(z.unknown()).max(16),
  origin: z.custom<Origin>().optional(),
  use: z.tuple([z.enum(["events", "result", "kill"])], z.unknown()).optional(),
  /** The call's input stream follows, in requests of its own. */
  input: z.boolean().optional(),
});
const INPUT = z.strictObject({
  id: z.string(),
  pieces: z.array(z.unknown()),
  end: z.enum(["done", "failed"]).optional(),
});
const PORT_REQUEST = z.strictObject({
  url: z.url(),
  method: z.string(),
  headers: z.array(z.tuple([z.string(), z.string()])),
  body: z.instanceof(Uint8Array).optional(),
});

/** The answer to one request, which is written as fast as the caller reads it. */
class Reply {
  private readonly pipe = new TransformStream<wire.Answer, Uint8Array>({
    transform: (answer, controller) => controller.enqueue(wire.encode(answer)),
  });
  private readonly writer = this.pipe.writable.getWriter();
  /** Resolves when the answer is over, or the caller has left. */
  readonly over = Promise.allSettled([this.writer.closed]);

  /** Gives false if the caller has left. */
  async send(answer: wire.Answer): Promise<boolean> {
    const [{ status }] = await Promise.allSettled([this.writer.write(answer)]);
    return status === "fulfilled";
  }

  async sequence(value: Record<string, unknown>, items: AsyncIterator<unknown>): Promise<wire.Answer> {
    void this.over.then(() => Promise.allSettled([items.return?.()]));
    for (let wanted = await this.send({ kind: "start", value }); wanted; ) {
      const next = await items.next();
      wanted = !next.done && (await this.send({ kind: "item", value: next.value }));
    }
    return { kind: "end" };
  }

  respond(work: Promise<wire.Answer>): Response {
    void this.finish(work.catch(failure));
    // Compression would hold messages back.
    const headers = { "Content-Encoding": "identity", "Cache-Control": "no-store, no-transform" };
    return new Response(this.pipe.readable, { headers: { ...headers, "Content-Type": wire.WIRE_TYPE } });
  }

  /** Proxies and `fetch` give up on a silent response, and only a write shows that the caller has left. */
  private async finish(work: Promise<wire.Answer>): Promise<void> {
    let last = await within(wire.KEEP_ALIVE_MS, work);
    while (!last && (await this.send({ kind: "alive" }))) last = await within(wire.KEEP_ALIVE_MS, work);
    if (last && (await this.send(last))) await Promise.allSettled([this.writer.close()]);
  }
}

function failure(error: unknown): wire.Answer {
  const code = errorCode(error) ?? "INTERNAL";
  const { message = String(error), syscall, path, dest } = Object(error) as Partial<WorkspaceError>;
  return { kind: "error", code, message, syscall, path, dest };
}

async function readMessage({ body }: Request, callbackAt?: (index: number) => wire.Callback): Promise<object> {
  const reader = body?.getReader();
  try {
    return await new wire.MessageReader(async () => (await reader?.read())?.value, wire.MAX_MESSAGE_BYTES).next(
      callbackAt,
    );
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new WorkspaceError("BAD_REQUEST", `the body is not a call (${error.message})`);
  } finally {
    reader?.releaseLock();
  }
}

/** Unlike a stream's own iterator, this one can be ended while it waits. */
function itemsOf(stream: ReadableStream<unknown>): AsyncIterator<unknown> {
  const reader = stream.getReader();
  return {
    next: () => reader.read() as Promise<IteratorResult<unknown>>,
    return: () => reader.cancel().then(() => ({ done: true, value: undefined })),
  };
}

async function answer(
  reply: Reply,
  result: unknown,
  gives: Traits["gives"],
  [use, signal]: unknown[] = [],
): Promise<wire.Answer> {
  if (gives === "watcher") return reply.sequence({ cursor: (result as Watcher).cursor }, result as Watcher);
  if (gives === "command") {
    const handle = result as ExecHandle;
    if (use === "events") return reply.sequence({}, itemsOf(handle));
    if (use === "kill") await handle.kill(signal as string | undefined);
    return { kind: "result", value: use === "result" ? await handle.result() : { id: handle.id } };
  }
  if (result instanceof ReadableStream) return reply.sequence({ ...result }, itemsOf(result));
  if (!(result instanceof Response)) return { kind: "result", value: result };
  const { status, statusText, headers, body, webSocket } = result;
  if (webSocket) throw new WorkspaceError("ENOTSUP", "a WebSocket cannot cross a connection");
  const response = { status, statusText, headers: [...headers] };
  return reply.sequence({ response, empty: !body }, itemsOf(body ?? new Blob([]).stream()));
}

export function callRoutes(view: (origin: Origin, access: Access) => WorkspaceApi, log: Log): Route[] {
  const inputs = new CallInputs();

  async function call({ request, origin: fromHeaders, access }: RouteCall): Promise<Response> {
    const reply = new Reply();
    let hasCallback = false;
    const message = await readMessage(request, (index) => {
      hasCallback = true;
      return async (...args) => void (await reply.send({ kind: "callback", index, args }));
    });
    const { name, origin = {}, use, input, args } = validate(CALL, message, "the call");
    const traits = Object.hasOwn(OFFERED, name) ? OFFERED[name] : undefined;
    if (!traits) throw new WorkspaceError("ENOTSUP", `a connection has no call ${JSON.stringify(name)}`);
    // The view checks again, but by then the reply has begun as a 200.
    if (!("grant" in Object(origin))) access.demand(traits, name);
    if (hasCallback && !traits.callback) throw new WorkspaceError("EINVAL", `${name} takes no callback`);
    if (input && !traits.input) throw new WorkspaceError("EINVAL", `${name} takes no stream`);
    if (name === "ports.fetch" && typeof args[1] === "object") {
      const { url, ...init } = validate(PORT_REQUEST, args[1], "the request");
      args[1] = new Request(url, init);
    }
    const workspace = view(fromHeaders, access).as(origin);

    async function run({ input: at, gives }: Traits): Promise<wire.Answer> {
      if (!input || !at) return answer(reply, await invoke(workspace, name, args), gives, use);
      const { id, stream, drop } = inputs.open();
      // A command reads its input after the call has returned, unless the call started none.
      void reply.over.then(() => (gives === "command" && stream.locked) || drop());
      await reply.send({ kind: "input", id });
      return answer(reply, await invoke(workspace, name, withInput(args, at, stream)), gives);
    }
    const answered = run(traits);
    answered.catch((error: unknown) => isFault(error) && log(`a call of ${name} failed`, error));
    return reply.respond(answered);
  }

  async function feed({ request }: RouteCall): Promise<Response> {
    const { id, pieces, end } = validate(INPUT, await readMessage(request), "the input");
    return new Reply().respond(inputs.write(id, pieces, end).then((value) => ({ kind: "result", value })));
  }

  // Each call needs the right that the table gives it.
  return [
    { method: "GET", path: "/calls", right: RIGHTS, narrows: true, handle: () => json({ calls: TRAITS }) },
    { method: "POST", path: "/calls", right: RIGHTS, narrows: true, handle: call },
    { method: "POST", path: "/calls/input", right: RIGHTS, narrows: true, handle: feed },
  ];
}
