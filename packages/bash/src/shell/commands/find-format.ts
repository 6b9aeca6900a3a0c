/** find's `-printf`. */
import {
  fileType,
  PERMISSION_BITS,
  S_IFBLK,
  S_IFCHR,
  S_IFDIR,
  S_IFIFO,
  S_IFLNK,
  S_IFSOCK,
} from "../../../../dofs/src/model.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { decodeText } from "../../../../process/src/text.ts";
import { modeText } from "./stat.ts";
import { ToolError } from "./tool.ts";

export interface Visit {
  /** The operand that the walk began at. */
  start: string;
  shown: string;
  path: string;
  name: string;
  info: FileInfo;
  depth: number;
  pruned: boolean;
}

const TYPE_LETTERS = new Map([
  [S_IFDIR, "d"],
  [S_IFLNK, "l"],
  [S_IFIFO, "p"],
  [S_IFSOCK, "s"],
  [S_IFCHR, "c"],
  [S_IFBLK, "b"],
]);
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v", "\\": "\\" };
const DIRECTIVES = /\\([0-7]{1,3})|\\(.)|%(-?)(\d{0,4})(?:\.(\d+))?([ACT].|.)/gs;

export const typeLetter = (info: FileInfo): string => TYPE_LETTERS.get(fileType(info)) ?? "f";

export function formatVisit(format: string, visit: Visit): string {
  return format.replace(DIRECTIVES, (all, octal, escaped, left, width, precision, directive) => {
    if (octal) return decodeText(Uint8Array.of(Number.parseInt(octal, 8)));
    if (escaped) return ESCAPES[escaped] ?? all;
    const value = field(directive, visit);
    if (value === undefined) throw new ToolError(`this shell's -printf has no %${directive}`);
    const text = typeof value === "string" && precision ? value.slice(0, Number(precision)) : String(value);
    return left ? text.padEnd(Number(width)) : text.padStart(Number(width));
  });
}

function field(directive: string, { start, shown, name, info, depth }: Visit): string | number | undefined {
  const times: Record<string, number> = { A: info.atimeMs, C: info.ctimeMs, T: info.mtimeMs };
  const ms = times[directive.charAt(0).toUpperCase()];
  if (ms !== undefined) return timeField(directive.charAt(1), ms);
  const slash = shown.lastIndexOf("/");
  const fields: Record<string, string | number> = {
    "%": "%",
    d: depth,
    f: name,
    g: "user",
    h: slash < 0 ? "." : shown.slice(0, slash),
    H: start,
    i: info.ino,
    k: Math.ceil(info.size / 1024),
    l: info.target ?? "",
    m: (info.mode & PERMISSION_BITS).toString(8),
    M: modeText(info),
    n: info.nlink,
    p: shown,
    P: shown.slice(start.length).replace(/^\//, ""),
    s: info.size,
    u: "user",
    y: typeLetter(info),
  };
  return fields[directive];
}

/** With no letter, the whole time as `ctime` writes it. */
function timeField(letter: string, ms: number): string | undefined {
  const date = new Date(ms);
  const [Y = "", m = "", d = "", H = "", M = "", seconds = "", thousandths = ""] = date.toISOString().split(/\D/);
  const [a = "", , b = ""] = date.toUTCString().split(/,? /);
  const fraction = thousandths.padEnd(10, "0");
  const S = `${seconds}.${fraction}`;
  const [F, T] = [`${Y}-${m}-${d}`, `${H}:${M}:${S}`];
  const whole = `${a} ${b} ${d.replace(/^0/, " ")} ${T} ${Y}`;
  const fields: Record<string, string> = { Y, m, d, H, M, S, F, T, a, b, c: whole, "": whole, "+": `${F}+${T}` };
  return letter === "@" ? `${Math.floor(ms / 1000)}.${fraction}` : fields[letter];
}
