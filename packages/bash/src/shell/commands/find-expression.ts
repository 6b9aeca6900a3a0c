import { isDirectory, isFile, PERMISSION_BITS } from "../../../../dofs/src/model.ts";
import { ifPresent } from "../../../../process/src/files/file-error.ts";
import { splitPath } from "../../../../process/src/paths.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { formatVisit, typeLetter, type Visit } from "./find-format.ts";
import { compileGlob, compilePatterns, type Dialect } from "./patterns.ts";
import { type Invocation, ToolError } from "./tool.ts";

/** Most answer at once, and a promise for each would cost more than the test. */
type Test = (visit: Visit) => boolean | Promise<boolean>;

const SIZE_UNITS: Record<string, number> = { "": 512, b: 512, c: 1, w: 2, k: 2 ** 10, M: 2 ** 20, G: 2 ** 30 };
const TIMES = { a: "atimeMs", c: "ctimeMs", m: "mtimeMs" } as const;
const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
const ACTIONS = /^-(print0?|printf|delete|exec|execdir)$/;

const after = (first: Test, then: (passed: boolean, visit: Visit) => ReturnType<Test>): Test => {
  return (visit) => {
    const passed = first(visit);
    return typeof passed === "boolean" ? then(passed, visit) : passed.then((value) => then(value, visit));
  };
};

/** All that follows find's paths. */
export class Expression {
  maxDepth = Number.POSITIVE_INFINITY;
  depthFirst = false;
  quit = false;
  failed = false;
  private minDepth = 0;
  private dialect: Dialect = "emacs";
  private acts = false;
  private prunes = false;
  private test: Test = () => true;
  /** The commands of `-exec ... {} +`, which grow until the end. */
  private readonly batches: { words: string[]; operands: string[] }[] = [];

  constructor(
    private readonly call: Invocation,
    private readonly words: string[],
  ) {}

  get seesAll(): boolean {
    return !this.prunes && this.maxDepth === Number.POSITIVE_INFINITY;
  }

  async parse(): Promise<void> {
    const explicitDepth = this.words.includes("-depth");
    const test = this.words.length > 0 ? await this.alternatives() : this.test;
    if (this.words.length > 0) throw new ToolError(`unexpected '${this.words[0]}'`);
    if (this.prunes && this.depthFirst && !explicitDepth) {
      throw new ToolError("-delete turns on -depth, under which -prune does nothing; use -not -path instead");
    }
    this.test = this.acts ? test : after(test, (passed, { shown }) => passed && this.print(`${shown}\n`));
  }

  apply(visit: Visit): ReturnType<Test> {
    return !this.quit && visit.depth >= this.minDepth && this.test(visit);
  }

  async finish(): Promise<void> {
    for (const { words, operands } of this.batches) {
      if (operands.length > 0 && !(await this.run([...words, ...operands]))) this.failed = true;
    }
  }

  private take(...spellings: string[]): boolean {
    return spellings.includes(this.words[0] ?? "") && this.words.shift() !== undefined;
  }

  private async alternatives(): Promise<Test> {
    const left = await this.sequence();
    if (!this.take("-o", "-or")) return left;
    const right = await this.alternatives();
    return after(left, (passed, visit) => passed || right(visit));
  }

  private async sequence(): Promise<Test> {
    const left = await this.term();
    if (!this.take("-a", "-and") && /^(|\)|-o|-or)$/.test(this.words[0] ?? "")) return left;
    const right = await this.sequence();
    return after(left, (passed, visit) => passed && right(visit));
  }

  private async term(): Promise<Test> {
    if (this.take("!", "-not")) return after(await this.term(), (passed) => !passed);
    if (this.take("(")) {
      const inner = await this.alternatives();
      if (!this.take(")")) throw new ToolError("missing ')'");
      return inner;
    }
    const word = this.words.shift();
    if (word === undefined) throw new ToolError("expected an expression at the end");
    if (!word.startsWith("-")) throw new ToolError(`paths must precede expression: '${word}'`);
    this.acts ||= ACTIONS.test(word);
    if (this.option(word)) return () => true;
    const test = this.action(word) ?? (await this.predicate(word));
    if (!test) throw new ToolError(`unknown predicate '${word}'`);
    return test;
  }

  private value(word: string, form = /^/): string {
    const value = this.words.shift();
    if (value === undefined) throw new ToolError(`missing argument to '${word}'`);
    if (!form.test(value)) throw new ToolError(`invalid argument '${value}' to '${word}'`);
    return value;
  }

  private option(word: string): boolean {
    if (word === "-maxdepth") this.maxDepth = Number(this.value(word, /^\d+$/));
    else if (word === "-mindepth") this.minDepth = Number(this.value(word, /^\d+$/));
    else if (word === "-depth") this.depthFirst = true;
    else if (word === "-regextype") {
      const type = this.value(word, /^(emacs|sed|e?grep|awk|posix-(basic|extended|egrep|awk))$/);
      this.dialect = type === "emacs" ? type : /extended|egrep|awk/.test(type) ? "extended" : "basic";
    } else return word === "-true" || word === "-readable" || word === "-writable" || word === "-noleaf";
    return true;
  }

  private async predicate(word: string): Promise<Test | undefined> {
    const { fs } = this.call;
    const ignoreCase = word.startsWith("-i");
    switch (word) {
      case "-false":
        return () => false;
      case "-name":
      case "-iname": {
        const fits = compileGlob(this.value(word), ignoreCase);
        return ({ name }) => fits(name);
      }
      case "-path":
      case "-ipath":
      case "-wholename": {
        const fits = compileGlob(this.value(word), ignoreCase);
        return ({ shown }) => fits(shown);
      }
      case "-lname": {
        const fits = compileGlob(this.value(word));
        return ({ info }) => info.target !== undefined && fits(info.target);
      }
      case "-regex":
      case "-iregex": {
        const { test } = compilePatterns([this.value(word)], { dialect: this.dialect, ignoreCase, whole: "line" });
        return ({ shown }) => test(shown);
      }
      case "-type": {
        const letters = this.value(word, /^[bcdflps](,[bcdflps])*$/);
        return ({ info }) => letters.includes(typeLetter(info));
      }
      case "-empty":
        return ({ info, path }) =>
          isDirectory(info) ? fs.entries(path).then(({ length }) => length === 0) : isFile(info) && info.size === 0;
      case "-executable":
        return ({ info }) => (info.mode & 0o111) !== 0;
      case "-perm":
        return permissionTest(this.value(word, /^[-/]?([0-7]{1,4}|[ugoa]*[+=][rwx]+(,[ugoa]*[+=][rwx]+)*)$/));
      case "-size": {
        const value = this.value(word, /^[-+]?\d+[bcwkMG]?$/);
        const unit = SIZE_UNITS[value.replace(/^[-+\d]+/, "")] ?? 1;
        return comparison(value, ({ size }) => Math.ceil(size / unit));
      }
      case "-links":
      case "-inum":
        return comparison(this.value(word, /^[-+]?\d+$/), (info) => (word === "-links" ? info.nlink : info.ino));
      case "-newer":
      case "-samefile": {
        const name = this.value(word);
        const other = await ifPresent(fs.info(this.call.path(name), false));
        if (!other) throw new ToolError(`'${name}': No such file or directory`);
        if (word === "-newer") return ({ info }) => info.mtimeMs > other.mtimeMs;
        return ({ info }) => info.dev === other.dev && info.ino === other.ino;
      }
      case "-newermt": {
        const date = this.value(word, /^\d{4}-\d\d-\d\d/);
        const ms = Date.parse(date);
        if (Number.isNaN(ms)) throw new ToolError(`invalid date '${date}'`);
        return ({ info }) => info.mtimeMs > ms;
      }
    }
    const [, which, unit] = /^-([acm])(time|min)$/.exec(word) ?? [];
    if (!which) return undefined;
    const value = this.value(word, /^[-+]?\d+$/);
    const now = Date.now();
    const age = (info: FileInfo): number => now - info[TIMES[which as keyof typeof TIMES]];
    if (unit === "time") return comparison(value, (info) => Math.floor(Math.max(0, age(info)) / DAY_MS));
    return comparison(value, (info) => (/^\d/.test(value) ? Math.ceil(age(info) / MINUTE_MS) : age(info) / MINUTE_MS));
  }

  private action(word: string): Test | undefined {
    switch (word) {
      case "-print":
      case "-print0":
        return ({ shown }) => this.print(shown + (word === "-print" ? "\n" : "\0"));
      case "-printf": {
        const format = this.value(word);
        return (visit) => this.print(formatVisit(format, visit));
      }
      case "-prune":
        this.prunes = true;
        return (visit) => {
          visit.pruned = true;
          return true;
        };
      case "-quit":
        return () => {
          this.quit = true;
          return true;
        };
      case "-delete":
        this.depthFirst = true;
        return async ({ shown, path }) => {
          if (shown !== ".") await this.call.fs.remove(path, "either");
          return true;
        };
      case "-exec":
      case "-execdir":
        return this.command(word);
    }
    return undefined;
  }

  private command(word: string): Test {
    const end = this.words.findIndex((other, i) => other === ";" || (other === "+" && this.words[i - 1] === "{}"));
    if (end < 1) throw new ToolError(`missing argument to '${word}'`);
    const words = this.words.splice(0, end);
    if (this.words.shift() === "+" && word === "-exec") {
      const batch = { words: words.slice(0, -1), operands: [] as string[] };
      this.batches.push(batch);
      return ({ shown }) => batch.operands.push(shown) > 0;
    }
    const about = (operand: string): string[] => words.map((other) => other.replaceAll("{}", () => operand));
    if (word === "-exec") return ({ shown }) => this.run(about(shown));
    return ({ path }) => this.run(about(`./${splitPath(path)[1]}`), splitPath(path)[0]);
  }

  private async run(words: string[], cwd?: string): Promise<boolean> {
    const exitCode = await this.call.spawn(words, cwd);
    if (this.call.context.signal?.aborted) this.quit = true;
    return exitCode === 0;
  }

  private print(text: string): true {
    this.call.print(text);
    return true;
  }
}

/** `+N` means more than N, and `-N` less. */
function comparison(value: string, measure: (info: FileInfo) => number): Test {
  const bound = Math.abs(Number.parseInt(value, 10));
  const sign = value.startsWith("+") ? 1 : value.startsWith("-") ? -1 : 0;
  return ({ info }) => Math.sign(measure(info) - bound) === sign;
}

function permissionTest(value: string): Test {
  const spelled = value.replace(/^[-/]/, "");
  let bits = /^\d/.test(spelled) ? Number.parseInt(spelled, 8) : 0;
  for (const [, who = "", rights = ""] of spelled.matchAll(/([ugoa]*)[+=]([rwx]+)/g)) {
    const mask = (letters: string, all: string, bitsOf: number[]): number =>
      [...letters].reduce((sum, letter) => sum | (bitsOf[all.indexOf(letter)] ?? 0), 0);
    bits |= mask(who || "a", "ugoa", [0o700, 0o070, 0o007, 0o777]) & mask(rights, "rwx", [0o444, 0o222, 0o111]);
  }
  if (value.startsWith("-")) return ({ info }) => (info.mode & bits) === bits;
  if (value.startsWith("/")) return ({ info }) => bits === 0 || (info.mode & bits) !== 0;
  return ({ info }) => (info.mode & PERMISSION_BITS) === bits;
}
