/**
 * Reads unified diffs, with git's headers. The `diff` package's parser is not used because it refuses a hunk whose line
 * counts are wrong or missing, and most of those that models write are.
 */
import { type BinaryHunk, type FilePatch, type Hunk, type HunkLine, hunkLine, malformed, NO_MARK } from "./types.ts";

const NUMBERED = /^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const ESCAPES: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
/** `diff -N` gives a missing file this time, in the local zone. */
const EPOCH = /\t(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)? /;
const FULL_CONTEXT = 3;

/** git puts a name with unusual bytes in quotes, with C's escapes. */
function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  const byteOf = (code: string): number =>
    code.length === 3 ? Number.parseInt(code, 8) : (ESCAPES[code] ?? code.charCodeAt(0));
  return name.slice(1, -1).replace(/(?:\\(?:[0-7]{3}|.))+/g, (run) => {
    return new TextDecoder().decode(Uint8Array.from(run.matchAll(/\\([0-7]{3}|.)/g), ([, code = ""]) => byteOf(code)));
  });
}

/** The name in a `---` or `+++` line, and undefined for no file. */
function nameIn(line: string): string | undefined {
  const rest = line.slice("--- ".length);
  const name = new RegExp(`^${QUOTED}`).exec(rest)?.[0] ?? rest.replace(/\t.*/s, "").trimEnd();
  return name === "/dev/null" || EPOCH.test(rest) ? undefined : unquote(name);
}

const belowFirst = (name: string): string => name.slice(name.indexOf("/") + 1);

/** Drops `a/` and `b/`, or the two folders of `diff -r old new`. */
function stripped(from: string | undefined, to: string | undefined): [string | undefined, string | undefined] {
  const hasLetters = (from?.startsWith("a/") ?? true) && (to?.startsWith("b/") ?? true);
  const hasFolders =
    from && to && from !== to && from.includes("/") && to.includes("/") && belowFirst(from) === belowFirst(to);
  return hasLetters || hasFolders ? [from && belowFirst(from), to && belowFirst(to)] : [from, to];
}

/** The names of `diff --git`. Unless one is quoted, only their being the same tells which space divides them. */
function gitNames(line: string): [string | undefined, string | undefined] {
  const names = line.slice("diff --git ".length);
  const middle = (names.length - 1) / 2;
  const halves = [names.slice(0, middle), names.slice(middle + 1)];
  const areSame = names[middle] === " " && belowFirst(halves[0] ?? "") === belowFirst(halves[1] ?? "");
  const [from, to] = areSame
    ? halves
    : (new RegExp(`^(${QUOTED}|.*?) (${QUOTED}|b/.*)$`, "s").exec(names)?.slice(1) ?? []);
  return stripped(from && unquote(from), to && unquote(to));
}

class Parser {
  readonly files: FilePatch[] = [];
  private at = 0;

  constructor(private readonly lines: string[]) {}

  /** Text around the diffs, such as a commit's message, is passed over. */
  parse(): void {
    while (this.at < this.lines.length) {
      const line = this.line();
      const last = this.files.at(-1);
      if (line.startsWith("diff --git ")) this.gitFile();
      else if (this.startsNames(this.at)) this.plainFile();
      else if (line.startsWith("@@")) {
        if (!last) throw malformed(this.at, 'a hunk comes before the lines "--- PATH" and "+++ PATH"');
        last.hunks.push(this.hunk(last));
      } else if (
        /^(Binary files .* differ|Only in .*: .*|# [\w -]+ file \w+, (not shown|shown as comments): .*)$/.test(line)
      ) {
        throw malformed(
          this.at,
          "it names a change that it does not hold; make it with git diff --binary, or drop that line",
        );
      } else if (/^diff --(cc|combined) /.test(line))
        throw malformed(this.at, "the combined diff of a merge cannot be applied");
      else this.at++;
    }
  }

  private line(at = this.at): string {
    return this.lines[at] ?? "";
  }

  private startsNames(at: number): boolean {
    return this.line(at).startsWith("--- ") && this.line(at + 1).startsWith("+++ ");
  }

  private startsFile(at: number): boolean {
    return /^(diff |Index: )/.test(this.line(at)) || (this.startsNames(at) && this.line(at + 2).startsWith("@@"));
  }

  private plainFile(): void {
    const [from, to] = stripped(nameIn(this.line()), nameIn(this.line(this.at + 1)));
    if (!from && !to) throw malformed(this.at, "it names no file");
    this.at += 2;
    if (!this.line().startsWith("@@")) throw malformed(this.at, 'expected a hunk, which starts with "@@"');
    this.files.push({ from, to, hunks: [], form: "unified" });
  }

  private gitFile(): void {
    const start = this.at;
    const [from, to] = gitNames(this.line(this.at++));
    const file: FilePatch = { from, to, hunks: [], form: "unified" };
    for (; ; this.at++) {
      const header =
        /^((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|index|(?:dis)?similarity index) (.+)$/;
      const [, key, value = ""] = header.exec(this.line()) ?? [];
      if (!key) break;
      if (key === "old mode" || key === "deleted file mode") file.oldMode = Number.parseInt(value, 8);
      if (key === "new mode" || key === "new file mode") file.mode = Number.parseInt(value, 8);
      if (key === "new file mode") file.from = undefined;
      if (key === "deleted file mode") file.to = undefined;
      if (key.endsWith(" from")) Object.assign(file, { from: unquote(value), copy: key === "copy from" });
      if (key.endsWith(" to")) [file.to, file.renames] = [unquote(value), true];
      const [, oldHash, mode] = (key === "index" && /^([\da-f]+)\.\.[\da-f]+(?: (\d+))?$/.exec(value)) || [];
      if (oldHash) Object.assign(file, { oldHash, form: "git" }, mode && { oldMode: Number.parseInt(mode, 8) });
    }
    if (this.startsNames(this.at)) {
      const [old, fresh] = stripped(nameIn(this.line()), nameIn(this.line(this.at + 1)));
      if (!file.renames) [file.from, file.to] = [old && (file.from ?? old), fresh && (file.to ?? fresh)];
      this.at += 2;
      if (!this.line().startsWith("@@")) throw malformed(this.at, 'expected a hunk, which starts with "@@"');
    } else if (this.line() === "GIT binary patch") file.binary = this.binary();
    else if (file.from === file.to && file.mode === undefined && !/^(@@|Binary files )/.test(this.line())) {
      throw malformed(start, "no change follows this header");
    }
    if (!file.from && !file.to) throw malformed(start, "it names no file");
    this.files.push(file);
  }

  /** The reverse hunk that follows it is passed over as other text is. */
  private binary(): BinaryHunk {
    const [, kind, size] = /^(literal|delta) (\d+)$/.exec(this.line(++this.at)) ?? [];
    if (kind !== "literal" && kind !== "delta") throw malformed(this.at, 'expected "literal SIZE" or "delta SIZE"');
    const start = ++this.at;
    while (this.line() !== "") this.at++;
    return { kind, size: Number(size), lines: this.lines.slice(start, this.at) };
  }

  /** Where the hunk from `start` ends by its header's counts, if those are right. */
  private countedEnd(start: number, oldCount: number, newCount: number): number | undefined {
    let [at, old, fresh] = [start, oldCount, newCount];
    for (; old > 0 || fresh > 0 || this.line(at).startsWith("\\"); at++) {
      if (this.line(at).startsWith("\\")) continue;
      const mark = at < this.lines.length ? hunkLine(this.line(at))?.mark : undefined;
      if (!mark) return undefined;
      if (mark !== "+") old--;
      if (mark !== "-") fresh--;
    }
    let next = at;
    while (next < this.lines.length && this.line(next) === "") next++;
    // An email from git ends with the line "-- " and its version.
    const isSignature = this.line(next) === "-- " && /^\w/.test(this.line(next + 1));
    const goesOn = /^[-+ ]/.test(this.line(next)) && !this.startsFile(next) && !isSignature;
    return old === 0 && fresh === 0 && !goesOn ? at : undefined;
  }

  private uncountedEnd(start: number): number {
    let end = start;
    for (; end < this.lines.length && !/^(@@|```)/.test(this.line(end)) && !this.startsFile(end); end++) {
      if (!hunkLine(this.line(end)) && !this.line(end).startsWith("\\")) throw malformed(end, NO_MARK);
    }
    while (end > start && this.line(end - 1) === "") end--;
    return end;
  }

  private hunk({ form }: FilePatch): Hunk {
    const header = this.at++;
    const [, first, oldCount = "1", newCount = "1"] = NUMBERED.exec(this.line(header)) ?? [];
    const counted = first === undefined ? undefined : this.countedEnd(this.at, Number(oldCount), Number(newCount));
    if (counted === undefined && form === "git") {
      throw malformed(
        header,
        'this hunk does not have as many lines as it says, so git\'s patch was cut short or edited; to have it recounted, drop the line that starts with "index"',
      );
    }
    const lines: HunkLine[] = [];
    for (const end = counted ?? this.uncountedEnd(this.at); this.at < end; this.at++) {
      const [line, last] = [hunkLine(this.line()), lines.at(-1)];
      if (line) lines.push(line);
      else if (last) last.text = last.text.replace(/\n$/, "");
    }
    if (lines.length === 0) throw malformed(header, "this hunk has no lines");
    const hasOld = lines.some(({ mark }) => mark !== "+");
    const at = first === undefined ? undefined : Math.max(0, Number(first) - Number(hasOld));
    // A program leaves out context only where the file ends. This is what keeps a patch from applying twice.
    const leading = lines.findIndex(({ mark }) => mark !== " ");
    const trailing = lines.length - 1 - lines.findLastIndex(({ mark }) => mark !== " ");
    const least = form === "git" ? 1 : counted === undefined ? Number.POSITIVE_INFINITY : FULL_CONTEXT;
    const atStart = at === 0 && (form === "git" ? leading + trailing > 0 : leading === 0 && trailing >= least);
    const atEnd = (trailing === 0 && leading >= least) || lines.some(({ text }) => !text.endsWith("\n"));
    return { lines, at, atStart, atEnd };
  }
}

export function parseUnified(lines: string[]): FilePatch[] {
  const parser = new Parser(lines);
  parser.parse();
  return parser.files;
}
