/** How the elements of `$@`, `$*` and arrays go into a word. */
import { Refusal } from "../../../process/src/errors.ts";
import type { Shell } from "../state/shell.ts";
import type { Operation } from "../syntax/tree.ts";
import { joinerOf, type Origin, type Pieces } from "./pieces.ts";
import type { Subject } from "./subjects.ts";

/** In these corners bash's result follows no rule, and can hold its own marks. */
function isErratic(
  { list, values }: Subject,
  kind: string | undefined,
  joiner: string,
  pieces: Pieces,
  origin: Origin,
): boolean {
  const isEdited = kind !== undefined && kind !== "default";
  pieces.sawList ||= list === "@";
  pieces.sawEditedStar ||= list === "*" && isEdited && origin === "quoted" && values.length > 1;
  if (pieces.sawList && pieces.sawEditedStar) return true;
  if (origin === "quoted" || values.length < 2 || joiner === " ") return false;
  return pieces.defaults > 0 || (joiner === "" && (kind === "trim" || kind === "replace" || kind === "case"));
}

export function addValues(
  shell: Shell,
  subject: Subject,
  operation: Operation | undefined,
  pieces: Pieces,
  origin: Origin,
): void {
  const { values, list, place } = subject;
  if (!list) {
    pieces.add(values[0] ?? "", origin);
    return;
  }
  const joiner = joinerOf(shell);
  const kind = operation?.kind;
  if (isErratic(subject, kind, joiner, pieces, origin)) {
    throw new Refusal(`this shell cannot expand ${subject.label} here as bash does: put it in quotes of its own`);
  }
  if (!pieces.splits || (origin === "quoted" && list === "*")) {
    const actsAsStar = list === "*" || (joiner !== "" && (kind === "trim" || (kind === "replace" && !place)));
    for (const [i, value] of values.entries())
      pieces.add(i === 0 ? value : (actsAsStar ? joiner : " ") + value, origin);
    return;
  }
  // Unquoted elements are joined and split again, so an empty one stays where the separator is not a blank.
  const joins = origin !== "quoted" && joiner !== "";
  pieces.sawEmptyList ||= values.length === 0;
  for (const [i, value] of values.entries()) {
    if (i > 0) pieces.add(joins ? joiner : " ", joins ? origin : "gap");
    pieces.add(value, origin);
  }
}
