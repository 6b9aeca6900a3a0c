/** How a changed path is shown, as in `git diff --name-status`. */
import type { DiffChange, MergeResult } from "../../../../workspace/src/index.ts";
import { paint, printable } from "../../terminal.ts";

const CHANGES_SHOWN = 20;

type Outcome = Pick<MergeResult, "id" | "changes" | "changeCount" | "dryRun">;

const MARKS = {
  added: ["green", "A"],
  modified: ["yellow", "M"],
  deleted: ["red", "D"],
  renamed: ["cyan", "R"],
} as const;

export const shortPath = (path: string): string => printable(path.replace(/^\/workspace\/(?=.)/, ""));

export function changeLine({ path, type, from, fileType }: Omit<DiffChange, "fileType"> & Partial<DiffChange>): string {
  const [colour, mark] = MARKS[type];
  const show = (shown: string): string => shortPath(shown) + (fileType === "directory" && shown !== "/" ? "/" : "");
  return `${paint(colour, mark)}  ${from === undefined ? "" : `${show(from)} -> `}${show(path)}`;
}

/** A dry run is asked for its list, so it shows all that it has. */
export function changeLines({ changes, changeCount, dryRun }: Outcome): string[] {
  const lines = (dryRun ? changes : changes.slice(0, CHANGES_SHOWN)).map(changeLine);
  if (changeCount > lines.length) lines.push(paint("dim", `and ${changeCount - lines.length} more`));
  return lines.map((line) => `  ${line}`);
}

export const howToTakeBack = ({ id, changeCount }: Outcome): string | undefined =>
  id && changeCount > 0 ? `to take this back: dws undo ${id}` : undefined;
