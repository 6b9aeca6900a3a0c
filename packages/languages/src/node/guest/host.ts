/** The library's way to the host. See `answerCalls` in ../run.ts. */
import type { Failure, Reply, Unusual } from "../protocol.ts";

declare const callHost: (request: string, extra?: unknown) => unknown;

// A script may replace the global ones.
const { parse, stringify } = JSON;
const CLASSES: Record<string, ErrorConstructor> = { TypeError, RangeError, SyntaxError, URIError };

/** One of Node's own errors, which scripts tell apart by `code`. */
export const coded = (kind: ErrorConstructor, code: string, message: string): Error =>
  withHeading(Object.assign(new kind(message), { code }));

/** V8 starts a stack with the error's name and message. QuickJS has only the frames. */
export function withHeading<E extends Error>(error: E): E {
  const { stack } = error;
  if (typeof stack === "string" && (stack === "" || stack.startsWith("    at "))) {
    const frames = stack.split("\n").filter((frame) => frame && !frame.includes("node:internal"));
    Reflect.set(error, "stack", [Error.prototype.toString.call(error), ...frames].join("\n"));
  }
  return error;
}

function errorOf({ name, message, code }: Failure): Error {
  const error = new (CLASSES[name] ?? Error)(message);
  return withHeading(code ? Object.assign(error, { code }) : error);
}

/** For a call whose answer is one of the engine's own values. */
export const askForValue = (name: string, args: unknown[], extra?: unknown): unknown =>
  extra === undefined ? callHost(stringify([name, ...args])) : callHost(stringify([name, ...args]), extra);

/** Bytes come back as an `ArrayBuffer`. */
export function ask<T = void>(name: string, args: unknown[] = [], extra?: Uint8Array | Promise<unknown>): T {
  const whole = extra instanceof Uint8Array && extra.length === extra.buffer.byteLength;
  const bytes = extra instanceof Uint8Array ? (whole ? extra : new Uint8Array(extra)).buffer : extra;
  const answer = askForValue(name, args, bytes);
  if (typeof answer !== "string") return answer as T;
  const reply: Reply = parse(answer);
  if ("failure" in reply) throw errorOf(reply.failure);
  return reply.value as T;
}

/** Ends the whole command. No script can catch it. */
export const refuse = (what: string): never => ask("refuse", [what]);

export function forJson(value: unknown): unknown {
  const type = typeof value;
  if (type !== "undefined" && type !== "number" && type !== "bigint") return value;
  return { unusual: type, text: Object.is(value, -0) ? "-0" : String(value) } satisfies Unusual;
}

/** Refuses every option that is set and not among the known ones. */
export function onlyOptions(where: string, options: unknown, known: string): void {
  if (typeof options !== "object" || options === null) return;
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && value !== false && !known.split(" ").includes(name))
      refuse(`the option ${name} of ${where}`);
  }
}

function describe(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object") return `an instance of ${value.constructor?.name}`;
  return `type ${typeof value} (${typeof value === "string" ? `'${value}'` : String(value)})`;
}

export const wrongType = (name: string, expected: string, value: unknown): Error =>
  coded(TypeError, "ERR_INVALID_ARG_TYPE", `The "${name}" argument must be ${expected}. Received ${describe(value)}`);

export type Callback = (...args: unknown[]) => unknown;

export function callable(name: string, value: unknown): Callback {
  if (typeof value !== "function") throw wrongType(name, "of type function", value);
  return value as Callback;
}

/** Adds or replaces properties as built-in ones are: not enumerable. */
export function define(target: object, properties: object): void {
  for (const key of Reflect.ownKeys(properties)) {
    Object.defineProperty(target, key, { ...Object.getOwnPropertyDescriptor(properties, key), enumerable: false });
  }
}

export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");
