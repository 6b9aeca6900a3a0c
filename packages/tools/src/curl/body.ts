/** What a request sends: the data of -d and its kin, a form, or a file. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { encodeText, toLatin1 } from "../../../process/src/text.ts";
import { Code } from "./failure.ts";

export interface Body {
  /** A character for each byte. */
  content: string;
  type?: string;
}

const DATA_OPTIONS = ["d", "data-raw", "data-binary", "data-urlencode", "json"];
const TYPES = new Map([
  ["gif", "image/gif"],
  ["jpg", "image/jpeg"],
  ["jpeg", "image/jpeg"],
  ["png", "image/png"],
  ["svg", "image/svg+xml"],
  ["txt", "text/plain"],
  ["htm", "text/html"],
  ["html", "text/html"],
  ["pdf", "application/pdf"],
  ["xml", "application/xml"],
]);
const SLICE = 65_536;

export const asBytes = (text: string): string => toLatin1(encodeText(text));
export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

export async function readFile(call: Call, name: string): Promise<string> {
  try {
    return toLatin1(await call.readAll(name));
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    throw new ToolError(`(${Code.cannotRead}) Failed to open/read local data from file/application`, Code.cannotRead);
  }
}

export const percentEncoded = (bytes: string): string =>
  bytes.replace(/[^\w.~-]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`);

function bounded(content: string): string {
  if (content.length > MAX_DATA_BYTES) throw tooLarge("the request");
  return content;
}

async function rewritten(call: Call, content: string, rewrite: (slice: string) => string): Promise<string> {
  let result = "";
  for (let at = 0; at < content.length; at += SLICE) {
    result = bounded(result + rewrite(content.slice(at, at + SLICE)));
    if (call.due(10 * SLICE)) await call.rest();
  }
  return result;
}

/** `content`, `=content`, `name=content`, `@file` or `name@file`. */
export async function urlEncoded(call: Call, value: string): Promise<string> {
  const at = value.includes("=") ? value.indexOf("=") : value.indexOf("@");
  const content = value[at] === "@" ? await readFile(call, value.slice(at + 1)) : asBytes(value.slice(at + 1));
  const encoded = await rewritten(call, content, (slice) => percentEncoded(slice).replaceAll("%20", "+"));
  return (at > 0 ? `${asBytes(value.slice(0, at))}=` : "") + encoded;
}

export async function dataOf(call: Call): Promise<Body | undefined> {
  let content: string | undefined;
  for (const [key, value = ""] of call.args.given) {
    if (!DATA_OPTIONS.includes(key)) continue;
    let piece = asBytes(value);
    if (key === "data-urlencode") piece = await urlEncoded(call, value);
    else if (key !== "data-raw" && value.startsWith("@")) {
      piece = await readFile(call, value.slice(1));
      if (key === "d" && piece.includes("\0")) throw new Refusal(`${value} holds a null byte; use --data-binary`);
      if (key === "d") piece = await rewritten(call, piece, (slice) => slice.replace(/[\r\n]+/g, ""));
    }
    content = bounded(content ? content + (key === "json" ? "" : "&") + piece : piece);
  }
  const type = call.args.has("json") ? "application/json" : "application/x-www-form-urlencoded";
  return content === undefined ? undefined : { content, type };
}

async function partOf(call: Call, field: string, literal: boolean): Promise<string> {
  const equals = field.indexOf("=");
  if (equals < 0) throw new ToolError("option -F: is badly used here");
  const value = field.slice(equals + 1);
  const [source = "", ...settings] = literal ? [value] : value.split(";").map((part) => part.trim());
  const sign = literal ? undefined : /^[@<]/.exec(source)?.[0];
  const setting = (name: string): string | undefined =>
    settings.find((each) => each.startsWith(`${name}=`))?.slice(name.length + 1);
  const plain =
    settings.every((each) => /^(type|filename)=[^"]*$/.test(each)) && !/^[@<]?"|^@.*,|^\($|^\)$/.test(source);
  if (!literal && (!plain || equals === 0)) {
    throw new Refusal(`-F ${field}: this shell takes only a value, @FILE or <FILE, with ;type= and ;filename=`);
  }
  const quoted = (text: string): string => `"${asBytes(text).replace(/["\r\n]/g, percentEncoded)}"`;
  const file = setting("filename") ?? (sign === "@" ? baseName(source.slice(1)) : undefined);
  const guess = (name = ""): string | undefined => TYPES.get(/\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? "");
  const fallback = sign === "@" && source !== "@-" ? (guess(source) ?? "application/octet-stream") : undefined;
  const type = setting("type") ?? guess(file) ?? fallback;
  const names = `name=${quoted(field.slice(0, equals))}${file === undefined ? "" : `; filename=${quoted(file)}`}`;
  const content = sign ? await readFile(call, source.slice(1)) : asBytes(source);
  return `Content-Disposition: form-data; ${names}\r\n${type ? `Content-Type: ${asBytes(type)}\r\n` : ""}\r\n${content}\r\n`;
}

export async function formOf(call: Call): Promise<Body | undefined> {
  const boundary = "-".repeat(24) + crypto.randomUUID().replaceAll("-", "").slice(-16);
  let content = "";
  for (const [key, value = ""] of call.args.given) {
    if (key !== "F" && key !== "form-string") continue;
    content = bounded(`${content}--${boundary}\r\n${await partOf(call, value, key !== "F")}`);
  }
  return content
    ? { content: `${content}--${boundary}--\r\n`, type: `multipart/form-data; boundary=${boundary}` }
    : undefined;
}
