/** A patch, whichever form it was written in. */
import { ToolError } from "../tool.ts";

export interface HunkLine {
  mark: " " | "-" | "+";
  /** With its ending, unless the patch says that the file ends without one. */
  text: string;
}

export interface Hunk {
  lines: HunkLine[];
  /** The index of its first old line, if the patch gives one. */
  at?: number;
  /** Lines that come before it, each after the last, such as a class and then a method. */
  anchors?: string[];
  atStart?: boolean;
  atEnd?: boolean;
}

export interface BinaryHunk {
  kind: "literal" | "delta";
  size: number;
  /** In git's base 85. */
  lines: string[];
}

export interface FilePatch {
  /** Undefined for a file that is added. */
  from?: string;
  /** Undefined for a file that is deleted. */
  to?: string;
  /** A header of git's says that the two names are meant. */
  renames?: boolean;
  /** `from` stays. */
  copy?: boolean;
  /** As git writes them, such as 0o100755. */
  oldMode?: number;
  mode?: number;
  hunks: Hunk[];
  binary?: BinaryHunk;
  /** The start of git's hash of the old content. */
  oldHash?: string;
  /** "envelope" says nothing about line ends or the file's last one. "git" was made by a program, and is held to git's rules. */
  form: "envelope" | "unified" | "git";
}

export const GIT_MODES = { symlink: 0o120000, submodule: 0o160000 };

export const malformed = (index: number, why: string): ToolError =>
  new ToolError("BAD_PATCH", `line ${index + 1} of the patch: ${why}. Nothing was changed.`);

/** A blank line counts as context whose space an editor or a model dropped. */
export function hunkLine(line: string): HunkLine | undefined {
  if (line === "" || line === "\r") return { mark: " ", text: `${line}\n` };
  const [mark] = line;
  return mark === " " || mark === "-" || mark === "+" ? { mark, text: `${line.slice(1)}\n` } : undefined;
}

export const NO_MARK = 'each line of a hunk starts with " ", "-" or "+"';
