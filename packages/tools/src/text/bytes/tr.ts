import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { bytesOf } from "../streams.ts";
import { operandsOf } from "../values.ts";
import { ALL_BYTES, type Element, elementsOf } from "./tr-sets.ts";

const MAX_SET = 10_000;
const isCase = ({ className }: Element): boolean => className === "upper" || className === "lower";
const isOpen = ({ times }: Element): boolean => times === 0;
const lengthOf = (set: Element[]): number => set.reduce((sum, { bytes, times }) => sum + bytes.length * times, 0);
const tooLong = (): Refusal => new Refusal(`this shell takes sets of at most ${MAX_SET} bytes`);

function spell(set: Element[]): number[] {
  if (lengthOf(set) > MAX_SET) throw tooLong();
  return set.flatMap(({ bytes, times }) => Array.from({ length: times }, () => bytes).flat());
}

function flagsOf(bytes: number[]): Uint8Array {
  const flags = new Uint8Array(256);
  for (const byte of bytes) flags[byte] = 1;
  return flags;
}

/** Where each `[:upper:]` and `[:lower:]` starts. */
function caseStarts(set: Element[]): number[] {
  let at = 0;
  return set.flatMap((element) => {
    const start = at;
    at += lengthOf([element]);
    return isCase(element) ? [start] : [];
  });
}

/** The table of a translation. `from` is the first set spelled out, after any complement. */
function tableOf(first: Element[], from: number[], second: Element[], isComplement: boolean, truncates: boolean) {
  if (second.some(({ className }) => className === "="))
    throw new ToolError("[=c=] expressions may not appear in string2 when translating");
  if (second.some((element) => element.className && !isCase(element))) {
    throw new ToolError(
      "when translating, the only character classes that may appear in\nstring2 are 'upper' and 'lower'",
    );
  }
  const open = second.find(isOpen);
  if (open) open.times = Math.max(from.length - lengthOf(second), 0);
  const starts = caseStarts(first);
  if (!isComplement && caseStarts(second).some((start) => start <= from.length && !starts.includes(start))) {
    throw new ToolError("misaligned [:upper:] and/or [:lower:] construct");
  }
  const to = spell(second);
  if (from.length > to.length && !truncates) {
    const last = to.at(-1);
    if (last === undefined) throw new ToolError("when not truncating set1, string2 must be non-empty");
    if (second.at(-1)?.className) {
      throw new ToolError(
        "when translating with string1 longer than string2,\nthe latter string must not end with a character class",
      );
    }
    while (to.length < from.length) to.push(last);
  }
  if (
    isComplement &&
    first.some(({ className }) => className && className !== "=") &&
    (to.length !== from.length || new Set(to).size > 1)
  ) {
    throw new ToolError(
      "when translating with complemented character classes,\nstring2 must map all characters in the domain to one",
    );
  }
  const table = Uint8Array.from(ALL_BYTES);
  for (const [i, byte] of from.slice(0, to.length).entries()) table[byte] = to[i] ?? byte;
  return table;
}

export const tr: Tool = {
  usage: "[OPTION]... STRING1 [STRING2]",
  options: ["-c, -C, --complement", "-d, --delete", "-s, --squeeze-repeats", "-t, --truncate-set1"],
  notes: "As in GNU's, the sets are of bytes.",
  order: "first",
  async run(call) {
    const [isComplement, deletes, squeezes] = [call.args.has("c"), call.args.has("d"), call.args.has("s")];
    const operands = operandsOf(call, deletes === squeezes ? 2 : 1, deletes && !squeezes ? 1 : 2);
    if (operands.some((operand) => operand.length > MAX_SET)) throw tooLong();
    const [first = [], second] = operands.map((text) =>
      elementsOf(bytesOf(text), (what) => call.warn(`warning: ${what}`)),
    );
    if (first.some(isOpen)) throw new ToolError("the [c*] repeat construct may not appear in string1");
    if (second && second.filter(isOpen).length > (deletes ? 0 : 1)) {
      throw new ToolError("only one [c*] repeat construct may appear in string2, and only when translating");
    }
    const named = flagsOf(spell(first));
    const from = isComplement ? ALL_BYTES.filter((byte) => !named[byte]) : spell(first);
    const table =
      second && !deletes ? tableOf(first, from, second, isComplement, call.args.has("t")) : Uint8Array.from(ALL_BYTES);
    const deleted = flagsOf(deletes ? from : []);
    const squeezed = flagsOf(squeezes ? (second ? spell(second) : from) : []);
    let previous = -1;
    for await (const bytes of call.pieces("-")) {
      const kept = new Uint8Array(bytes.length);
      let size = 0;
      for (let at = 0; at < bytes.length; at++) {
        const read = bytes[at] ?? 0;
        const byte = table[read] ?? 0;
        if (deleted[read] || (byte === previous && squeezed[byte])) continue;
        kept[size++] = byte;
        previous = byte;
      }
      call.print(kept.subarray(0, size));
    }
  },
};
