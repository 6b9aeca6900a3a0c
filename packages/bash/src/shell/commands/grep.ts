import { isDirectory, isFile, isSymlink } from "../../../../dofs/src/model.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import { joinPath, splitPath } from "../../../../process/src/paths.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { compileGlob, compilePatterns, type Dialect, type LinePattern } from "./patterns.ts";
import { type Invocation, type Tool, ToolError } from "./tool.ts";

const DIALECTS: Record<string, Dialect> = { E: "extended", F: "fixed", G: "basic", P: "perl" };
const STDIN = "(standard input)";

const grepWith = (defaults: string[]): Tool => ({
  usage:
    "[-EFGP] [-acHhIiLlnoqRrsvwxZz] [-ABCm COUNT] [--include|--exclude|--exclude-dir GLOB] " +
    "{PATTERN | -e PATTERN | -f FILE} [FILE...]",
  letters: "A:aB:C:cEe:Ff:GHhIiLlm:noPqRrsUvwxZz",
  long: {
    "after-context": "A",
    "basic-regexp": "G",
    "before-context": "B",
    "binary-files": "=",
    color: "",
    colour: "",
    context: "C",
    count: "c",
    "dereference-recursive": "R",
    exclude: "=",
    "exclude-dir": "=",
    "extended-regexp": "E",
    file: "f",
    "files-with-matches": "l",
    "files-without-match": "L",
    "fixed-strings": "F",
    "ignore-case": "i",
    include: "=",
    "invert-match": "v",
    "line-buffered": "",
    "line-number": "n",
    "line-regexp": "x",
    "max-count": "m",
    "no-filename": "h",
    "no-messages": "s",
    null: "Z",
    "null-data": "z",
    "only-matching": "o",
    "perl-regexp": "P",
    quiet: "q",
    recursive: "r",
    regexp: "e",
    silent: "q",
    text: "a",
    "with-filename": "H",
    "word-regexp": "w",
  },
  failure: 2,
  prepare: (args) => [
    ...defaults,
    ...args.map((arg, i) => {
      const isValue = /^(-[a-zA-Z]*[ABCefm]|--regexp)$/.test(args[i - 1] ?? "");
      return /^-\d+$/.test(arg) && !isValue && !args.slice(0, i).includes("--") ? `-C${arg.slice(1)}` : arg;
    }),
  ],
  async run(call) {
    await new Search(call, await patternOf(call)).run();
  },
});

export const grep = grepWith([]);
export const egrep = grepWith(["-E"]);
export const fgrep = grepWith(["-F"]);

const lastOf = (call: Invocation, letters: string): string | undefined =>
  call.given.findLast(([option]) => option.length === 1 && letters.includes(option))?.[0];

async function patternOf(call: Invocation): Promise<LinePattern> {
  const lists: string[] = [];
  for (const [option, value] of call.given) {
    if (option === "e") lists.push(value);
    if (option !== "f") continue;
    const text =
      value === "-"
        ? call.stdin
        : await call.fs.readFile(call.path(value)).catch((error: unknown) => {
            throw error instanceof FileError ? new ToolError(`${value}: ${error.reason}`) : error;
          });
    if (text) lists.push(text.replace(/\n$/, ""));
  }
  if (!call.has("ef")) {
    if (call.operands.length === 0) throw new ToolError("missing pattern");
    lists.push(...call.operands.splice(0, 1));
  }
  return compilePatterns(
    lists.flatMap((list) => list.split("\n")),
    {
      dialect: DIALECTS[lastOf(call, "EFGP") ?? ""] ?? "basic",
      ignoreCase: call.has("i"),
      whole: call.has("x") ? "line" : call.has("w") ? "word" : undefined,
    },
  );
}

function settingsOf(call: Invocation) {
  const count = (letter: string): number | undefined => {
    const value = call.options.get(letter);
    if (value !== undefined && !/^\d+$/.test(value)) throw new ToolError(`invalid count '${value}' for -${letter}`);
    return value === undefined ? undefined : Number(value);
  };
  const globs = (...options: string[]) =>
    call.given
      .filter(([option]) => options.includes(option))
      .map(([option, glob]) => ({ includes: option === "include", test: compileGlob(glob.replace(/\/$/, "")) }));
  return {
    /** What is printed in place of lines, if anything. */
    summary: call.has("q") ? "q" : (lastOf(call, "lL") ?? lastOf(call, "c")),
    binary: call.has("a") ? "text" : call.has("I") ? "without-match" : call.options.get("binary-files"),
    inverts: call.has("v"),
    numbers: call.has("n"),
    parts: call.has("o"),
    names: lastOf(call, "hH"),
    follows: call.has("R"),
    nameEnd: call.has("Z") ? "\0" : undefined,
    lineEnd: call.has("z") ? "\0" : "\n",
    groups: call.has("ABC"),
    before: count("B") ?? count("C") ?? 0,
    after: count("A") ?? count("C") ?? 0,
    most: count("m") ?? Number.POSITIVE_INFINITY,
    files: globs("include", "exclude"),
    directories: globs("exclude-dir"),
  };
}

class Search {
  private readonly settings: ReturnType<typeof settingsOf>;
  private matched = false;
  private failed = false;
  private printed = false;

  constructor(
    private readonly call: Invocation,
    private readonly pattern: LinePattern,
  ) {
    this.settings = settingsOf(call);
  }

  async run(): Promise<void> {
    const { call } = this;
    const recursive = call.has("rR");
    const several = call.operands.length > 1;
    let stdinRead = false;
    if (recursive && call.operands.length === 0) await this.directory("", call.path("."), []);
    for (const operand of call.operands.length > 0 || recursive ? call.operands : ["-"]) {
      if (this.isOver) break;
      if (operand === "-") {
        this.text(STDIN, stdinRead ? "" : call.stdin, several);
        stdinRead = true;
        continue;
      }
      try {
        const path = call.path(operand);
        const info = await call.fs.info(path, true);
        if (!this.wants(splitPath(operand)[1], info)) continue;
        if (recursive && isDirectory(info)) await this.directory(operand, path, [info]);
        else this.text(operand, await call.fs.readFile(path), several);
      } catch (error) {
        this.report(operand, error);
      }
    }
    call.exitCode = this.failed && !(this.matched && call.has("q")) ? 2 : this.matched ? 0 : 1;
  }

  private get isOver(): boolean {
    return (this.matched && this.settings.summary === "q") || this.call.context.signal?.aborted === true;
  }

  private report(name: string, error: unknown): void {
    if (!(error instanceof FileError)) throw error;
    this.failed = true;
    if (!this.call.has("s")) this.call.stderr += `${this.call.name}: ${name}: ${error.reason}\n`;
  }

  /** The last glob that fits decides. If none does, a file is wanted unless the first is an `--include`. */
  private wants(name: string, info: FileInfo): boolean {
    const globs = isDirectory(info) ? this.settings.directories : this.settings.files;
    return globs.findLast(({ test }) => test(name))?.includes ?? !globs[0]?.includes;
  }

  private async directory(shown: string, path: string, above: FileInfo[]): Promise<void> {
    const { fs } = this.call;
    const deep = above.length <= 1 && this.settings.directories.length === 0;
    for (const entry of await fs.entries(path, deep)) {
      if (this.isOver) return;
      const name = shown ? joinPath(shown, entry.name) : entry.name;
      const below = joinPath(path, entry.name);
      try {
        const info = this.settings.follows && isSymlink(entry) ? await fs.info(below, true) : entry;
        if (!this.wants(entry.name, info)) continue;
        if (isFile(info)) this.text(name, await fs.readFile(below), true);
        else if (!isDirectory(info)) continue;
        else if (above.some(({ dev, ino }) => ino !== 0 && dev === info.dev && ino === info.ino)) {
          this.call.stderr += `${this.call.name}: ${name}: warning: recursive directory loop\n`;
        } else await this.directory(name, below, [...above, info]);
      } catch (error) {
        this.report(name, error);
      }
    }
  }

  private text(name: string, text: string, amongOthers: boolean): void {
    const { call } = this;
    const { summary, binary, names, nameEnd, lineEnd, most } = this.settings;
    const label = (names ? names === "H" : amongOthers) ? name : undefined;
    const first = this.next(text, 0);
    const isBinary = first >= 0 && binary !== "text" && lineEnd !== "\0" && text.includes("\0");
    const found = first >= 0 && most > 0 && !(isBinary && binary === "without-match");
    this.matched ||= found;
    if (summary === "c") {
      let count = 0;
      for (let at = first; found && at >= 0 && count < most; at = this.next(text, this.endOf(text, at) + 1)) count++;
      call.print(`${label === undefined ? "" : label + (nameEnd ?? ":")}${count}\n`);
    } else if (summary === (found ? "l" : "L")) call.print(name + (nameEnd ?? "\n"));
    else if (summary || !found) return;
    else if (isBinary) call.stderr += `${call.name}: ${name}: binary file matches\n`;
    else this.printLines(label, text, first);
  }

  /** The start of the first selected line from the one that starts at `from`, or -1. */
  private next(text: string, from: number): number {
    const { inverts, lineEnd } = this.settings;
    for (let start = from; start < text.length; ) {
      const hit = inverts ? start : this.pattern.scout(text, start);
      if (hit < 0) break;
      if (hit > start) start = text.lastIndexOf(lineEnd, hit - 1) + 1;
      const end = this.endOf(text, hit);
      if (this.pattern.test(text.slice(start, end)) !== inverts) return start;
      start = end + 1;
    }
    return -1;
  }

  private endOf(text: string, at: number): number {
    const end = text.indexOf(this.settings.lineEnd, at);
    return end < 0 ? text.length : end;
  }

  private printLines(label: string | undefined, text: string, first: number): void {
    const { call, settings } = this;
    const { lineEnd } = settings;
    let number = 1;
    let counted = 0;
    /** Returns where the next line starts. */
    const print = (start: number, mark: ":" | "-"): number => {
      for (; settings.numbers && counted < start; number++) counted = this.endOf(text, counted) + 1;
      const head =
        (label === undefined ? "" : label + (settings.nameEnd ?? mark)) + (settings.numbers ? number + mark : "");
      const line = text.slice(start, this.endOf(text, start));
      if (!settings.parts) call.print(head + line + lineEnd);
      else if (mark === ":") for (const part of this.pattern.parts(line)) call.print(head + part + lineEnd);
      return start + line.length + 1;
    };
    let done = 0;
    for (let start = first, count = 1; start >= 0; count++) {
      let at = start;
      for (let i = 0; i < settings.before && at > done; i++) at = at < 2 ? 0 : text.lastIndexOf(lineEnd, at - 2) + 1;
      if (settings.groups && this.printed && (count === 1 || at > done)) call.print("--\n");
      this.printed = true;
      while (at < start) at = print(at, "-");
      done = print(start, ":");
      start = count < settings.most ? this.next(text, done) : -1;
      for (let i = 0; i < settings.after && done < (start < 0 ? text.length : start); i++) done = print(done, "-");
    }
  }
}
