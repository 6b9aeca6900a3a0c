/** Reads the values of options, and counts operands. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";

const POWERS = "KMGTPEZY";
/** A width that users choose makes each line that much longer. */
const MAX_WIDTH = 4096;

export const invalid = (what: string, text: string): ToolError => new ToolError(`${what}: ‘${text}’`);

/** A whole number of at least `least`. Otherwise it fails with the words `what`. */
export function countOf(text: string, what: string, least = 0): number {
  if (!/^\s*[+-]?\d+$/.test(text) || Number(text) < least || (least >= 0 && text.includes("-")))
    throw invalid(what, text);
  return Number(text);
}

export function widthOf(text: string, what: string, least = 1, most = MAX_WIDTH): number {
  const width = countOf(text, what, least);
  if (width > most) throw new Refusal(`this shell has no widths over ${most}`);
  return width;
}

/** A count with a unit, such as `2b`, `4K`, `4KiB` or `1MB`. */
export function sizeOf(text: string, what: string, least = 0): number {
  const [whole, digits, blocks, power, base] = /^(?:\s*\+?(\d+))?(?:(b)|([kKmMGTPEZY])(iB|B|D)?)?$/.exec(text) ?? [];
  const unit = power ? (base && base !== "iB" ? 1000 : 1024) ** (POWERS.indexOf(power.toUpperCase()) + 1) : 1;
  const size = Number(digits ?? 1) * (blocks ? 512 : unit);
  if (!whole || size < least || size > 2 ** 64) throw invalid(what, text);
  return size;
}

/** One of a few words, which may be cut short. */
export function choiceOf<Choice extends string>(text: string, option: string, choices: readonly Choice[]): Choice {
  const [only, other] = choices.filter((choice) => choice.startsWith(text));
  if (only && !other) return only;
  throw new ToolError(`${other ? "ambiguous" : "invalid"} argument ‘${text}’ for ‘${option}’`, 1);
}

export function operandsOf({ args: { operands } }: Pick<Call, "args">, least: number, most: number): string[] {
  if (operands.length > most) throw new ToolError(`extra operand ‘${operands[most]}’`);
  if (operands.length >= least) return operands;
  throw new ToolError(operands.length > 0 ? `missing operand after ‘${operands.at(-1)}’` : "missing operand");
}

/** Lets `-5` stand for an option's value, as in `fold -5`. `valued` are the letters whose value may be the next word. */
export const digitsAs =
  (option: string, valued: string) =>
  (words: string[]): string[] => {
    const end = words.includes("--") ? words.indexOf("--") : words.length;
    const isValue = (at: number): boolean => new RegExp(`^-[a-z]*[${valued}]$`).test(words[at - 1] ?? "");
    const prepared = words.map((word, at) =>
      at < end && /^-\d/.test(word) && !isValue(at) ? option + word.slice(1) : word,
    );
    // Each tool has a rule of its own for which of several wins.
    if (
      prepared.some((word, at) => word !== words[at]) &&
      prepared.filter((word) => word.startsWith(option)).length > 1
    ) {
      throw new Refusal(`this shell takes -NUMBER only once, and not beside ${option}`);
    }
    return prepared;
  };
