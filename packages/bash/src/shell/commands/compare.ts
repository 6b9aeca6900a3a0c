/** `cmp`, and a `diff` that walks directories and leaves the lines of each pair of files to just-bash's own. */
import { Buffer } from "node:buffer";
import { isDirectory, isFile } from "../../../../dofs/src/model.ts";
import { FileError, ifPresent } from "../../../../process/src/files/file-error.ts";
import { joinPath, splitPath } from "../../../../process/src/paths.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { compare, fromLatin1 } from "../../../../process/src/text.ts";
import { compileGlob } from "./patterns.ts";
import { typeText } from "./stat.ts";
import { type Invocation, type Tool, ToolError } from "./tool.ts";

const NEWLINE = 0x0a;
const NOTHING = new Uint8Array();

function operandsOf(call: Invocation, second?: string): [string, string] {
  const [a, b = second, extra] = call.operands;
  if (a === undefined || b === undefined) throw new ToolError("missing operand");
  if (extra !== undefined) throw new ToolError(`extra operand '${extra}'`);
  return [a, b];
}

async function about<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof FileError ? new ToolError(`${name}: ${error.reason}`) : error;
  }
}

async function bytesOf(call: Invocation, name: string): Promise<Uint8Array> {
  if (name === "-") return fromLatin1(call.context.stdin as unknown as string);
  return about(name, () => call.fs.readFileBuffer(call.path(name)));
}

export const cmp: Tool = {
  usage: "[-ls] [-n BYTES] FILE [FILE]",
  letters: "lsn:",
  long: { bytes: "n", quiet: "s", silent: "s", verbose: "l" },
  failure: 2,
  async run(call) {
    const [a, b] = operandsOf(call, "-");
    const count = call.options.get("n");
    if (count !== undefined && !/^\d+$/.test(count)) throw new ToolError(`invalid --bytes value '${count}'`);
    const read = async (name: string) => (await bytesOf(call, name)).subarray(0, Number(count ?? Infinity));
    const [left, right] = [await read(a), await read(b)];
    if (Buffer.compare(left, right) === 0) return;
    call.exitCode = 1;
    if (call.has("s")) return;

    const shared = Math.min(left.length, right.length);
    const octal = (byte = 0): string => byte.toString(8).padStart(3);
    let line = 1;
    for (let at = 0; at < shared; at++) {
      if (left[at] === right[at]) line += Number(left[at] === NEWLINE);
      else if (!call.has("l")) return call.print(`${a} ${b} differ: byte ${at + 1}, line ${line}\n`);
      else call.print(`${`${at + 1}`.padStart(`${shared}`.length)} ${octal(left[at])} ${octal(right[at])}\n`);
    }
    if (left.length === right.length) return;
    const lines = left[shared - 1] === NEWLINE ? `, line ${line - 1}` : `, in line ${line}`;
    const where = shared === 0 ? "which is empty" : `after byte ${shared}${call.has("l") ? "" : lines}`;
    call.stderr += `cmp: EOF on ${left.length === shared ? a : b} ${where}\n`;
  },
};

interface Side {
  name: string;
  /** Unset for stdin, and for what `-N` takes to be empty. */
  info?: FileInfo;
}

const holdsNames = ({ info }: Side): boolean => info !== undefined && isDirectory(info);
const identityOf = ({ info }: Side): string => `${info?.dev}:${info?.ino}`;
const quoted = (word: string): string =>
  /^[\w%+,./:@=-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;

class Comparison {
  differs = false;
  private readonly excluded: ((name: string) => boolean)[];
  /** The pairs of directories that it is inside. */
  private readonly open = new Set<string>();

  constructor(private readonly call: Invocation) {
    this.excluded = call.given.filter(([option]) => option === "x").map(([, glob]) => compileGlob(glob));
  }

  async start(a: string, b: string): Promise<void> {
    let [left, right] = await this.sides(a, b);
    if (left.info && right.info && holdsNames(left) !== holdsNames(right)) {
      const name = splitPath(this.call.path(holdsNames(left) ? b : a))[1];
      [left, right] = await (holdsNames(left) ? this.sides(joinPath(a, name), b) : this.sides(a, joinPath(b, name)));
    }
    await this.pair(left, right);
  }

  private async sides(a: string, b: string): Promise<[Side, Side]> {
    const { call } = this;
    const look = (name: string, mayLack: boolean): Promise<Side> =>
      about(name, async () => {
        if (name === "-") return { name };
        const info = call.fs.info(call.path(name), true);
        return { name, info: await (mayLack ? ifPresent(info) : info) };
      });
    const left = await look(a, call.has("N"));
    return [left, await look(b, call.has("N") && (left.info !== undefined || a === "-"))];
  }

  private async pair(left: Side, right: Side): Promise<void> {
    const nested = this.open.size > 0;
    const isOdd = (info: FileInfo): boolean => nested && !isFile(info) && !isDirectory(info);
    const [a, b] = [left.info, right.info];
    if (a && b && (isDirectory(a) !== isDirectory(b) || isOdd(a) || isOdd(b))) {
      this.report(`File ${left.name} is a ${typeText(a)} while file ${right.name} is a ${typeText(b)}\n`);
    } else if (!holdsNames(left) && !holdsNames(right)) await this.files(left, right);
    else if (left.name === "-" || right.name === "-") throw new ToolError("cannot compare '-' to a directory");
    else if (nested && !this.call.has("r")) this.call.print(`Common subdirectories: ${left.name} and ${right.name}\n`);
    else await this.directories(left, right);
  }

  private async directories(left: Side, right: Side): Promise<void> {
    const { call } = this;
    const key = `${identityOf(left)} ${identityOf(right)}`;
    if (this.open.has(key)) throw new ToolError(`${left.name}: recursive directory loop`);
    const namesIn = async ({ name, info }: Side): Promise<Set<string>> =>
      new Set(info ? (await call.fs.entries(call.path(name), call.has("r"))).map((entry) => entry.name) : []);
    const [ours, theirs] = [await namesIn(left), await namesIn(right)];
    this.open.add(key);
    for (const name of [...new Set([...ours, ...theirs])].sort(compare)) {
      if (this.excluded.some((matches) => matches(name))) continue;
      if (ours.has(name) !== theirs.has(name) && !call.has("N")) {
        this.report(`Only in ${(ours.has(name) ? left : right).name}: ${name}\n`);
        continue;
      }
      const [a, b] = [joinPath(left.name, name), joinPath(right.name, name)];
      await call.attempt(a, async () => this.pair(...(await this.sides(a, b))));
    }
    this.open.delete(key);
  }

  private async files(left: Side, right: Side): Promise<void> {
    const { call } = this;
    const isAbsent = ({ name, info }: Side): boolean => !info && name !== "-";
    const read = async (side: Side): Promise<Uint8Array> => (isAbsent(side) ? NOTHING : bytesOf(call, side.name));
    const [a, b] = [await read(left), await read(right)];
    const names = `${left.name} and ${right.name}`;
    if (Buffer.compare(a, b) !== 0) {
      if (!call.has("a") && (a.includes(0) || b.includes(0))) {
        return this.report(`${call.has("q") ? "Files" : "Binary files"} ${names} differ\n`);
      }
      const lines = await this.lines(...[left, right].map((side) => (isAbsent(side) ? "/dev/null" : side.name)));
      if (lines && call.has("q")) return this.report(`Files ${names} differ\n`);
      if (lines) {
        const title = ["diff", ...call.switches.map(quoted), left.name, right.name].join(" ");
        const absent = call.has("uc") ? [left, right].find(isAbsent) : undefined;
        if (this.open.size > 0) call.print(`${title}\n`);
        return this.report(absent ? lines.replace(/(?<=^\S+ )\/dev\/null$/m, () => absent.name) : lines);
      }
    }
    if (call.has("s")) call.print(`Files ${names} are identical\n`);
  }

  private async lines(...names: string[]): Promise<string> {
    const { call } = this;
    const { origCommand } = call.context;
    if (!origCommand) throw new Error("just-bash has no diff");
    const options = [..."ciqu"].filter((letter) => call.has(letter)).map((letter) => `-${letter}`);
    const { stdout, stderr } = await origCommand([...options, "--", ...names]);
    call.stderr += stderr;
    return stdout;
  }

  private report(text: string): void {
    this.differs = true;
    this.call.print(text);
  }
}

export const diff: Tool = {
  usage: "[-aciNqrsu] [-x GLOB] FILE FILE",
  letters: "aciNqrsux:",
  long: {
    brief: "q",
    context: "c",
    exclude: "x",
    "ignore-case": "i",
    "new-file": "N",
    normal: "",
    recursive: "r",
    "report-identical-files": "s",
    text: "a",
    unified: "u",
  },
  failure: 2,
  async run(call) {
    if (call.has("c") && call.has("u")) throw new ToolError("conflicting output style options");
    const sized = call.switches.find((word) => /^--(context|unified)=/.test(word));
    if (sized) throw new ToolError(`this shell has no ${sized}, only three lines of context`);
    const comparison = new Comparison(call);
    await comparison.start(...operandsOf(call));
    if (comparison.differs && !call.stderr) call.exitCode = 1;
  },
};
