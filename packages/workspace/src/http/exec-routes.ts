/** The routes that run commands. docs/reference/commands.md describes them. */

import * as z from "zod";
import type { Access } from "../../../core/src/access.ts";
import { errorCode, WorkspaceError } from "../../../core/src/errors.ts";
import { json, type Route, type RouteCall, readJson, readQuery } from "../../../core/src/route.ts";
import { EVENT_STREAM_HEADERS, serverEvent, wantsEvents } from "../../../core/src/server-events.ts";
import { within } from "../../../core/src/within.ts";
import { fromByteString, toByteString } from "../../../dofs/src/index.ts";
import { streamOf } from "../../../exec/src/shell/handle.ts";
import { commandSchema, execFields, WAIT_FOR } from "../../../exec/src/shell/options.ts";
import type { Shell } from "../../../exec/src/shell/shell.ts";
import type { ExecHandle, ShellApi } from "../../../exec/src/shell/types.ts";

const KEEP_ALIVE_MS = 15_000;

const encoding = z.enum(["utf8", "base64"]).default("utf8");

const execBody = z
  .strictObject({
    ...execFields,
    command: z.string().optional(),
    argv: z.array(z.string()).min(1).optional(),
    stdin: z.string().optional(),
    openStdin: z.boolean().optional(),
    background: z.boolean().optional(),
    encoding,
  })
  .refine((body) => commandSchema.safeParse(body.command ?? body.argv).success, "give `command` or `argv`, with no NUL")
  .refine((body) => body.command === undefined || !body.argv, "give `command` or `argv`, not both")
  .refine((body) => body.stdin === undefined || !body.openStdin, "give `stdin` or `openStdin`, not both")
  .refine(
    (body) => body.encoding === "utf8" || z.base64().safeParse(body.stdin ?? "").success,
    "with this encoding, `stdin` must be base64",
  );

const seq = z.coerce.number().int().min(0);
const flag = z.stringbool().optional();
const attachQuery = z.object({ resume: z.union([z.enum(["full", "tail"]), seq]).optional(), encoding });
const logsQuery = z.object({ after: seq.optional(), encoding });
const waitBody = WAIT_FOR.extend({ text: z.string().min(1).optional(), pattern: z.string().min(1).optional() }).refine(
  (body) => (body.text === undefined) !== (body.pattern === undefined),
  "give `text` or `pattern`",
);
const listQuery = z.object({ all: flag, limit: z.coerce.number().int().min(1).max(1000).optional() });

export function execRoutes(shell: Shell): Route[] {
  /** The inputs that `openStdin` left open, by command. */
  const inputs = new Map<string, WritableStreamDefaultWriter<Uint8Array>>();
  const as = (access: Access): ShellApi => shell.as({}, access);

  async function exec({ request, origin, access }: RouteCall): Promise<Response> {
    const { command, argv, stdin, openStdin, background, encoding, ...options } = await readJson(request, execBody);
    const pipe = openStdin ? inputPipe() : undefined;
    const handle = await shell.as(origin, access).exec(command ?? argv ?? "", {
      ...options,
      stdin: pipe?.readable ?? (stdin !== undefined && encoding === "base64" ? fromByteString(atob(stdin)) : stdin),
      encoding: encoding === "utf8" ? encoding : undefined,
    });
    // A retry starts nothing, so nothing has taken its input.
    if (pipe?.readable.locked) {
      const writer = pipe.writable.getWriter();
      const forget = (): void => void inputs.delete(access.commandId(handle.id));
      inputs.set(access.commandId(handle.id), writer);
      writer.closed.then(forget, forget);
    }
    if (background) return json(await as(access).info(handle.id), { headers: idHeader(handle) });
    return respond(request, handle);
  }

  async function attach({ request, url, access, params: { id = "" } }: RouteCall): Promise<Response> {
    const { resume, encoding } = readQuery(url, attachQuery);
    const lastEvent = seq.safeParse(request.headers.get("last-event-id") ?? undefined).data;
    const options = { resume: lastEvent ?? resume, encoding: encoding === "utf8" ? encoding : undefined };
    return respond(request, await as(access).get(id, options));
  }

  async function logs({ url, access, params: { id = "" } }: RouteCall): Promise<Response> {
    const { after, encoding } = readQuery(url, logsQuery);
    const soFar = await as(access).logs(id, { after, encoding: encoding === "utf8" ? encoding : undefined });
    return json({ ...soFar, stdout: asJson(soFar.stdout), stderr: asJson(soFar.stderr) });
  }

  async function wait({ request, access, params: { id = "" } }: RouteCall): Promise<Response> {
    const { text, pattern = "", ...options } = await readJson(request, waitBody);
    return json(await as(access).waitFor(id, text ?? regExpOf(pattern), options));
  }

  async function writeStdin({ request, url, access, params: { id = "" } }: RouteCall): Promise<Response> {
    const { end } = readQuery(url, z.object({ end: flag }));
    shell.checkControl(id, access);
    const writer = inputs.get(access.commandId(id));
    // A write fails when the command has stopped reading, which is the command's right.
    const taken = (step?: Promise<void>): Promise<boolean> | boolean =>
      step?.then(
        () => true,
        () => false,
      ) ?? false;
    let open = writer !== undefined;
    for await (const piece of request.body ?? []) open &&= await taken(writer?.write(piece));
    if (open && end) await taken(writer?.close());
    return json({ open: open && !end });
  }

  async function kill({ request, access, params: { id = "" } }: RouteCall): Promise<Response> {
    const { signal } = await readJson(request, z.strictObject({ signal: z.string().optional() }));
    await (await as(access).get(id)).kill(signal);
    return json(await as(access).info(id));
  }

  return [
    { method: "POST", path: "/exec", right: "exec", narrows: true, handle: exec },
    {
      method: "GET",
      path: "/exec",
      right: ["read", "exec"],
      narrows: true,
      readsQuery: true,
      handle: async ({ url, access }) => json({ execs: await as(access).list(readQuery(url, listQuery)) }),
    },
    { method: "GET", path: "/exec/:id", right: ["read", "exec"], narrows: true, readsQuery: true, handle: attach },
    { method: "POST", path: "/exec/:id/stdin", right: "exec", narrows: true, readsQuery: true, handle: writeStdin },
    { method: "GET", path: "/exec/:id/logs", right: ["read", "exec"], narrows: true, readsQuery: true, handle: logs },
    { method: "POST", path: "/exec/:id/wait", right: ["read", "exec"], narrows: true, handle: wait },
    { method: "POST", path: "/exec/:id/kill", right: "exec", narrows: true, handle: kill },
    {
      method: "GET",
      path: "/backends",
      right: ["read", "exec"],
      narrows: true,
      handle: async ({ access }) => json({ backends: await as(access).backends() }),
    },
  ];
}

/** With a transformer, workerd makes a standard stream, which passes a cancel on to the writer. */
function inputPipe(): TransformStream<Uint8Array, Uint8Array> {
  return new TransformStream({ transform: (piece, controller) => controller.enqueue(piece) });
}

function regExpOf(pattern: string): RegExp {
  try {
    return new RegExp(pattern);
  } catch (error) {
    throw new WorkspaceError("BAD_REQUEST", `the pattern is not valid (${(error as SyntaxError).message})`);
  }
}

const idHeader = ({ id }: ExecHandle): Record<string, string> => ({ "x-exec-id": encodeURIComponent(id) });

const asJson = (value: string | number | Uint8Array): string | number =>
  value instanceof Uint8Array ? btoa(toByteString(value)) : value;

async function respond(request: Request, handle: ExecHandle): Promise<Response> {
  const headers = idHeader(handle);
  if (!wantsEvents(request)) {
    const result = await handle.result();
    return json({ ...result, stdout: asJson(result.stdout), stderr: asJson(result.stderr) }, { headers });
  }
  return new Response(
    streamOf(() => serverEvents(handle)),
    { headers: { ...headers, ...EVENT_STREAM_HEADERS } },
  );
}

async function* serverEvents(handle: ExecHandle): AsyncGenerator<Uint8Array> {
  const comment = (): Uint8Array => new TextEncoder().encode(": running\n\n");
  const reader = handle.getReader();
  try {
    let pending = reader.read();
    // The first bytes send the headers, which a quiet command's caller needs for the id.
    for (let read = await within(0, pending); !read?.done; read = await within(KEEP_ALIVE_MS, pending)) {
      yield read
        ? serverEvent(read.value.name, { ...read.value, value: asJson(read.value.value) }, read.value.seq)
        : comment();
      if (read) pending = reader.read();
    }
    const { stdout: _stdout, stderr: _stderr, truncated: _truncated, ...summary } = await handle.result();
    yield serverEvent("result", summary);
  } catch (cause) {
    const error = errorCode(cause) ? (cause as Error) : new WorkspaceError("INTERNAL", String(cause));
    yield serverEvent("error", { code: errorCode(error), message: error.message });
  } finally {
    // A stream that failed also fails to cancel, and its failure was sent above.
    reader.cancel().catch(() => {});
  }
}
