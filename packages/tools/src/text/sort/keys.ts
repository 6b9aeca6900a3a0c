/** What `sort` compares lines by. */
import type { Arguments } from "../../../../process/src/arguments.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { skipBlanks, skipFields } from "../characters.ts";
import { bytesOf } from "../streams.ts";
import { choiceOf } from "../values.ts";

const ORDERS = { "general-numeric": "g", "human-numeric": "h", month: "M", numeric: "n", random: "R", version: "V" };
const KEY = /^\+?(\d+)(?:\.(\d+))?([bdfghiMnRrV]*)(?:,\+?(\d+)(?:\.(\d+))?([bdfghiMnRrV]*))?$/;

interface Position {
  /** From 0. */
  field: number;
  /** Bytes into the field. At the end of a key, 0 is the whole field. */
  offset: number;
  skipsBlanks: boolean;
}

export interface Key {
  start: Position;
  end: Position | undefined;
  /** The letters of its ordering options. */
  flags: string;
}

function keyOf(spec: string, inherited: string): Key {
  const [whole, field, offset = "1", startFlags = "", endField, endOffset = "0", endFlags = ""] = KEY.exec(spec) ?? [];
  if (!whole || [field, offset, endField].some((digits) => Number(digits) === 0)) {
    throw new ToolError(`invalid field specification ‘${spec}’`);
  }
  const flags = startFlags + endFlags;
  const skips = (own: string): boolean => (flags ? own : inherited).includes("b");
  return {
    start: { field: Number(field) - 1, offset: Number(offset) - 1, skipsBlanks: skips(startFlags) },
    end: endField
      ? { field: Number(endField) - 1, offset: Number(endOffset), skipsBlanks: skips(endFlags) }
      : undefined,
    flags: flags || inherited,
  };
}

/** None where whole lines are compared as bytes. */
export function keysOf(args: Arguments): Key[] {
  const names = Object.keys(ORDERS) as (keyof typeof ORDERS)[];
  const inherited = [
    ...[..."bdfghiMnRrV"].filter((letter) => args.has(letter)),
    ...args.values("sort").map((word) => ORDERS[choiceOf(word, "--sort", names)]),
  ].join("");
  const specs = args.has("k") ? args.values("k") : /[^r]/.test(inherited) ? ["1"] : [];
  const keys = specs.map((spec) => keyOf(spec, inherited));
  for (const { flags } of keys) {
    if ([/n/, /g/, /h/, /M/, /[VRdi]/].filter((kind) => kind.test(flags)).length > 1) {
      throw new ToolError(`options '-${flags.replace(/[br]/g, "")}' are incompatible`);
    }
  }
  return keys;
}

/** The byte that `-t` names, for `sort` and `join`. */
export function separatorOf(args: Arguments): string | undefined {
  const [separator, other] = new Set(args.values("t").map((text) => (text === "\\0" ? "\0" : bytesOf(text))));
  if (separator !== undefined && separator.length > 1) throw new ToolError(`multi-character tab ‘${args.value("t")}’`);
  if (other !== undefined) throw new ToolError("incompatible tabs");
  return separator;
}

/** Where a field starts, or one past the end of the line. Without a separator, its leading blanks belong to it. */
function fieldStart(line: string, field: number, separator: string | undefined): number {
  if (separator === undefined) return skipFields(line, field);
  let at = 0;
  for (let left = field; left > 0 && at <= line.length; left--) at = line.indexOf(separator, at) + 1 || line.length + 1;
  return at;
}

function offsetOf(line: string, { field, offset, skipsBlanks }: Position, separator: string | undefined): number {
  const at = fieldStart(line, field, separator);
  return (skipsBlanks ? skipBlanks(line, at) : at) + offset;
}

export function keyText(line: string, { start, end }: Key, separator: string | undefined): string {
  const from = offsetOf(line, start, separator);
  if (!end) return line.slice(from);
  if (end.offset > 0) return line.slice(from, offsetOf(line, end, separator));
  return line.slice(from, fieldStart(line, end.field + 1, separator) - (separator === undefined ? 0 : 1));
}
