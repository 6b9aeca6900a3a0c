/** Decides which files `diff` compares with which. */
import { fileType, isDirectory, isFile, isSymlink, S_IFIFO } from "../../../../dofs/src/model.ts";
import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import { timeOf } from "../../../../process/src/files/file-info.ts";
import { NO_BYTES } from "../../../../process/src/files/open-file.ts";
import { operandPlaces } from "../../../../process/src/operand-places.ts";
import { joinPath } from "../../../../process/src/paths.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { quoteForShell } from "../../../../process/src/quoting.ts";
import { compare } from "../../../../process/src/text.ts";
import { instantOf } from "../../../../process/src/time/index.ts";
import { Glob } from "../../../../regex/src/glob.ts";
import { checkFormats } from "./merged.ts";
import { Comparer, type Content } from "./pair.ts";
import { asBytes } from "./report.ts";
import { type Settings, settingsOf } from "./settings.ts";
import { SYNTAX } from "./syntax.ts";

interface Side {
  name: string;
  /** Unset for what -N takes to be empty. */
  info?: FileInfo;
}

const holdsNames = ({ info }: Side): boolean => info !== undefined && isDirectory(info);
const below = (directory: string, name: string): string => joinPath(directory.replace(/(?<=[^/])\/+$/, ""), name);
const identityOf = ({ info }: Side): string => (info ? `${info.dev}:${info.ino}` : "");

function kindOf(info: FileInfo): string {
  if (isFile(info)) return info.size === 0 ? "regular empty file" : "regular file";
  if (fileType(info) === S_IFIFO) return "fifo";
  return isDirectory(info) ? "directory" : isSymlink(info) ? "symbolic link" : "character special file";
}

/** The command as it was typed, without its operands. */
function commandOf(call: Call): string {
  const words = call.process.argv.slice(1);
  const operands = operandPlaces(words, SYNTAX);
  const options = words.filter((_, i) => !operands.has(i));
  return ["diff", ...options.map(quoteForShell)].join(" ");
}

class Walk {
  differs = false;
  private readonly comparer: Comparer;
  private readonly command: string;
  /** The pairs of directories that it is inside. */
  private readonly parents: string[][] = [];

  constructor(
    private readonly call: Call,
    private readonly settings: Settings,
    private readonly excluded: Glob[],
  ) {
    this.comparer = new Comparer(call, settings);
    this.command = commandOf(call);
  }

  async start(a: string, b: string): Promise<void> {
    const { call } = this;
    const look = (name: string): Promise<FileInfo | FileError> =>
      this.infoOf(name).catch((error) => (error instanceof FileError ? error : Promise.reject(error)));
    const found = [await look(a), await look(b)];
    const sides = [a, b].flatMap((name, i): Side[] => {
      const info = found[i];
      if (!(info instanceof FileError)) return [{ name, info }];
      if (info.code === "ENOENT" && this.mayLack(i) && !(found[1 - i] instanceof FileError)) return [{ name }];
      call.fail(`${name}: ${info.reason}`);
      return [];
    });
    const [left, right] = sides;
    if (!left || !right) return;
    if (left.info && right.info && holdsNames(left) !== holdsNames(right)) {
      const [directory, file] = holdsNames(left) ? [left, right] : [right, left];
      if (file.name === "-") throw new ToolError("cannot compare '-' to a directory");
      directory.name = below(directory.name, file.name.slice(file.name.lastIndexOf("/") + 1));
      directory.info = await call.attempt(directory.name, () => this.infoOf(directory.name));
      if (!directory.info) return;
    }
    await this.pair(left, right);
  }

  private mayLack(side: number): boolean {
    return this.call.args.has("N") || (side === 0 && this.call.args.has("P"));
  }

  private async infoOf(name: string): Promise<FileInfo> {
    const { call } = this;
    if (name === "-") return call.descriptor(0).info();
    return call.files.stat(call.path(name), !call.args.has("no-dereference"), call.process.descriptors);
  }

  private async pair(left: Side, right: Side): Promise<void> {
    const { call } = this;
    const [a, b] = [left.info ?? right.info, right.info ?? left.info];
    if (!a || !b) return;
    const [first = left.name, second = right.name] = this.settings.labels;
    const nested = this.parents.length > 0;
    const same = identityOf(left) === identityOf(right);
    if (isDirectory(a) && isDirectory(b)) {
      if (same && !this.comparer.printsAll) return;
      if (!nested || call.args.has("r")) return this.directories(left, right);
      return call.print(`Common subdirectories: ${left.name} and ${right.name}\n`);
    }
    const isOdd = (info: FileInfo): boolean => isDirectory(info) || (nested && !isFile(info) && !isSymlink(info));
    if (isOdd(a) || isOdd(b) || isSymlink(a) !== isSymlink(b)) {
      return this.report(`File ${first} is a ${kindOf(a)} while file ${second} is a ${kindOf(b)}\n`);
    }
    if (isSymlink(a)) {
      const absent = [left, right].find(({ info }) => !info);
      if (absent) return call.fail(`${absent.name}: No such file or directory`);
      if (a.target !== b.target) return this.report(`Symbolic links ${left.name} and ${right.name} differ\n`);
    } else if (!same || this.comparer.printsAll) {
      const before = await this.contentOf(left);
      const after = same && before ? { ...before, name: right.name } : await this.contentOf(right);
      if (!before || !after) return;
      if (await this.comparer.compare(before, after, nested ? this.command : undefined)) return this.report("");
    }
    if (call.args.has("s")) call.print(`Files ${first} and ${second} are identical\n`);
  }

  private async contentOf({ name, info }: Side): Promise<Content | undefined> {
    const bytes = info ? await this.call.attempt(name, () => this.call.readAll(name)) : NO_BYTES;
    const mtime = info && isFile(info) && name !== "-" ? timeOf(info) : instantOf(info ? Date.now() : 0);
    return bytes && { name, bytes, mtime };
  }

  private async directories(left: Side, right: Side): Promise<void> {
    const { call } = this;
    const sides = [left, right];
    const identities = sides.map(identityOf);
    if (identities.every((identity, i) => !identity || this.parents.some((parent) => parent[i] === identity))) {
      return call.fail(`${(left.info ? left : right).name}: recursive directory loop`);
    }
    const listings: Set<string>[] = [];
    for (const { name, info } of sides) {
      const entries = info ? await call.files.list(call.path(name), call.args.has("r")) : [];
      listings.push(new Set(entries.map((entry) => entry.name)));
    }
    const names = [...new Set(listings.flatMap((listing) => [...listing]))].map((name) => [asBytes(name), name]);
    this.parents.push(identities);
    for (const [, name = ""] of names.sort(([a = ""], [b = ""]) => compare(a, b))) {
      if (call.due(200 + this.excluded.length * name.length)) await call.rest();
      if (this.excluded.some((glob) => glob.test(name))) continue;
      const lacking = listings.findIndex((listing) => !listing.has(name));
      if (lacking >= 0 && !this.mayLack(lacking)) {
        this.report(`Only in ${sides[1 - lacking]?.name}: ${name}\n`);
        continue;
      }
      const children: Side[] = [];
      for (const [i, side] of sides.entries()) {
        const path = below(side.name, name);
        const info = i === lacking ? undefined : await call.attempt(path, () => this.infoOf(path));
        if (info || i === lacking) children.push({ name: path, info });
      }
      if (children[0] && children[1]) await this.pair(children[0], children[1]);
    }
    this.parents.pop();
  }

  private report(text: string): void {
    this.differs = true;
    this.call.print(text);
  }
}

export async function run(call: Call): Promise<number> {
  const { args } = call;
  const settings = settingsOf(args);
  checkFormats(args);
  let patterns = args.values("x");
  for (const name of args.values("X")) {
    patterns = patterns.concat((await call.readText(name)).split("\n").map((line) => line.trimEnd()));
  }
  const walk = new Walk(
    call,
    settings,
    patterns.map((pattern) => new Glob(pattern)),
  );
  const [from, to] = [args.value("from-file"), args.value("to-file")];
  if (from !== undefined && to !== undefined) throw new ToolError("--from-file and --to-file both specified");
  if (from !== undefined || to !== undefined) {
    for (const name of args.operands) await walk.start(from ?? name, to ?? name);
  } else {
    const [a, b, extra] = args.operands;
    if (a === undefined || b === undefined)
      throw new ToolError(`missing operand after '${a ?? call.process.argv.at(-1)}'`);
    if (extra !== undefined) throw new ToolError(`extra operand '${extra}'`);
    await walk.start(a, b);
  }
  return call.exitCode || Number(walk.differs);
}
