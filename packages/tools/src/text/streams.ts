/**
 * How the text tools read and print. Most of them work on bytes in any locale, so a line here is a Latin-1 string: one
 * character for each byte, which JavaScript searches, cuts and compares natively.
 */
import { S_IFIFO, S_IFMT } from "../../../dofs/src/model.ts";
import { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { OpenFile } from "../../../process/src/files/open-file.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { quoteIfNeeded } from "../../../process/src/quoting.ts";
import { encodeText, fromLatin1, toLatin1 } from "../../../process/src/text.ts";

const BATCH = 65_536;
const UNITS_PER_LINE = 20;

export const bytesOf = (word: string): string => toLatin1(encodeText(word));
export const lineEndOf = (call: Call): string => (call.args.has("z") ? "\0" : "\n");
export const inputsOf = (call: Call): string[] => (call.args.operands.length > 0 ? call.args.operands : ["-"]);
/** For the tools of util-linux, to which `-` is a name like any other. */
export const namedInputsOf = (call: Call): string[] =>
  call.args.operands.length > 0 ? call.args.operands.map((name) => (name === "-" ? "./-" : name)) : ["-"];
export const printBytes = (call: Call, latin1: string): void => call.print(fromLatin1(latin1));

/** Prints, and rests if that is due. */
export async function send(call: Call, latin1: string): Promise<void> {
  printBytes(call, latin1);
  if (call.due(latin1.length + 1)) await call.rest();
}

/** Gathers short strings, since each one that is printed alone costs a buffer. */
export class Batch {
  private text = "";
  private units = 0;

  constructor(private readonly call: Call) {}

  /** Says whether it is time to `send`. */
  add(latin1: string): boolean {
    this.text += latin1;
    this.units += latin1.length + UNITS_PER_LINE;
    return this.units >= BATCH;
  }

  async send(): Promise<void> {
    const { text, units } = this;
    [this.text, this.units] = ["", 0];
    printBytes(this.call, text);
    if (this.call.due(units)) await this.call.rest();
  }
}

export const isPipe = async (file: OpenFile): Promise<boolean> => ((await file.identity()).mode & S_IFMT) === S_IFIFO;

/** Linux opens a directory, and fails only the read. So `head` prints its heading, and `wc` a row of zeros. */
class OpenDirectory extends OpenFile {
  constructor(
    private readonly error: FileError,
    override readonly info: () => Promise<FileInfo>,
  ) {
    super();
  }

  protected override readMore(): Promise<Uint8Array> {
    return Promise.reject(this.error);
  }
}

export async function openInput(call: Call, name: string): Promise<OpenFile> {
  try {
    return await call.open(name);
  } catch (error) {
    if (!(error instanceof FileError && error.code === "EISDIR")) throw error;
    return new OpenDirectory(error, () => call.files.stat(call.path(name)));
  }
}

/** Lends the open file to `work`. A failure names the operand as it was typed. */
export async function withInput<T>(call: Call, name: string, work: (file: OpenFile) => Promise<T>): Promise<T> {
  const file = await orFail(name, () => openInput(call, name));
  try {
    return await orFail(name, () => work(file));
  } finally {
    await file.release();
  }
}

/** Like `call.attempt`, for a failure that ends the tool. */
export async function orFail<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof FileError ? new ToolError(`${quoteIfNeeded(name)}: ${error.reason}`) : error;
  }
}

/** Does the work on each input in turn, and goes on after one that cannot be read. */
export async function eachInput(
  call: Call,
  work: (file: OpenFile, name: string) => Promise<void>,
  { names = inputsOf(call), cannotOpen = quoteIfNeeded } = {},
): Promise<void> {
  for (const name of names) {
    const file = await call.attempt(cannotOpen(name), () => openInput(call, name));
    try {
      if (file) await call.attempt(quoteIfNeeded(name), () => work(file, name));
    } finally {
      await file?.release();
    }
    if (call.due(1000)) await call.rest();
  }
}

/** Runs `work` with a call whose standard output is the named file, if one is named. */
export async function withOutput(call: Call, name: string | undefined, work: (call: Call) => Promise<void>) {
  if (name === undefined) return work(call);
  const file = await orFail(name, () => call.open(name, "write"));
  const descriptors = new Map(call.process.descriptors).set(1, file);
  const inner = new Call(call.name, call.args, { ...call.process, descriptors }, call.machine, 1);
  try {
    await call.flush();
    await work(inner).finally(() => inner.flush());
    call.exitCode ||= inner.exitCode;
  } finally {
    await orFail(name, () => file.release());
  }
}

/** The lines of a file without their ends, many at a time. */
export async function* linesOf(call: Call, file: OpenFile, end: string): AsyncGenerator<string[], void> {
  for await (const bytes of call.wholeLines(file, end.charCodeAt(0))) {
    const lines = toLatin1(bytes).split(end);
    if (lines.at(-1) === "") lines.pop();
    if (call.due(lines.length * UNITS_PER_LINE)) await call.rest();
    yield lines;
  }
}

/** Prints what `convert` makes of each line. */
export async function mapLines(call: Call, file: OpenFile, end: string, convert: (line: string) => string) {
  const batch = new Batch(call);
  for await (const lines of linesOf(call, file, end)) {
    for (const line of lines) if (batch.add(convert(line))) await batch.send();
    await batch.send();
  }
}

/** Prints what `convert` makes of each piece. Pieces are short, so `convert` may make them much longer. */
export async function mapPieces(call: Call, file: OpenFile, convert: (piece: string) => string, size = 4096) {
  for await (const bytes of call.pieces(file)) {
    for (let at = 0; at < bytes.length; at += size) {
      const converted = convert(toLatin1(bytes.subarray(at, at + size)));
      printBytes(call, converted);
      if (call.due(4 * Math.min(size, bytes.length) + converted.length)) await call.rest();
    }
  }
}

/** For tools that read several files in step. `reader.take() ?? (await reader.next())` seldom has to wait. */
export class LineReader {
  private readonly batches: AsyncGenerator<string[], void>;
  private lines: string[] = [];
  private at = 0;

  /** What `output` has gathered is sent before each read, which may fail or wait. */
  constructor(
    call: Call,
    file: OpenFile,
    readonly name: string,
    private readonly output: Batch,
  ) {
    this.batches = linesOf(call, file, lineEndOf(call));
  }

  take(): string | undefined {
    return this.lines[this.at++];
  }

  /** Undefined at the end. */
  async next(): Promise<string | undefined> {
    if (this.at >= this.lines.length) {
      await this.output.send();
      this.lines = (await orFail(this.name, () => this.batches.next())).value ?? [];
      this.at = 0;
    }
    return this.take();
  }

  async close(): Promise<void> {
    await this.batches.return();
  }
}

/** Opens all the files first. Each `-` shares one reader. */
export async function withReaders(
  call: Call,
  names: string[],
  work: (readers: LineReader[], output: Batch) => Promise<void>,
): Promise<void> {
  const output = new Batch(call);
  const files: OpenFile[] = [];
  const readers: LineReader[] = [];
  try {
    for (const name of names) {
      const file = await orFail(name, () => openInput(call, name));
      files.push(file);
      const shared = name === "-" ? readers.find((reader) => reader.name === "-") : undefined;
      readers.push(shared ?? new LineReader(call, file, name, output));
    }
    await work(readers, output).finally(() => output.send());
  } finally {
    for (const reader of readers) await reader.close();
    for (const file of files) await file.release();
  }
}

/** Reads `count` bytes, or fewer at the end, and leaves the rest for the next reader. */
export async function* firstBytes(call: Call, file: OpenFile, count: number): AsyncGenerator<Uint8Array, void> {
  for (let left = count; left > 0; ) {
    const bytes = await call.read(file);
    if (bytes.length === 0) return;
    if (left < bytes.length) file.unread(bytes.subarray(left));
    yield left < bytes.length ? bytes.subarray(0, left) : bytes;
    left -= bytes.length;
  }
}

/** Resolves to how many bytes there were to skip. */
export async function skipBytes(call: Call, file: OpenFile, count: number): Promise<number> {
  if (file.seekable && count > 0) {
    const step = Math.min(count, Math.max((await file.info()).size - file.position, 0));
    file.seek(file.position + step);
    return step;
  }
  let skipped = 0;
  for await (const bytes of firstBytes(call, file, count)) skipped += bytes.length;
  return skipped;
}
