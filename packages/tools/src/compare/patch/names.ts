/** The file names in a patch's headers. */
import { decodeText, fromLatin1 } from "../../../../process/src/text.ts";
import { instantOf, parseDate, UTC } from "../../../../process/src/time/index.ts";

const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const HOUR = 3600;
/** No path is longer, and the patterns here are safe on no more. */
const LONGEST_HEADER = 16_384;

/** A name in C's quotes, or else one that ends at white space, and the text after it. */
function firstName(text: string): [name: string | undefined, rest: string] {
  if (!text.startsWith('"')) {
    const end = text.search(/[ \t-\r]|$/);
    return [text.slice(0, end), text.slice(end)];
  }
  const [whole, inner] = /^"((?:[^"\\\n]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*)"/.exec(text) ?? [""];
  const name = inner?.replace(/\\(\d{3}|.)/g, (_, code: string) =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
  );
  return [name, text.slice(whole.length)];
}

/** Without `strip` leading directories, or by default without any. Undefined if it has too few. */
function stripped(name: string | undefined, strip: number | undefined): string | undefined {
  const parts = name?.split(/(?<=\/)(?!\/)/) ?? [];
  if (name?.endsWith("/")) parts.push("");
  const rest = parts.slice(strip ?? -1).join("");
  return rest ? decodeText(fromLatin1(rest)) : undefined;
}

const withoutLeadingSpace = (text: string): string => text.slice(0, LONGEST_HEADER).replace(/^[ \t-\r]+/, "");

export interface HeaderLine {
  name?: string;
  stamp?: string;
  /** It is /dev/null, or has the time that `diff -N` gives to a missing file. */
  absent: boolean;
}

/** Reads what follows `---`, `+++`, `***` or `Index:`. A name may hold spaces only if `end` follows it. */
export function readHeaderLine(line: string, strip: number | undefined, end = "\t"): HeaderLine {
  const text = withoutLeadingSpace(line);
  let [name, rest] = firstName(text);
  if (!text.startsWith('"') && text.includes(end)) {
    let stop = text.indexOf(end);
    while (/[ \t-\r]/.test(text.charAt(stop - 1))) stop--;
    [name, rest] = [text.slice(0, stop), text.slice(stop)];
  }
  if (name === "/dev/null") return { absent: true };
  name = stripped(name, strip);
  if (name === undefined) return { absent: false };
  const stamp = rest.replace(/\r?\n$/, "");
  const time = /1969|1970/.test(stamp) ? parseDate(stamp.trim(), instantOf(0), UTC) : undefined;
  return { name, stamp, absent: time !== undefined && time.seconds > -25 * HOUR && time.seconds < 26 * HOUR };
}

/** Reads what follows `diff --git`. Names with spaces and no quotes cannot be told apart. */
export function readGitNames(line: string, strip: number | undefined): (string | undefined)[] {
  const [first, between] = firstName(withoutLeadingSpace(line));
  const [second, rest] = firstName(withoutLeadingSpace(between));
  const names = [stripped(first, strip), stripped(second, strip)];
  return names.includes(undefined) || withoutLeadingSpace(rest) ? [] : names;
}
