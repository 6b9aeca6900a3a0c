/** What the library borrows from the host's own runtime, which has the real thing: V8, ICU and Node's modules. */
import { Buffer } from "node:buffer";
import { createHash, createHmac, getHashes, type Hash, type Hmac } from "node:crypto";
import { posix, win32 } from "node:path";
import * as querystring from "node:querystring";
import { Refusal } from "../../../process/src/errors.ts";
import type { Failure, Unusual } from "./protocol.ts";

export type Service = (...args: never[]) => unknown;

/** An error of the host's function, which the script would get from Node too. */
export class BorrowedFailure {
  constructor(readonly failure: Failure) {}
}

const URL_PARTS = "href origin protocol username password host hostname port pathname search hash".split(" ");
const MAX_OPEN_HASHES = 10_000;
const MAX_FORMATTERS = 32;
/** ICU's work on one text cannot be interrupted. */
const MAX_INTL_CHARS = 100_000;

const revive = (value: unknown): unknown => {
  const { unusual, text } = (value ?? {}) as Unusual;
  if (!unusual) return value;
  return unusual === "number" ? Number(text) : unusual === "bigint" ? BigInt(text) : undefined;
};

const callMethod = (target: object, name: string, args: unknown[]): unknown =>
  Reflect.apply(Reflect.get(target, name), target, args);

function intl(): Record<string, Service> {
  const formatters = new Map<string, object>();
  return {
    intl(kind: string, locale: unknown, options: object, method: string, args: unknown[]) {
      if (JSON.stringify(args).length > MAX_INTL_CHARS)
        throw new Refusal(`the text is too long for this shell's Intl.${kind}`);
      const key = JSON.stringify([kind, locale, options]);
      if (formatters.size > MAX_FORMATTERS) formatters.clear();
      const formatter: object = formatters.get(key) ?? Reflect.construct(Reflect.get(Intl, kind), [locale, options]);
      formatters.set(key, formatter);
      const result = callMethod(formatter, method, args.map(revive));
      if (method !== "segment") return result;
      return Array.from(result as Intl.Segments, ({ input: _, ...segment }) => segment);
    },
    formatDate: (method: string, time: unknown, locale: unknown, options: object) =>
      callMethod(new Date(revive(time) as number), method, [locale, options]),
    parseDate(text: string) {
      const time = Date.parse(text);
      if (new Date(time).getTimezoneOffset())
        throw new Refusal(`this shell reads the date "${text}" only on a host in UTC`);
      return time;
    },
  };
}

function hashes(): Record<string, Service> {
  const open = new Map<number, Hash | Hmac>();
  let count = 0;
  return {
    startHash(algorithm: string, key?: Buffer) {
      if (
        !getHashes().some((name) => name.toLowerCase() === algorithm.toLowerCase()) &&
        !/^sha-\d+$/i.test(algorithm)
      ) {
        throw new Refusal(`this shell's node does not have the hash ${algorithm}`);
      }
      if (open.size > MAX_OPEN_HASHES) throw new Refusal("too many hashes are unfinished");
      open.set(++count, key ? createHmac(algorithm, key) : createHash(algorithm));
      return count;
    },
    updateHash: (id: number, bytes: Buffer) => void open.get(id)?.update(bytes),
    finishHash(id: number) {
      const digest = open.get(id)?.digest();
      open.delete(id);
      return digest;
    },
    random: (size: number) => crypto.getRandomValues(new Uint8Array(size)),
  };
}

export function services(): Record<string, Service> {
  const all: Record<string, Service> = {
    ...intl(),
    ...hashes(),
    encode: (text: string, encoding: BufferEncoding) => Buffer.from(text, encoding),
    decode: (encoding: BufferEncoding, bytes: Buffer) => bytes.toString(encoding),
    checkJson: (text: string) => void JSON.parse(text),
    path: (flavor: "posix" | "win32", name: string, args: unknown[]) =>
      callMethod(flavor === "posix" ? posix : win32, name, args.map(revive)),
    querystring: (name: string, args: unknown[]) => callMethod(querystring, name, args.map(revive)),
    url(text: string, base: string | null, change: object | null) {
      if (!URL.canParse(text, base ?? undefined)) return undefined;
      const url = Object.assign(new URL(text, base ?? undefined), change);
      return Object.fromEntries(URL_PARTS.map((part) => [part, Reflect.get(url, part)]));
    },
    parseQuery: (text: string) => [...new URLSearchParams(text)],
    formatQuery: (pairs: [string, string][]) => new URLSearchParams(pairs).toString(),
  };
  const borrowed = Object.entries(all).map(([name, service]): [string, Service] => [
    name,
    (...args) => {
      try {
        return service(...args);
      } catch (error) {
        if (error instanceof Refusal || !(error instanceof Error)) throw error;
        throw new BorrowedFailure({ name: error.name, message: error.message, code: Reflect.get(error, "code") });
      }
    },
  ]);
  return Object.fromEntries(borrowed);
}
