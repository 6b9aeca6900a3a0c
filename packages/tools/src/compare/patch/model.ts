/** A patch as it was read. Lines have a character for each byte, and keep their newlines. */

export interface Line {
  /** A space for context, `-`, `+`, or in a context diff `!`. */
  mark: string;
  text: string;
}

export interface Half {
  /** Counted from 1. For a half with no lines, the line that would follow them. */
  first: number;
  lines: Line[];
}

export interface Hunk {
  old: Half;
  new: Half;
  /** What follows the line numbers, such as the name of a function. */
  heading: string;
  /** How many lines of context it starts and ends with. */
  leading: number;
  trailing: number;
  /** Said before it is applied. */
  remarks?: string;
}

/** What the headers say of the file before the change, or after it. */
export interface Version {
  name?: string;
  /** The rest of the header's line. */
  stamp?: string;
  mode?: number;
  state?: "empty" | "absent";
}

export interface FilePatch {
  format: "unified" | "context" | "normal" | "binary";
  old: Version;
  new: Version;
  /** From an `Index:` line. */
  index?: string;
  git: boolean;
  moved?: "rename" | "copy";
  indent: number;
  stripsReturns: boolean;
  /** The text before the first hunk, and the number of the line after it. */
  preamble: string[];
  line: number;
  hunks: Hunk[];
  /** Said before the patch is applied, and after its hunks. */
  remarks: string;
  lateRemarks: string;
  /** Why the next hunk cannot be read. Like GNU's, `patch` gives up only when it gets there. */
  fault?: string;
}

const OPPOSITE: Record<string, string> = { "-": "+", "+": "-" };

export function reversed(hunk: Hunk): Hunk {
  const flip = ({ first, lines }: Half): Half => ({
    first,
    lines: lines.map(({ mark, text }) => ({ mark: OPPOSITE[mark] ?? mark, text })),
  });
  return { ...hunk, old: flip(hunk.new), new: flip(hunk.old) };
}

/** A stretch of changed lines on both sides, and the line of context after it, which the last lacks. */
export function* stepsOf(hunk: Hunk): Generator<{ removed: Line[]; added: Line[]; kept: Line | undefined }> {
  const nextKept = (lines: Line[], from: number): number => {
    let at = from;
    while (at < lines.length && lines[at]?.mark !== " ") at++;
    return at;
  };
  const [old, added] = [hunk.old.lines, hunk.new.lines];
  for (let x = 0, y = 0; x <= old.length; ) {
    const [oldEnd, newEnd] = [nextKept(old, x), nextKept(added, y)];
    yield { removed: old.slice(x, oldEnd), added: added.slice(y, newEnd), kept: old[oldEnd] };
    [x, y] = [oldEnd + 1, newEnd + 1];
  }
}
