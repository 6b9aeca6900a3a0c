/** The records of a pax extended header, and the values in them. */
import type { ByteString, Time, Xattr } from "../../../dofs/src/index.ts";
import { damaged } from "../errors.ts";

export type PaxRecord = readonly [key: ByteString, value: ByteString];

const NANOSECONDS = 1e9;
const GNU_XATTR = "SCHILY.xattr.";
const BSD_XATTR = "LIBARCHIVE.xattr.";

/** Each is "LENGTH KEY=VALUE\n", and the length counts its own digits. */
export function formatRecords(records: PaxRecord[]): ByteString {
  const format = ([key, value]: PaxRecord): string => {
    const rest = ` ${key}=${value}\n`;
    return `${rest.length + String(rest.length + String(rest.length).length).length}${rest}`;
  };
  return records.map(format).join("");
}

export function parseRecords(text: ByteString): PaxRecord[] {
  const records: PaxRecord[] = [];
  for (let at = 0; at < text.length && text[at] !== "\0"; ) {
    const space = text.indexOf(" ", at);
    const equals = text.indexOf("=", space);
    const end = at + Number(text.slice(at, space));
    if (!(space > at && equals > space && end > equals && text[end - 1] === "\n")) {
      throw damaged("an extended header is malformed");
    }
    records.push([text.slice(space + 1, equals), text.slice(equals + 1, end - 1)]);
    at = end;
  }
  return records;
}

export function parseCount(text: string | undefined): number {
  if (text === undefined || !/^\d{1,15}$/.test(text)) throw damaged("an extended header has a malformed number");
  return Number(text);
}

/** The fraction of a time before 1970 counts backwards, and a `Time`'s nanoseconds count forwards. */
export function formatTime([seconds, nanoseconds]: Time): string {
  if (nanoseconds === 0) return String(seconds);
  const [whole, fraction] = seconds < 0 ? [`-${-seconds - 1}`, NANOSECONDS - nanoseconds] : [seconds, nanoseconds];
  return `${whole}.${String(fraction).padStart(9, "0")}`;
}

export function parseTime(text: string): Time {
  const [, minus, whole, fraction = ""] = /^(-?)(\d{1,12})(?:\.(\d*))?$/.exec(text) ?? [];
  if (whole === undefined) throw damaged("an extended header has a malformed time");
  const [seconds, nanoseconds] = [Number(whole), Number(fraction.slice(0, 9).padEnd(9, "0"))];
  if (!minus) return [seconds, nanoseconds];
  return nanoseconds === 0 ? [0 - seconds, 0] : [-seconds - 1, NANOSECONDS - nanoseconds];
}

export const xattrRecord = ([name, value]: Xattr): PaxRecord => [
  GNU_XATTR + name.replaceAll("%", "%25").replaceAll("=", "%3D"),
  value,
];

function fromBase64(text: string): ByteString {
  try {
    return atob(text);
  } catch (error) {
    throw damaged(`an extended attribute is not base64 (${String(error)})`);
  }
}

/** In order of name. bsdtar writes each attribute in both forms. */
export function xattrsIn(records: Map<string, ByteString>): Xattr[] {
  const xattrs = new Map<ByteString, ByteString>();
  const nameOf = (key: string, prefix: string): string =>
    key.slice(prefix.length).replace(/%([0-9A-F]{2})/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  for (const [key, value] of records) {
    if (key.startsWith(GNU_XATTR)) xattrs.set(nameOf(key, GNU_XATTR), value);
    if (key.startsWith(BSD_XATTR)) xattrs.set(nameOf(key, BSD_XATTR), fromBase64(value));
  }
  if ([...xattrs.keys()].some((name) => name === "" || name.includes("\0"))) {
    throw damaged("an extended attribute has no valid name");
  }
  return [...xattrs].sort(([a], [b]) => (a < b ? -1 : 1));
}
