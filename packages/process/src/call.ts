import { Buffer } from "node:buffer";
import type { Arguments } from "./arguments.ts";
import { ToolError } from "./errors.ts";
import { tooLarge } from "./files/capture.ts";
import { FileError } from "./files/file-error.ts";
import type { Access, Files } from "./files/files.ts";
import { badDescriptor, type OpenFile } from "./files/open-file.ts";
import { absolutePath } from "./paths.ts";
import type { Machine, Process } from "./process.ts";
import { MAX_DATA_BYTES } from "./protocol.ts";
import { concat, decodeText, encodeText } from "./text.ts";

const OUTPUT_BUFFER = 65_536;
/** The most that `pieces` hands over at once, so that a loop over one piece needs no rest of its own. */
const INPUT_PIECE = 131_072;
const NEWLINE = 10;

/**
 * One run of a tool. Printing only gathers, so each loop that has no small bound of its own says
 * `if (call.due(units)) await call.rest()`. That sends the output on, lets other work run, and throws after a kill.
 */
export class Call {
  /** `fail` sets it. */
  exitCode = 0;
  private readonly output: [descriptor: number, data: string | Uint8Array][] = [];
  private outputSize = 0;

  constructor(
    readonly name: string,
    readonly args: Arguments,
    readonly process: Process,
    readonly machine: Machine,
    private readonly failure: number,
  ) {}

  get files(): Files {
    return this.machine.files;
  }

  path(operand: string): string {
    return absolutePath(this.process.cwd, operand);
  }

  descriptor(number: number): OpenFile {
    const file = this.process.descriptors.get(number);
    if (!file) throw badDescriptor();
    return file;
  }

  print(data: string | Uint8Array, descriptor = 1): void {
    const last = this.output.at(-1);
    if (last?.[0] === descriptor && typeof last[1] === "string" && typeof data === "string") last[1] += data;
    else if (data.length > 0) this.output.push([descriptor, data]);
    this.outputSize += data.length;
  }

  warn(message: string): void {
    this.print(`${this.name}: ${message}\n`, 2);
  }

  /** Reports a failure that the tool goes on after. */
  fail(message: string, exitCode = this.failure): void {
    this.warn(message);
    this.exitCode = exitCode;
  }

  /** Does the work on one operand. A `FileError` is reported as `NAME: what: reason`, and gives undefined. */
  async attempt<T>(what: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.fail(`${what}: ${error.reason}`);
      return undefined;
    }
  }

  /** Counts work in the units of `Pace`, and says whether to call `rest`. */
  due(units: number): boolean {
    return this.machine.pace.due(units) || this.outputSize >= OUTPUT_BUFFER;
  }

  async rest(): Promise<void> {
    if (this.outputSize >= OUTPUT_BUFFER) await this.flush();
    await this.machine.pace.rest(this.process.signal);
  }

  /** Sends on what was printed. A failure is no `FileError`, so that `attempt` does not blame an operand for it. */
  async flush(): Promise<void> {
    const output = this.output.splice(0);
    this.outputSize = 0;
    let run: Uint8Array[] = [];
    try {
      for (const [i, [descriptor, data]] of output.entries()) {
        run.push(typeof data === "string" ? encodeText(data) : data);
        if (output[i + 1]?.[0] === descriptor) continue;
        // A complaint that has nowhere to go is lost, as with a real tool.
        const file = descriptor === 2 ? this.process.descriptors.get(2) : this.descriptor(descriptor);
        await file?.write(concat(run), this.process.signal);
        run = [];
      }
    } catch (error) {
      throw error instanceof FileError ? new ToolError(`write error: ${error.reason}`) : error;
    }
  }

  /** The caller releases it. For reading, `-` is standard input. */
  async open(operand: string, access: Access = "read"): Promise<OpenFile> {
    if (operand === "-" && access === "read") return this.descriptor(0).retain();
    return this.files.open(this.path(operand), access, this.process);
  }

  /** The next bytes of a file, or none at its end. It rests when that is due. */
  async read(file: OpenFile): Promise<Uint8Array> {
    // The writer at the other end may be slow, or waiting for this output.
    if (!file.seekable && this.outputSize > 0) await this.flush();
    const bytes = await file.read(this.process.signal);
    file.unread(bytes.subarray(INPUT_PIECE));
    if (this.due(100 + Math.min(bytes.length, INPUT_PIECE))) await this.rest();
    return bytes.subarray(0, INPUT_PIECE);
  }

  /** The bytes of an operand or an open file, as they come. */
  async *pieces(input: string | OpenFile): AsyncGenerator<Uint8Array, void> {
    const file = typeof input === "string" ? await this.open(input) : input.retain();
    try {
      for (let bytes = await this.read(file); bytes.length > 0; bytes = await this.read(file)) yield bytes;
    } finally {
      await file.release();
    }
  }

  /** Pieces that each hold whole lines. Only the last can lack the separator at its end. */
  async *wholeLines(input: string | OpenFile, separator = NEWLINE): AsyncGenerator<Uint8Array, void> {
    let begun: Uint8Array[] = [];
    let size = 0;
    for await (const bytes of this.pieces(input)) {
      const end = Buffer.prototype.lastIndexOf.call(bytes, separator) + 1;
      if (end > 0) {
        yield concat([...begun, bytes.subarray(0, end)]);
        [begun, size] = [[], 0];
      }
      if (end < bytes.length) begun.push(bytes.subarray(end));
      size += bytes.length - end;
      if (size > MAX_DATA_BYTES) throw tooLarge("a line");
    }
    if (size > 0) yield concat(begun);
  }

  async readAll(input: string | OpenFile): Promise<Uint8Array> {
    const pieces: Uint8Array[] = [];
    let size = 0;
    for await (const bytes of this.pieces(input)) {
      size += bytes.length;
      if (size > MAX_DATA_BYTES) throw tooLarge(typeof input === "string" && input !== "-" ? input : "the input");
      pieces.push(bytes);
    }
    return concat(pieces);
  }

  async readText(input: string | OpenFile): Promise<string> {
    return decodeText(await this.readAll(input));
  }

  /** Runs another program, by default with this one's descriptors, directory and variables. See `Machine.exec`. */
  async spawn(argv: string[], changes: Partial<Process> = {}): Promise<number> {
    await this.flush();
    return this.machine.exec({ ...this.process, depth: this.process.depth + 1, replaces: false, argv, ...changes });
  }
}
