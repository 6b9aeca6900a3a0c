import { decodeName, encodeName } from "../../../../dofs/src/bytes.ts";
import { isDirectory, isFile, isSymlink, PERMISSION_BITS } from "../../../../dofs/src/model.ts";
import { ByteReader } from "../../../../formats/src/byte-reader.ts";
import { type GzipHeader, parseGzipHeader, TRAILER_BYTES } from "../../../../formats/src/gzip.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { FileError, ifPresent } from "../../../../process/src/files/file-error.ts";
import { timeOf } from "../../../../process/src/files/file-info.ts";
import { joinPath } from "../../../../process/src/paths.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { compressed, expectGzip, GzipFailure, hasGarbage, members } from "../streams.ts";

const SUFFIXES = [".gz", ".z", ".taz", ".tgz", "-gz", "-z", "_z"];
const SPECIAL_BITS = [
  [0o4000, "is set-user-ID on execution - ignored"],
  [0o2000, "is set-group-ID on execution - ignored"],
] as const;
const STICKY = 0o1000;
const BARE_HEADER_BYTES = 10;
const LONGEST_HEADER = 4096;

/** How much of one input was packed and unpacked. `overhead` is the header and trailer. */
interface Sizes {
  packed: number;
  plain: number;
  overhead: number;
}

const ratioOf = ({ packed, plain, overhead }: Sizes): string =>
  `${(plain === 0 ? 0 : (100 * (plain - packed + overhead)) / plain).toFixed(1).padStart(5)}%`;

class Gzip {
  private readonly has: (...keys: string[]) => boolean;
  private readonly suffix: string;
  private readonly unpacks: boolean;
  private readonly inPlace: boolean;
  private readonly loudness: string | undefined;
  private readonly total: Sizes = { packed: 0, plain: 0, overhead: 0 };

  constructor(private readonly call: Call) {
    this.has = (...keys) => call.args.has(...keys);
    this.suffix = call.args.value("S") ?? ".gz";
    this.unpacks = this.has("d", "t", "l");
    this.inPlace = !this.has("c", "t", "l");
    this.loudness = call.args.last("q", "v");
    if (this.suffix.length === 0 || this.suffix.length > 30) throw new ToolError(`invalid suffix '${this.suffix}'`);
    if (this.has("l") && this.loudness === "v") throw new Refusal("this shell does not have -l together with -v");
    if (call.process.env.get("GZIP")) throw new Refusal("this shell does not read options from $GZIP");
  }

  async run(): Promise<void> {
    const { operands } = this.call.args;
    for (const name of operands.length > 0 ? operands : ["-"]) if (!(await this.operand(name))) return;
    if (this.has("l") && this.loudness !== "q" && operands.length > 1 && this.total.plain > 0) {
      this.printRow(this.total, "(totals)");
    }
  }

  /** `gunzip` and `zcat` are scripts that run gzip, so all three speak as gzip. */
  private complain(message: string, lead = ""): void {
    this.call.print(`${lead}gzip: ${message}\n`, 2);
    this.call.exitCode = 1;
  }

  private caution(message: string, lead = ""): void {
    if (this.loudness !== "q") this.call.print(`${lead}gzip: ${message}\n`, 2);
    this.call.exitCode ||= 2;
  }

  /** False after a failure that ends the whole run. */
  private async operand(given: string): Promise<boolean> {
    const { call } = this;
    let name = given;
    try {
      if (given === "-") await this.convert("-", await call.descriptor(0).info());
      else {
        const look = (each: string) =>
          call.files.stat(call.path(each), !this.inPlace || this.has("f"), call.process.descriptors);
        if (this.unpacks && !this.suffixOf(given) && !(await ifPresent(look(given)))) {
          name = given + this.suffix;
          for (const suffix of [".Z", "-z", ".z", ".gz", this.suffix]) {
            if (await ifPresent(look(given + suffix))) name = given + suffix;
          }
        }
        const info = await look(name);
        if (isSymlink(info)) throw new FileError("ELOOP", name);
        if (isDirectory(info) && this.has("r")) {
          for (const entry of await call.files.list(call.path(name))) {
            if (!(await this.operand(joinPath(name, entry.name)))) return false;
          }
        } else if (this.accepts(name, info)) await this.convert(name, info);
      }
    } catch (error) {
      if (error instanceof FileError) this.complain(`${name}: ${error.reason}`);
      else if (error instanceof GzipFailure) this.complain(`${name === "-" ? "stdin" : name}: ${error.message}`, "\n");
      else throw error;
      return error instanceof FileError ? error.code !== "ENOSPC" : !/end of file|violated/.test(error.message);
    }
    if (call.due(1000)) await call.rest();
    return true;
  }

  private accepts(name: string, info: FileInfo): boolean {
    let why = isDirectory(info) ? "is a directory -- ignored" : undefined;
    if (this.inPlace) {
      why ??= isFile(info)
        ? SPECIAL_BITS.find(([bit]) => info.mode & bit)?.[1]
        : "is not a directory or a regular file - ignored";
      const others = info.nlink - 1;
      if (!this.has("f") && info.mode & STICKY) why ??= "has the sticky bit set - file ignored";
      if (!this.has("f") && others > 0) why ??= `has ${others} other link${others > 1 ? "s" : ""} -- file ignored`;
    }
    if (why) this.caution(`${name} ${why}`);
    return !why;
  }

  private suffixOf(name: string): string | undefined {
    const known = [this.suffix, ...SUFFIXES].find((suffix) => {
      const before = name.at(-suffix.length - 1);
      return name.toLowerCase().endsWith(suffix.toLowerCase()) && before !== undefined && before !== "/";
    });
    return known && name.slice(-known.length);
  }

  /** The name of the result. Undefined if the file is to be left alone. */
  private outputFor(name: string): string | undefined {
    if (name === "-" || (this.has("c") && !this.has("t", "l"))) return "stdout";
    const suffix = this.suffixOf(name);
    const mentions = this.loudness === "v" || (!this.has("r") && this.loudness !== "q");
    if (this.unpacks && suffix) return name.slice(0, -suffix.length) + (/^\.t[ag]z$/i.test(suffix) ? ".tar" : "");
    if (this.unpacks && !this.inPlace && !this.has("r")) return name;
    if (!this.unpacks && (!suffix || this.has("f"))) return name + this.suffix;
    if (mentions && this.unpacks) this.caution(`${name}: unknown suffix -- ignored`);
    else if (mentions) this.call.print(`gzip: ${name} already has ${suffix} suffix -- unchanged\n`, 2);
    return undefined;
  }

  private async convert(name: string, info: FileInfo): Promise<void> {
    const { call } = this;
    let output = this.outputFor(name);
    if (output === undefined) return;
    const source = call.pieces(name);
    try {
      const reader = new ByteReader(source);
      const sizes: Sizes = { packed: 0, plain: 0, overhead: 0 };
      const passes = this.has("f") && !this.has("l") && (!this.inPlace || name === "-");
      let header: GzipHeader | undefined;
      if (this.unpacks) {
        if (!passes) await expectGzip(reader);
        // On a pipe, looking further ahead would hold back the first output.
        header = parseGzipHeader(await reader.peek(this.has("l", "N", "v") ? LONGEST_HEADER : 0));
        sizes.overhead = (header?.size ?? 0) + TRAILER_BYTES;
      }
      const restored = call.args.last("n", "N") === "N" ? header : undefined;
      const stored = decodeName(restored?.name ?? "").replace(/.*\//s, "");
      if (stored && (name !== "-" || this.has("l"))) output = output.slice(0, output.lastIndexOf("/") + 1) + stored;
      const content = this.unpacks ? this.unpack(name, reader, sizes, passes) : this.pack(name, info, reader, sizes);
      const replaces = this.inPlace && name !== "-";
      if (replaces && !(await this.makeRoom(name, output))) return;
      const verbose = this.loudness === "v";
      if (verbose && name !== "-") call.print(`${name}:\t`, 2);
      if (replaces) await this.replace(name, output, content, info, restored?.mtime);
      else for await (const piece of content) if (!this.has("t", "l")) call.print(piece);
      if (this.has("l")) return this.list(sizes, output);
      if (!verbose) return;
      if (this.has("t")) call.print(" OK\n", 2);
      else if (name !== "-")
        call.print(`${ratioOf(sizes)} -- ${this.has("k") ? "created" : "replaced with"} ${output}\n`, 2);
      else if (!this.unpacks) call.print(`${ratioOf(sizes)}\n`, 2);
    } finally {
      await source.return();
    }
  }

  private async *pack(name: string, info: FileInfo, reader: ByteReader, sizes: Sizes): AsyncGenerator<Uint8Array> {
    const { args } = this.call;
    const named = args.last("n", "N") !== "n";
    const base = named && name !== "-" ? encodeName(name.slice(name.lastIndexOf("/") + 1)) : undefined;
    let mtime = named && isFile(info) ? timeOf(info).seconds : 0;
    if (named && isFile(info) && (mtime <= 0 || mtime >= 2 ** 32)) {
      this.caution(`${name === "-" ? "stdin" : name}: warning: file timestamp out of range for gzip format`);
      mtime = 0;
    }
    const level = Number(args.last(..."123456789") ?? 6);
    for await (const piece of compressed(this.call, reader.rest(), { level, origin: { name: base, mtime } })) {
      sizes.packed += piece.length;
      yield piece;
    }
    sizes.plain = reader.position;
    sizes.overhead = BARE_HEADER_BYTES + (base === undefined ? 0 : base.length + 1) + TRAILER_BYTES;
  }

  /** With `passes`, what is not gzip data is copied, as `zcat -f` does. */
  private async *unpack(name: string, reader: ByteReader, sizes: Sizes, passes: boolean): AsyncGenerator<Uint8Array> {
    for await (const piece of members(this.call, reader)) {
      sizes.plain += piece.length;
      yield piece;
    }
    if (passes) yield* reader.rest();
    else if (await hasGarbage(reader)) {
      this.caution(`${name === "-" ? "stdin" : name}: decompression OK, trailing garbage ignored`, "\n");
    }
    sizes.packed = reader.position;
  }

  private async makeRoom(name: string, output: string): Promise<boolean> {
    const { call } = this;
    if (!(await ifPresent(call.files.stat(call.path(output), false)))) return true;
    if (output === name) throw new Refusal(`${name} holds a file of its own name, which this shell does not restore`);
    if (this.has("f")) await call.files.remove(call.path(output), "file");
    else {
      call.print(`gzip: ${output} already exists;\tnot overwritten\n`, 2);
      call.exitCode ||= 2;
    }
    return this.has("f");
  }

  /** The source goes only once all of the result is stored. A result that is not whole goes itself. */
  private async replace(
    name: string,
    output: string,
    content: AsyncIterable<Uint8Array>,
    info: FileInfo,
    storedTime: number | undefined,
  ): Promise<void> {
    const { call } = this;
    const file = await call.open(output, "create");
    try {
      try {
        for await (const piece of content) await file.write(piece, call.process.signal);
      } finally {
        await file.release();
      }
      const mtime = storedTime ? { seconds: storedTime, nanoseconds: 0 } : timeOf(info);
      const attributes = { mode: info.mode & PERMISSION_BITS, mtime, atime: timeOf(info, "atime") };
      await call.files.setAttributes(call.path(output), attributes);
    } catch (error) {
      await call.files.remove(call.path(output), "file");
      throw error;
    }
    if (!this.has("k")) await call.files.remove(call.path(name), "file");
  }

  private list(sizes: Sizes, name: string): void {
    const { total } = this;
    if (total.packed === 0 && this.loudness !== "q") {
      this.call.print(`${"compressed".padStart(19)} ${"uncompressed".padStart(19)}  ratio uncompressed_name\n`);
    }
    this.printRow(sizes, name);
    // GNU's total takes off only the last file's header.
    Object.assign(total, { ...sizes, packed: total.packed + sizes.packed, plain: total.plain + sizes.plain });
  }

  private printRow(sizes: Sizes, name: string): void {
    const numbers = [sizes.packed, sizes.plain].map((size) => String(size).padStart(19));
    this.call.print(`${numbers.join(" ")} ${ratioOf(sizes)} ${name}\n`);
  }
}

export const run = (call: Call): Promise<void> => new Gzip(call).run();
