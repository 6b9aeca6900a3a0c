/** The lines of sed's input files, one after another. */
import { isFile } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import { type Charset, LineReader } from "../../../process/src/line-reader.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import type { Outputs } from "./outputs.ts";
import { orPanic, PANIC } from "./panic.ts";

const BAD_INPUT = 2;

/** One file's lines. */
export class Lines {
  /** Whether the line last taken had its separator. */
  ended = true;
  private readonly reader: LineReader;
  private text = "";
  private at = 0;

  constructor(
    call: Call,
    readonly name: string,
    private readonly file: OpenFile,
    charset: Charset,
    private readonly separator: string,
  ) {
    this.reader = new LineReader(call, file, charset, separator);
  }

  /** Whether `take` can be called now. */
  get ready(): boolean {
    return this.at < this.text.length;
  }

  /** False at the end. */
  async fill(): Promise<boolean> {
    if (!this.ready) [this.text, this.at] = [await orPanic(`read error on ${this.name}`, this.reader.next()), 0];
    return this.ready;
  }

  take(): string {
    const { text, at } = this;
    const end = text.indexOf(this.separator, at);
    this.ended = end >= 0;
    this.at = end < 0 ? text.length : end + 1;
    return text.slice(at, end < 0 ? text.length : end);
  }

  /** All the lines that are ready, with their separators. */
  takeAll(): string {
    const text = this.text.slice(this.at);
    this.at = this.text.length;
    return text;
  }

  /** With `exactly`, even a pipe's next reader gets the lines that were not taken. */
  async close(exactly = false): Promise<void> {
    if (this.file.seekable || exactly) this.reader.giveBack(this.text.slice(this.at));
    await this.file.release();
  }
}

/** A file that cannot be opened is a value. A directory can be, for GNU sed, which then fails to read it. */
export async function openToRead(outputs: Outputs, name: string, toEdit = false): Promise<OpenFile | FileError> {
  await outputs.flush();
  const file = await outputs.edits.open(name);
  if (!(file instanceof FileError && file.code === "EISDIR")) return file;
  throw toEdit ? notRegular(name) : new ToolError(`read error on ${name}: ${file.reason}`, PANIC);
}

const notRegular = (name: string): ToolError => new ToolError(`couldn't edit ${name}: not a regular file`, PANIC);

/** In a script and for -i, `-` is a file like any other. */
export const asFile = (name: string): string => (name === "-" ? "./-" : name);

export class Input {
  /** The file that is being read. */
  lines: Lines | undefined;
  name = "-";
  /** Hears that a file starts which is counted apart from those before it. */
  onSeparateFile: () => Promise<void> = async () => {};
  private readonly names: string[];
  private readonly inPlace: boolean;
  private readonly separate: boolean;
  /** The file that is being edited. */
  private editing: FileInfo | undefined;
  private isOver = false;

  constructor(
    private readonly call: Call,
    names: string[],
    private readonly outputs: Outputs,
  ) {
    this.names = names.toReversed();
    this.inPlace = call.args.has("i");
    this.separate = call.args.has("i", "s");
  }

  /** Whether the line last taken is the one that `$` means. Undefined until `lookAhead` has found out. */
  get isLast(): boolean | undefined {
    return this.lines?.ready ? false : this.isOver || undefined;
  }

  async lookAhead(): Promise<void> {
    this.isOver = !(await (this.separate ? this.lines?.fill() : this.advance()));
  }

  /** Goes on until a line is ready, through other files if need be. False at the end of all. */
  async advance(): Promise<boolean> {
    this.isOver = false;
    while (!(await this.lines?.fill())) {
      await this.finishFile();
      const name = this.names.pop();
      if (name === undefined) return false;
      await this.open(name);
    }
    return true;
  }

  /** Puts an edited file in its place. */
  async finishFile(): Promise<void> {
    const { editing } = this;
    await this.close();
    if (editing) await this.outputs.finishEdit(this.name, editing);
  }

  /** Leaves a file that was being edited as it was. */
  async close(): Promise<void> {
    const { lines } = this;
    [this.lines, this.editing] = [undefined, undefined];
    await lines?.close(this.call.args.has("u"));
  }

  private async open(operand: string): Promise<void> {
    const { call, outputs, inPlace } = this;
    const isStandard = operand === "-" && !inPlace;
    this.name = call.args.has("follow-symlinks") && !isStandard ? await this.follow(operand) : operand;
    const file = await openToRead(outputs, isStandard ? operand : asFile(this.name), inPlace);
    if (file instanceof FileError) return call.fail(`can't read ${operand}: ${file.reason}`, BAD_INPUT);
    this.lines = new Lines(call, this.name, file, outputs.charset, outputs.separator);
    if (inPlace) {
      const info = await file.identity();
      if (!isFile(info)) throw notRegular(this.name);
      this.editing = info;
      outputs.beginEdit();
    }
    if (this.separate) await this.onSeparateFile();
  }

  private async follow(operand: string): Promise<string> {
    const { call } = this;
    const what = `couldn't readlink ${operand}`;
    // This fails on a loop of links, so the walk below ends.
    await orPanic(what, call.files.stat(call.path(operand)));
    for (let name = operand; ; ) {
      const { target } = await orPanic(what, call.files.stat(call.path(name), false));
      if (target === undefined) return name;
      name = target.startsWith("/") ? target : name.slice(0, name.lastIndexOf("/") + 1) + target;
    }
  }
}
