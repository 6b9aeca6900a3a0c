/**
 * To git, paths, messages and names are bytes. Here they are strings with one character for each byte, so `<` sorts
 * them as git does. They are converted only on the way in from the process, and out to it.
 */
import { Buffer } from "node:buffer";
import { decodeText, encodeText, fromLatin1, toLatin1 } from "../../process/src/text.ts";

const NOT_ASCII = /[\x80-\uffff]/;
const ESCAPED = '\x07\b\t\n\v\f\r"\\';
const ESCAPES = 'abtnvfr"\\';
const SPACE = " \t\r\n";

export const fromText = (text: string): string => (NOT_ASCII.test(text) ? toLatin1(encodeText(text)) : text);
export const toText = (bytes: string): string => (NOT_ASCII.test(bytes) ? decodeText(fromLatin1(bytes)) : bytes);
export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** `trimEnd` would also take 0xA0, which ends many UTF-8 characters. */
export function trimEnd(text: string, characters = SPACE): string {
  let end = text.length;
  while (end > 0 && characters.includes(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

export function trim(text: string, characters = SPACE): string {
  let start = 0;
  while (start < text.length && characters.includes(text.charAt(start))) start++;
  return trimEnd(text.slice(start), characters);
}

export function cut(text: string, separator: string): [before: string, after: string | undefined] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + separator.length)];
}

export const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, "").split("\n") : []);
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A path as a C string, if it has an unusual character. `high` counts the bytes over 127 as unusual. */
export function quotePath(path: string, high: boolean): string {
  const escaped = path.replace(high ? /[^ -~]|["\\]/g : /[^ -~\x80-\xff]|["\\]/g, (character) => {
    return `\\${ESCAPES[ESCAPED.indexOf(character)] ?? character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  });
  return escaped === path ? path : `"${escaped}"`;
}

export const unquotePath = (text: string): string =>
  text.startsWith('"')
    ? text
        .slice(1, -1)
        .replace(/\\([0-3][0-7]{2}|.)/g, (_, code: string) =>
          code.length > 1 ? String.fromCharCode(Number.parseInt(code, 8)) : ESCAPED.charAt(ESCAPES.indexOf(code)),
        )
    : text;

/** Paths within a repository have no slash at the start, and its top is "". */
export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const childOf = (directory: string, name: string): string => (directory ? `${directory}/${name}` : name);

/** The directories above a path, nearest first, without the top. */
export function ancestorsOf(path: string): string[] {
  const ancestors: string[] = [];
  for (let at = parentOf(path); at; at = parentOf(at)) ancestors.push(at);
  return ancestors;
}

/** A path from the top, as seen from `prefix`, which is empty or ends in a slash. */
export function relativeTo(prefix: string, path: string): string {
  let [shared, up] = [prefix, ""];
  while (!path.startsWith(shared)) {
    shared = shared.slice(0, shared.lastIndexOf("/", shared.length - 2) + 1);
    up += "../";
  }
  return up + path.slice(shared.length) || "./";
}
