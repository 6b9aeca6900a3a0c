/** How a changed path is shown, as in `git diff --name-status`. */
import type { DiffChange } from "../../../../workspace/src/index.ts";
import { paint, printable } from "../../terminal.ts";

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
