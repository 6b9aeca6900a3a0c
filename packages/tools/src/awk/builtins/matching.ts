/** The built-in functions that take a regular expression. */
import { fromByteString, toByteString } from "../../../../process/src/printf/operands.ts";
import { groupText, type Regex, widthAt } from "../../../../regex/src/index.ts";
import type { AwkArray } from "../runtime/slots.ts";
import { Pieces, type Splitter } from "../runtime/splitters.ts";
import type { State } from "../runtime/state.ts";
import { fatal, fromInput, toNumber, type Value } from "../runtime/values.ts";
import type { Work } from "../runtime/work.ts";
import { lacking } from "../syntax/tokens.ts";

/** Text, and the numbers of groups. */
type Replacement = (string | number)[];

const UNITS_PER_MATCH = 20;

/** Only these three sequences are special to `sub` and `gsub`. Any other backslash stays. */
export function replacementOfSub(text: string): Replacement {
  if (!/[&\\]/.test(text)) return [text];
  const meanings: Record<string, Replacement> = {
    "\\\\\\&": ["\\&"],
    "\\\\\\\\": ["\\\\"],
    "\\\\&": ["\\", 0],
    "\\&": ["&"],
    "&": [0],
  };
  return text.split(/(\\\\\\[&\\]|\\{0,2}&)/).flatMap((part, i) => (i % 2 ? (meanings[part] ?? []) : part));
}

function replacementOfGensub(text: string): Replacement {
  return text.split(/(&|\\.?)/su).map((part, i) => {
    if (i % 2 === 0) return part;
    if (part === "\\") throw lacking("a backslash at the end of the replacement of gensub");
    return part === "&" ? 0 : /\d/.test(part) ? Number(part[1]) : part.slice(1);
  });
}

/** After an empty match gawk moves on by one byte, so it may match nothing between the bytes of a character. */
const matchesWithin = (state: State, regex: Regex, character: string): boolean =>
  state.encode(character).length > 1 && state.bytewise.has(regex) && regex.find("\x01\x01", 1)?.[1] === 1;

/** Replaces the match with the number `which`, or all for 0. */
export function* substitute(
  state: State,
  regex: Regex,
  text: string,
  replacement: Replacement,
  which: number,
): Work<[result: string, count: number]> {
  const needsGroups = replacement.some((part) => typeof part === "number" && part > 0);
  let result = "";
  let copied = 0;
  let lastEnd = -1;
  let count = 0;
  for (let from = 0, seen = 1; from <= text.length && (which === 0 || seen <= which); seen++) {
    const match = needsGroups ? regex.exec(text, from) : regex.find(text, from);
    if (!match) break;
    const [start = 0, end = 0] = match;
    if ((which === 0 || seen === which) && end !== lastEnd) {
      result = state.join(result, text.slice(copied, start));
      for (const part of replacement) {
        result = state.join(result, typeof part === "string" ? part : groupText(text, match, part));
      }
      copied = lastEnd = end;
      count++;
    }
    from = end > start ? end : end + widthAt(text, end);
    if (start === end && text.charCodeAt(end) > 0x7f && matchesWithin(state, regex, text.slice(end, from))) {
      const filler = toByteString(replacement.filter((part) => typeof part === "string").join(""));
      const broken = toByteString(text.slice(end, from)).replace(/(?!^)./gs, (byte) => {
        if (++seen !== which && which !== 0) return byte;
        count++;
        return filler + byte;
      });
      result = state.join(state.join(result, text.slice(copied, end)), fromByteString(broken));
      copied = from;
    }
    if (state.pace.due(UNITS_PER_MATCH * replacement.length)) yield;
  }
  return [state.join(result, text.slice(copied)), count];
}

export function* gensub(state: State, regex: Regex, replacement: string, how: Value, target: Value): Work<Value> {
  const all = typeof how === "string" && /^g/i.test(how);
  if (!all && toNumber(how) <= 0) state.warn(`gensub: third argument \`${state.text(how)}' treated as 1`);
  const which = all ? 0 : Math.max(1, Math.trunc(toNumber(how)));
  const text = state.text(target);
  const [result, count] = yield* substitute(state, regex, text, replacementOfGensub(replacement), which);
  // With no match at all gawk hands back the target itself, so a field can still compare as a number.
  return count === 0 && typeof target !== "number" && (which < 2 || !regex.find(text)) ? target : result;
}

export function match(state: State, regex: Regex, text: string, groups: AwkArray | undefined): number {
  const found = groups ? regex.exec(text) : regex.find(text);
  const span = (group: number): [start: number, length: number] => {
    const [start = 0, end = 0] = [found?.[2 * group], found?.[2 * group + 1]];
    // For an empty match gawk counts bytes.
    if (start === end) return [state.encode(text.slice(0, start)).length + 1, 0];
    const before = state.characters.before(text, start);
    return [before + 1, state.characters.before(text, end) - before];
  };
  groups?.clear();
  for (let group = 0; groups && found && 2 * group < found.length; group++) {
    if (found[2 * group] === -1) continue;
    const [start, length] = span(group);
    groups.at(group).write(fromInput(groupText(text, found, group)));
    groups.at(`${group}${state.subscriptSeparator.text}start`).write(start);
    groups.at(`${group}${state.subscriptSeparator.text}length`).write(length);
  }
  const [start, length] = found ? span(0) : [0, -1];
  state.global("RSTART").write(start);
  state.global("RLENGTH").write(length);
  return start;
}

export function* split(
  { pace }: State,
  splitter: Splitter,
  text: string,
  fields: AwkArray,
  separators: AwkArray | undefined,
): Work<number> {
  if (fields === separators) throw fatal("split: cannot use the same array for second and fourth args");
  const pieces = new Pieces(pace, separators && []);
  if (text !== "") yield* splitter(text, pieces);
  fields.clear();
  yield* fields.fill(pieces.fields, 1, pace);
  if (separators && pieces.separators) {
    separators.clear();
    const first = pieces.separators[0] === undefined ? 1 : 0;
    yield* separators.fill(
      pieces.separators.filter((separator) => separator !== undefined),
      first,
      pace,
    );
  }
  return pieces.fields.length;
}
