/** Checks what a caller passes to the shell, and turns it into what a backend takes. */

import * as z from "zod";
import type { Access } from "../../../core/src/access.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { abortSignal, checkSurplus } from "../../../core/src/options.ts";
import { REDACT } from "../../../core/src/secrets.ts";
import type { Script } from "../command.ts";
import type { ChooseOptions } from "./types.ts";

export const MAX_COMMAND_BYTES = 512 * 1024;
export const MAX_ENV_BYTES = 256 * 1024;

const SIGNALS = ["TERM", "KILL", "INT", "HUP", "QUIT", "USR1", "USR2", "STOP", "CONT", "ALRM", "WINCH"];

const encoder = new TextEncoder();

const text = z.string().refine((value) => !value.includes("\0"), "cannot hold a NUL character");
const encoding = z.enum(["utf8", "utf-8"]).nullish();

export const commandSchema = z.union(
  [text, z.array(text).min(1).max(65_536)],
  "expected a script or a list of strings",
);

const name = z.string().regex(/^(?!\.\.?$)[^\p{Cc}\p{Cs}]{1,128}$/u, "expected 1 to 128 printable characters");

export const execFields = {
  backend: z.string().optional(),
  id: name.optional(),
  session: name.optional(),
  cwd: text.max(4096).optional(),
  env: z.record(z.string().regex(/^[^=\0]+$/), text).optional(),
  redact: REDACT.optional(),
  timeoutMs: z
    .number()
    .positive()
    .max(2 ** 31 - 1)
    .optional(),
};

const input = z.union([z.string(), z.instanceof(Uint8Array), z.instanceof(ReadableStream)]);
export const EXEC = z.strictObject({ ...execFields, encoding, stdin: input.optional(), signal: abortSignal });
const cells = z.int().min(1).max(10_000);
export const SIZE = z.strictObject({ cols: cells, rows: cells });
export const TERMINAL = z.strictObject({
  ...execFields,
  ...SIZE.partial().shape,
  command: commandSchema.optional(),
  encoding,
});
export const keysSchema = z.union([z.string(), z.instanceof(Uint8Array)], "expected text or bytes");
export const PLACE = z.strictObject({ writer: name.optional(), offset: z.int().min(0).optional() });
export const CHOOSE = EXEC.pick({ cwd: true, env: true, session: true });
export const ATTACH = z.strictObject({
  encoding,
  resume: z.union([z.enum(["full", "tail"]), z.int().min(0)]).optional(),
});
export const LOGS = z.strictObject({ encoding, after: z.int().min(0).optional() });
export const WAIT_FOR = z.strictObject({ after: LOGS.shape.after, timeoutMs: execFields.timeoutMs });
export const lineSchema = z.union([z.string().min(1), z.instanceof(RegExp)], "expected some text or a RegExp");
export const LIST = z.strictObject({ all: z.boolean().optional(), limit: z.int().min(1).max(1000).optional() });

export function scriptOf(command: string | string[], { cwd, env = {} }: ChooseOptions, access: Access): Script {
  checkSize([command].flat(), MAX_COMMAND_BYTES, "a command");
  checkSize(Object.entries(env).flat(), MAX_ENV_BYTES, "a command's env");
  return { command, cwd: absoluteDirectory(cwd), env, ...(access.isConfined && { confinedTo: access.withoutSignIn }) };
}

function checkSize(parts: string[], maxBytes: number, what: string): void {
  if (encoder.encode(parts.join(" ")).length <= maxBytes) return;
  throw new WorkspaceError("E2BIG", `${what} is at most ${maxBytes} bytes; pass the rest in a file or on stdin`);
}

export function signalName(signal: string = "SIGTERM"): string {
  if (typeof signal === "object") checkSurplus("kill", signal);
  const name = String(signal).toUpperCase().replace(/^SIG/, "");
  if (SIGNALS.includes(name)) return `SIG${name}`;
  throw new WorkspaceError("EINVAL", `unknown signal "${signal}"; use one of SIG${SIGNALS.join(", SIG")}`);
}

/** By its text alone, as `cd` does. */
export function absoluteDirectory(cwd = ""): string {
  const names: string[] = [];
  for (const name of (cwd.startsWith("/") ? cwd : `/workspace/${cwd}`).split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

export function inputStream(stdin: string | Uint8Array | ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const toBytes = (piece: unknown): Uint8Array => {
    if (typeof piece === "string") return encoder.encode(piece);
    if (piece instanceof Uint8Array) return piece;
    throw new WorkspaceError("EINVAL", "stdin must give bytes or text");
  };
  if (typeof stdin === "string" || stdin instanceof Uint8Array) {
    return new ReadableStream({
      start(controller) {
        if (stdin.length > 0) controller.enqueue(toBytes(stdin));
        controller.close();
      },
    });
  }
  const reader = stdin.getReader();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read();
      if (done) controller.close();
      else controller.enqueue(toBytes(value));
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
