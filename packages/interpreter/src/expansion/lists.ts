/** How the elements of `$@`, `$*` and arrays go into a word. */
import { Refusal } from "../../../process/src/errors.ts";
import type { Shell } from "../state/shell.ts";
import type { Operation } from "../syntax/tree.ts";
import { joinerOf, type Origin, type Pieces } from "./pieces.ts";
import type { Subject } from "./subjects.ts";

export const erratic = (what: string): Refusal =>
  new Refusal(`this shell cannot expand ${what} here as bash does: put it in quotes of its own`);

/** In these corners bash's result follows no rule, and can hold its own marks. */
function isErratic(
  { list, values, place, label }: Subject,
  kind: string | undefined,
  joiner: string,
  pieces: Pieces,
  origin: Origin,
): boolean {
  const isEdited = kind !== undefined && kind !== "default";
  pieces.sawList ||= list === "@";
  pieces.sawEditedStar ||= list === "*" && isEdited && origin === "quoted" && values.length > 1;
  if (pieces.sawList && pieces.sawEditedStar) return true;
  if (joiner === " ") return false;
  if (values.length < 2) return list === "@" && isEdited && !pieces.splits && origin !== "quoted";
  const hasPattern = kind === "trim" || kind === "replace" || kind === "case";
  if (joiner === "") return hasPattern && (origin !== "quoted" || (list === "@" && !pieces.splits));
  // Whether these are joined by a space or by `IFS` depends on the command that the word is in.
  const isKeys = !place && label !== "@";
  return list === "@" && !pieces.splits && (isEdited || isKeys);
}

/** Within another expansion's operator, bash treats a list by rules of its own if `IFS` is unusual or an element empty. */
export function checkNested(shell: Shell, subject: Subject, isEdited: boolean, pieces: Pieces, origin: Origin): void {
  const { list, values, label } = subject;
  if (!list || !(pieces.isOperand || pieces.defaults > 0)) return;
  const isPlain = origin === "quoted" && !isEdited && (list === "*" || !pieces.isOperand);
  const hasEmpty = (pieces.isOperand || (isEdited && origin !== "quoted")) && values.includes("");
  if (!isPlain && (joinerOf(shell) !== " " || hasEmpty)) throw erratic(label);
}

export function addValues(
  shell: Shell,
  subject: Subject,
  operation: Operation | undefined,
  pieces: Pieces,
  origin: Origin,
): void {
  const { values, list } = subject;
  if (!list) {
    pieces.add(values[0] ?? "", origin);
    return;
  }
  const joiner = joinerOf(shell);
  const kind = operation?.kind;
  if (isErratic(subject, kind, joiner, pieces, origin)) {
    throw erratic(subject.label);
  }
  if (!pieces.splits || (origin === "quoted" && list === "*")) {
    for (const [i, value] of values.entries())
      pieces.add(i === 0 ? value : (list === "*" ? joiner : " ") + value, origin);
    return;
  }
  // Unquoted elements are joined and split again, so an empty one stays where the separator is not a blank.
  const joins = origin !== "quoted" && joiner !== "";
  pieces.sawEmptyList ||= values.length === 0;
  pieces.sawEmptyElement ||= values.length === 1 && values[0] === "";
  for (const [i, value] of values.entries()) {
    if (i > 0) pieces.add(joins ? joiner : " ", joins ? origin : "gap");
    pieces.add(value, origin);
  }
}
