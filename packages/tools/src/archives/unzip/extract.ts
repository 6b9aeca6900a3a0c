/** Unpacks or tests members, with Info-ZIP's messages and exit codes. */
import { decodeName } from "../../../../dofs/src/bytes.ts";
import { isDirectory, isSymlink } from "../../../../dofs/src/model.ts";
import { FormatError } from "../../../../formats/src/errors.ts";
import { hasBackslashes, modeOf, type ZipEntry } from "../../../../formats/src/zip/entry.ts";
import { Method } from "../../../../formats/src/zip/format.ts";
import type { ZipArchive } from "../../../../formats/src/zip/read.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import type { Write } from "../../../../process/src/protocol.ts";
import { concat, decodeText, encodeText } from "../../../../process/src/text.ts";
import { zoneOf } from "../../../../process/src/time/index.ts";
import { kept } from "../streams.ts";
import { type Complain, placeOf, Unpacker } from "../unpacker.ts";
import { visible } from "./list.ts";

export const Exit = { warning: 1, error: 2, noArchive: 9, noMatch: 11, cannotWrite: 50 } as const;

const LONGEST_NAME = 4095;

const padded = (name: string): string => visible(name) + " ".repeat(Math.max(0, 22 - encodeText(visible(name)).length));

export class Extraction {
  private readonly unpacker: Unpacker;
  /** Made last: symlinks, so that no member is written through one, and then the directories' modes and times. */
  private readonly links = new Map<string, [shown: string, target: string]>();
  private readonly directories: [Write, Complain][] = [];
  private overwrite: "ask" | "always" | "never";
  private warnedOfBackslashes = false;

  /** `prefix` is the directory of -d with its slash, as it is printed. */
  constructor(
    private readonly call: Call,
    private readonly archive: ZipArchive,
    private readonly archiveName: string,
    private readonly quiet: number,
    private readonly prefix: string,
  ) {
    this.unpacker = new Unpacker(call);
    this.overwrite = call.args.has("n") ? "never" : call.args.has("o") ? "always" : "ask";
  }

  async test(entry: ZipEntry): Promise<void> {
    const name = decodeName(entry.path);
    this.tell(`    testing: ${padded(name)}  `);
    if (await this.checked(name, 1, () => this.read(entry, () => {}))) this.tell(" OK\n");
  }

  async print(entry: ZipEntry): Promise<void> {
    const name = decodeName(entry.path);
    this.tell(`${entry.method === Method.stored ? " extracting" : "  inflating"}: ${padded(name)}  \n`);
    if (await this.checked(name, 2, () => this.read(entry, (piece) => this.call.print(piece)))) this.tell("\n");
  }

  async extract(entry: ZipEntry): Promise<void> {
    const { call, unpacker } = this;
    const [name, isFolder] = this.safeName(entry);
    if (isFolder && (call.args.has("j") || name === "")) return;
    if (name === "")
      return this.complain(`mapname:  conversion of ${visible(decodeName(entry.path))} failed\n`, Exit.error);
    const shown = this.prefix + name;
    const path = placeOf(call.process.cwd, shown);
    const complain: Complain = ({ reason }) =>
      this.complain(`error:  cannot create ${visible(shown)}\n        ${reason}\n`, Exit.cannotWrite);
    const blocked = await unpacker.makeParents(path, complain);
    const present = await unpacker.look(path);
    if (blocked !== undefined || (isFolder && present && !isDirectory(present) && !isSymlink(present))) {
      const obstacle = shown.slice(0, shown.length - path.length + (blocked ?? path).length);
      const why = `${visible(obstacle)} exists but is not directory\n                 unable to process ${visible(decodeName(entry.path))}.`;
      return this.complain(`checkdir error:  ${why}\n`, Exit.error);
    }
    const mode = modeOf(entry, isFolder, call.process.umask);
    const dates = call.args.given.filter(([key]) => key === "D").length < (isFolder ? 1 : 2);
    const attributes = { mode: mode & 0o777, mtimeMs: dates ? this.timeOf(entry) * 1000 : undefined };
    if (isFolder) {
      if (present) return;
      this.tell(`   creating: ${visible(shown)}/\n`);
      this.directories.push([{ type: "attributes", path, ...attributes }, complain]);
      return unpacker.add({ type: "directory", path }, complain);
    }
    if (present && isSymlink(present) && this.overwrite !== "always")
      this.tell(`${visible(shown)} exists and is a symbolic link.\n`);
    if (present && !(await this.mayReplace(shown))) return;
    if (present && isDirectory(present)) {
      return this.complain(`error:  cannot delete old ${visible(shown)}\n        Is a directory\n`, Exit.cannotWrite);
    }
    const links = isSymlink({ mode }) && entry.size > 0 && entry.size <= LONGEST_NAME;
    const verb = entry.method !== Method.stored ? "  inflating" : links ? "    linking" : " extracting";
    this.tell(`${verb}: ${padded(shown)}  `);
    this.links.delete(path);
    const pieces: Uint8Array[] = [];
    async function* noted(content: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
      for await (const piece of content) {
        if (links && pieces.length === 0) pieces.push(piece);
        yield piece;
      }
    }
    const content = noted(kept(call, this.archive.content(entry)));
    if (!(await this.checked(shown, 2, () => unpacker.addFile(path, content, attributes, complain)))) return;
    const target = decodeText(concat(pieces));
    if (links) this.links.set(path, [shown, target]);
    this.tell(links ? `-> ${visible(target)} \n` : "\n");
  }

  async finish(): Promise<void> {
    const { unpacker } = this;
    if (this.links.size > 0) this.tell("finishing deferred symbolic links:\n");
    for (const [path, [shown, target]] of this.links) {
      this.tell(`  ${padded(shown)} -> ${visible(target)}\n`);
      await unpacker.add({ type: "symlink", path, target }, ({ reason }) =>
        this.complain(`symlink error: ${reason}\n`, 0),
      );
    }
    for (const [write, complain] of this.directories) await unpacker.add(write, complain);
    await unpacker.flush();
  }

  private tell(text: string): void {
    if (this.quiet === 0) this.call.print(text);
  }

  private complain(text: string, exitCode: number, descriptor = 2): void {
    this.call.print(text, descriptor);
    this.call.exitCode = Math.max(this.call.exitCode, exitCode);
  }

  private async read(entry: ZipEntry, use: (piece: Uint8Array) => void): Promise<void> {
    for await (const piece of kept(this.call, this.archive.content(entry))) use(piece);
  }

  /** Says whether the member's data was sound. */
  private async checked(name: string, descriptor: number, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      const badSum = error.why?.startsWith("bad CRC");
      const text = badSum
        ? `${this.quiet > 0 ? `${padded(name)} ` : ""} ${error.why}\n`
        : `${this.quiet > 0 ? "" : "\n"}  error:  invalid compressed data to inflate${this.quiet > 0 ? ` ${visible(name)}` : ""}\n`;
      this.complain(text, Exit.error, descriptor);
      return false;
    }
  }

  /** Relative, and without `..` or control characters. Also says whether it names a directory. */
  private safeName(entry: ZipEntry): [string, boolean] {
    let name = decodeName(entry.path);
    if (name.length > LONGEST_NAME) throw new FileError("ENAMETOOLONG", name);
    if (hasBackslashes(entry)) {
      name = name.replaceAll("\\", "/");
      const warning = `warning:  ${this.archiveName} appears to use backslashes as path separators\n`;
      if (!this.warnedOfBackslashes) this.complain(warning, Exit.warning);
      this.warnedOfBackslashes = true;
    }
    if (name.startsWith("/"))
      this.complain(`warning:  stripped absolute path spec from ${visible(name)}\n`, Exit.warning);
    const parts = name.replace(/[^ -~\x80-\uffff]/g, "").split("/");
    // A VMS version number goes.
    const last = (parts.pop() ?? "").replace(/;\d*$/, "").replace(/^\.\.?$/, (dots) => "_".repeat(dots.length));
    if (this.call.args.has("j")) return [last, name.endsWith("/")];
    if (parts.includes("..") && this.quiet === 0) {
      this.complain(
        `warning:  skipped "../" path component(s) in ${visible(name.replace(/^\/+/, ""))}\n`,
        Exit.warning,
        1,
      );
    }
    return [[...parts.filter((part) => !/^\.{0,2}$/.test(part)), last].filter(Boolean).join("/"), name.endsWith("/")];
  }

  private timeOf({ mtime, localTime }: ZipEntry): number {
    return mtime ?? localTime - zoneOf(this.call.process.env.get("TZ")).offset(localTime);
  }

  private async mayReplace(shown: string): Promise<boolean> {
    const { call } = this;
    while (this.overwrite === "ask") {
      call.print(`replace ${visible(shown)}? [y]es, [n]o, [A]ll, [N]one, [r]ename: `, 2);
      const answer = await this.readAnswer();
      if (answer === "") this.complain(' NULL\n(EOF or read error, treating as "[N]one" ...)\n', Exit.warning);
      if (/^[rR]/.test(answer)) throw new Refusal("this shell does not rename a member");
      if (/^[yYn]/.test(answer)) return !answer.startsWith("n");
      if (/^(A|N|$)/.test(answer)) this.overwrite = answer.startsWith("A") ? "always" : "never";
      else call.print(`error:  invalid response [${answer.trimEnd() || "{ENTER}"}]\n`, 2);
    }
    return this.overwrite === "always";
  }

  /** Info-ZIP's reads a line, or nine bytes of it. */
  private async readAnswer(): Promise<string> {
    const input = this.call.descriptor(0);
    const bytes = await this.call.read(input);
    const length = Math.min(bytes.indexOf(10) + 1 || bytes.length, 9);
    input.unread(bytes.subarray(length));
    return decodeText(bytes.subarray(0, length));
  }
}
