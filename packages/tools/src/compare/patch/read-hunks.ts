/** Reads the hunks of the three formats. */
import type { Lines, Pacer } from "../../../../process/src/diff/index.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import type { FilePatch, Half, Hunk, Line } from "./model.ts";

/** The patch cannot be read any further. */
class Fault extends Error {}

export const NORMAL_COMMAND = /^(\d+)(?:,(\d+))?([acd])(\d+)(?:,(\d+))?/;

/** The columns that a line is indented by, up to `most`, and the rest of it. A shell archive indents with `X`. */
export function unindented(line: string, most = Infinity): [indent: number, rest: string] {
  let [indent, at] = [0, 0];
  for (; indent < most && at < line.length && " \tX".includes(line.charAt(at)); at++) {
    indent = line[at] === "\t" ? (indent + 8) & ~7 : indent + 1;
  }
  return [indent, line.slice(at)];
}

function hunkOf(old: Half, added: Half, heading: string): Hunk {
  const context = (lines: Line[]): number[] => {
    const first = lines.findIndex(({ mark }) => mark !== " ");
    return first < 0
      ? [Infinity, Infinity]
      : [first, lines.length - 1 - lines.findLastIndex(({ mark }) => mark !== " ")];
  };
  const [[a = 0, b = 0], [c = 0, d = 0]] = [context(old.lines), context(added.lines)];
  return { old, new: added, heading, leading: Math.min(a, c), trailing: Math.min(b, d) };
}

export class HunkReader {
  /** GNU's leaves each "\ No newline" out of the line numbers that it reports. */
  uncounted = 0;
  private latest = "";

  /** `at` is the index of the next line. */
  constructor(
    private readonly input: Lines,
    public at: number,
    private readonly patch: FilePatch,
    private readonly pacer: Pacer,
  ) {}

  async readAll(): Promise<void> {
    const { patch } = this;
    if (patch.format === "binary") return;
    try {
      for (;;) {
        const start = this.at;
        const hunk = await this[patch.format]();
        if (!hunk) {
          this.at = start;
          return;
        }
        patch.hunks.push({ ...hunk, remarks: patch.lateRemarks });
        patch.lateRemarks = "";
      }
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      patch.fault = error.message;
    }
  }

  /** Undefined at the end. Comments are left out, and so is a last line that was cut short. */
  private next(): string | undefined {
    while (this.at < this.input.count) {
      const [, line] = unindented(this.input.latin1(this.at++), this.patch.indent);
      if (!line.endsWith("\n")) this.patch.lateRemarks += "patch unexpectedly ends in middle of line\n";
      else if (!line.startsWith("#")) {
        this.latest = this.patch.stripsReturns && line.endsWith("\r\n") ? `${line.slice(0, -2)}\n` : line;
        return this.latest;
      }
    }
    return undefined;
  }

  private get line(): number {
    return this.at - this.uncounted;
  }

  private malformed(): Fault {
    return new Fault(`malformed patch at line ${this.line}: ${this.latest}`);
  }

  /** Takes the newline off a half's last line, if a "\ No newline" follows. */
  private finish(text: string, isLast: boolean): string {
    if (!isLast || this.at >= this.input.count || !this.input.latin1(this.at).startsWith("\\")) return text;
    this.at++;
    this.uncounted++;
    return text.slice(0, -1);
  }

  private async unified(): Promise<Hunk | undefined> {
    const header = this.next();
    if (!header?.startsWith("@@ -")) return undefined;
    const [, oldFirst, oldCount = "1", newFirst, newCount = "1", heading = ""] =
      /^@@ -(\d+)(?:,(\d+))? ?\+(\d+)(?:,(\d+))? ?@(?:@( [^\n]*))?/.exec(header) ?? [];
    if (oldFirst === undefined) {
      if (!/^@@ -(?:\d+(?:,\d+)? ?\+)?(?:\d+,)?(?![\d,])/.test(header) || /^@@ -\d+(,\d+)? ?\+\d+[^,]/.test(header)) {
        throw this.malformed();
      }
      throw new Fault(`missing line number at line ${this.line}: ${header}`);
    }
    const [oldSize, newSize] = [Number(oldCount), Number(newCount)];
    const old: Half = { first: Number(oldFirst) + Number(oldSize === 0), lines: [] };
    const added: Half = { first: Number(newFirst) + Number(newSize === 0), lines: [] };
    while (old.lines.length < oldSize || added.lines.length < newSize) {
      if (this.pacer.due(50)) await this.pacer.rest();
      let line = this.next();
      // Mail and editors drop blank lines at the end.
      if (line === undefined && newSize - added.lines.length > 3) throw new Fault("unexpected end of file in patch");
      if (line === undefined) line = this.latest = " \n";
      const bare = /^[\t\n]/.test(line);
      const mark = bare || line.startsWith("=") ? " " : line.charAt(0);
      let text = bare ? line : line.slice(1);
      if (!" -+".includes(mark)) throw this.malformed();
      for (const [half, size, other] of [
        [old, oldSize, "+"],
        [added, newSize, "-"],
      ] as const) {
        if (mark === other) continue;
        if (half.lines.length === size) throw this.malformed();
        text = this.finish(text, half.lines.length + 1 === size);
        half.lines.push({ mark, text });
      }
    }
    const hunk = hunkOf(old, added, heading);
    if (hunk.leading === Infinity) throw this.malformed();
    return hunk;
  }

  private async normal(): Promise<Hunk | undefined> {
    const command = this.next();
    if (command === undefined || !/^\d/.test(command)) return undefined;
    const [, oldFirst, oldLast = oldFirst, letter, newFirst, newLast = newFirst] = NORMAL_COMMAND.exec(command) ?? [];
    if (!letter) throw this.malformed();
    const half = async (first: number, last: number, sign: string, mark: string): Promise<Half> => {
      const lines: Line[] = [];
      for (let number = first; number <= last; number++) {
        if (this.pacer.due(50)) await this.pacer.rest();
        const line = this.next();
        if (line === undefined) throw new Fault(`unexpected end of file in patch at line ${this.line}`);
        if (!line.startsWith(sign) || !/^.[ \t]/.test(line)) {
          throw new Fault(`'${sign}' followed by space or tab expected at line ${this.line} of patch`);
        }
        lines.push({ mark, text: this.finish(line.slice(2), number === last) });
      }
      return { first, lines };
    };
    const old = await half(Number(oldFirst) + Number(letter === "a"), Number(oldLast), "<", "-");
    if (letter === "c" && !this.next()?.startsWith("-"))
      throw new Fault(`'---' expected at line ${this.line} of patch`);
    const added = await half(Number(newFirst) + Number(letter === "d"), Number(newLast), ">", "+");
    return { old, new: added, heading: "", leading: 0, trailing: 0 };
  }

  private async context(): Promise<Hunk | undefined> {
    const stars = this.next();
    if (!stars?.startsWith("********")) return undefined;
    const irregular = (): Refusal =>
      new Refusal(`line ${this.at} of the patch is not as \`diff -c\` writes it, and this shell reads no other form`);
    // A half with no changes of its own is left out.
    const half = async (header: RegExp, marks: RegExp): Promise<Half & { size: number }> => {
      const [, first, last] = header.exec(this.next() ?? "") ?? [];
      if (first === undefined) throw irregular();
      const size = first === "0" && last === undefined ? 0 : Number(last ?? first) - Number(first) + 1;
      const lines: Line[] = [];
      while (lines.length < size) {
        if (this.pacer.due(50)) await this.pacer.rest();
        const start = this.at;
        const line = this.next() ?? "";
        if (marks.test(line) || (line === "\n" && lines.length > 0)) {
          const text = this.finish(line.slice(2) || "\n", lines.length + 1 === size);
          lines.push({ mark: line.charAt(0).trim() || " ", text });
        } else if (lines.length > 0) throw irregular();
        else {
          this.at = start;
          break;
        }
      }
      return { first: Math.max(1, Number(first)), lines, size };
    };
    const old = await half(/^\*\*\* (\d+)(?:,(\d+))? \*\*\*\*\r?\n/, /^[ !-][ \t\n]/);
    const added = await half(/^--- (\d+)(?:,(\d+))? ----\r?\n/, /^[ !+][ \t\n]/);
    const kept = ({ lines }: Half): Line[] => lines.filter(({ mark }) => mark === " ");
    for (const [mine, other] of [
      [old, added],
      [added, old],
    ] as const) {
      if (mine.lines.length > 0 || mine.size === 0) continue;
      mine.lines = kept(other);
      // With no context, a single number names the line before an insertion. GNU's cannot read such a deletion.
      if (mine === old && mine.size === 1 && mine.lines.length === 0) mine.first++;
      else if (mine.lines.length !== mine.size) throw irregular();
    }
    const hunk = hunkOf(old, added, /^\*+( [^\n]*)/.exec(stars)?.[1] ?? "");
    if (hunk.leading === Infinity || kept(old).length !== kept(added).length) throw irregular();
    return hunk;
  }
}
