/** What `-printf` and `-ls` print. */

import { PERMISSION_BITS } from "../../../dofs/src/model.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { type TimeKind, timeOf } from "../../../process/src/files/file-info.ts";
import { modeText } from "../../../process/src/modes.ts";
import { type Conversion, formatInteger, formatString } from "../../../process/src/printf/conversions.ts";
import { LETTER_ESCAPES } from "../../../process/src/printf/escapes.ts";
import { toByteString } from "../../../process/src/printf/operands.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { mapPrintable } from "../../../process/src/quoting.ts";
import { type Instant, strftime, type Zone } from "../../../process/src/time/index.ts";
import { deviceNumbers, diskBytes, isDevice, OWNER } from "../files/attributes.ts";
import { lastName, withoutEndSlashes } from "../files/operands.ts";
import { asStrayBytes } from "../files/quoting-styles.ts";
import { typeOf, type Visit } from "./visit.ts";

/** Text holds one byte in each character, since widths count bytes. */
export type FormatPart = string | (Conversion & { detail: string });

const PART = /%([-+ #]*)(\d*)(\.\d*)?([ABCT].|.?)|\\([0-7]{1,3}|.?)|[^%\\]+/gs;
const FIELDS = "abcdDfgGhHiklmMnpPstuUyY";
const KINDS: Record<string, TimeKind> = { a: "atime", c: "ctime", t: "mtime" };
const HALF_A_YEAR_MS = 180 * 86_400_000;
const HOUR_MS = 3_600_000;

export function parseFormat(format: string, warn: (message: string) => void): FormatPart[] {
  const parts: FormatPart[] = [];
  for (const [whole, flags = "", width = "", dot, letters, escaped] of toByteString(format).matchAll(PART)) {
    if (escaped === "c") break;
    if (escaped !== undefined) {
      const octal = /^[0-7]/.test(escaped) ? String.fromCharCode(Number.parseInt(escaped, 8) & 0xff) : undefined;
      const meaning = octal ?? (escaped === "e" ? undefined : LETTER_ESCAPES[escaped]);
      if (meaning === undefined) warn(`warning: unrecognized escape \`${whole}'`);
      parts.push(meaning ?? whole);
    } else if (letters === undefined || whole === "%%") parts.push(letters ?? whole);
    else if (letters === "") throw new ToolError("error: % at end of format string");
    else if ("{[(".includes(letters))
      throw new ToolError(`error: the format directive \`%${letters}' is reserved for future use`);
    else if (/^([%BFSZ]|[ACT](?![a-zA-Z@+]))/.test(letters))
      throw new Refusal(`this shell does not have ${whole} in -printf`);
    else if (letters.length === 1 && !FIELDS.includes(letters)) {
      warn(`warning: unrecognized format directive \`%${letters}'`);
      parts.push(whole);
    } else {
      const precision = dot === undefined ? -1 : Number(dot.slice(1));
      const padding = flags + (width.startsWith("0") ? "0" : "");
      parts.push({
        flags: padding,
        width: Number(width),
        precision,
        letter: letters.charAt(0),
        detail: letters.slice(1),
      });
    }
  }
  return parts;
}

function timeText(time: Instant, detail: string, zone: Zone): string {
  const fraction = `.${String(time.nanoseconds).padStart(9, "0")}0`;
  if (detail === "@") return time.seconds + fraction;
  const formats: Record<string, string> = { "": `%a %b %e %T${fraction} %Y`, "+": `%F+%T${fraction}` };
  return strftime(formats[detail] ?? `%${detail}${"STX".includes(detail) ? fraction : ""}`, time, zone, "libc");
}

function fieldText(letter: string, { start, shown, info, depth }: Visit): string | number {
  switch (letter) {
    case "b":
      return diskBytes(info) / 512;
    case "D":
      return info.dev;
    case "f":
      return shown.endsWith("/") && lastName(shown) !== "/" ? `${lastName(shown)}/` : lastName(shown);
    case "g":
    case "u":
      return OWNER.name;
    case "G":
    case "U":
      return OWNER.id;
    case "h": {
      const bare = withoutEndSlashes(shown);
      return bare.includes("/") ? bare.slice(0, bare.lastIndexOf("/")) : ".";
    }
    case "H":
      return start;
    case "i":
      return info.ino;
    case "k":
      return diskBytes(info) / 1024;
    case "l":
      return info.target ?? "";
    case "M":
      return modeText(info.mode);
    case "n":
      return info.nlink;
    case "P":
      return depth === 0 ? "" : shown.slice(start.length).replace(/^\//, "");
    case "s":
      return info.size;
    case "y":
      return typeOf(info);
    default:
      return shown;
  }
}

/** `behind` is what the file leads to, if the format has a `%Y`. */
export function formatPart(part: FormatPart, visit: Visit, zone: Zone, behind?: FileInfo | FileError): string {
  if (typeof part === "string") return part;
  const { letter, detail } = part;
  if (letter === "d") return formatInteger(part, visit.depth);
  if (letter === "m") return formatInteger({ ...part, letter: "o" }, visit.info.mode & PERMISSION_BITS);
  const kind = KINDS[letter.toLowerCase()];
  let text: string | number;
  if (kind) text = timeText(timeOf(visit.info, kind), detail, zone);
  else if (letter !== "Y") text = fieldText(letter, visit);
  else text = behind instanceof FileError ? (behind.code === "ELOOP" ? "L" : "N") : typeOf(behind ?? visit.info);
  return formatString(part, toByteString(String(text)));
}

const escapeForLs = (name: string): string =>
  mapPrintable(asStrayBytes(name), (run) => run.replace(/[\\ "]/g, "\\$&")).replace(/\\[\\av]/g, (found) =>
    found === "\\a" ? "\\007" : found === "\\v" ? "\\013" : found,
  );

/** Makes the lines of `-ls`. A column that has grown stays that wide. */
export function longLines(zone: Zone): (visit: Visit) => string {
  const widths = [9, 6, 0, 3, 0, 0, 8];
  return ({ shown, info }) => {
    const owner = OWNER.name.padEnd(8);
    const size = isDevice(info)
      ? deviceNumbers(shown)
          .map((number) => String(number).padStart(3))
          .join(", ")
      : info.size;
    const fields = [info.ino, diskBytes(info) / 1024, modeText(info.mode), info.nlink, owner, owner, size].map(
      (field, i) => {
        widths[i] = Math.max(widths[i] ?? 0, String(field).length);
        return String(field).padStart(widths[i]);
      },
    );
    const age = Date.now() - info.mtimeMs;
    const time = strftime(age <= HALF_A_YEAR_MS && age >= -HOUR_MS ? "%b %e %H:%M" : "%b %e  %Y", timeOf(info), zone);
    const target = info.target === undefined ? "" : ` -> ${escapeForLs(info.target)}`;
    return `${fields.join(" ")} ${time} ${escapeForLs(shown)}${target}\n`;
  };
}
