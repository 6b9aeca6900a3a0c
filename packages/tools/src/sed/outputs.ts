/** Where sed's lines go: standard output, the files of `w`, and the new content of a file that is edited in place. */
import { isDirectory, PERMISSION_BITS } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import type { Charset } from "../../../process/src/line-reader.ts";
import { splitPath } from "../../../process/src/paths.ts";
import { MAX_DATA_BYTES, type Write } from "../../../process/src/protocol.ts";
import { concat } from "../../../process/src/text.ts";

/** GNU sed's exit code when a file fails it. */
export const PANIC = 4;
const MAX_WAITING = 65_536;

export async function orPanic<T>(what: string, work: Promise<T>): Promise<T> {
  const result = await orFailure(work);
  if (result instanceof FileError) throw new ToolError(`${what}: ${result.reason}`, PANIC);
  return result;
}

export class Output {
  /** A last line that had no separator gets one as soon as anything follows it. */
  private owesSeparator = false;

  constructor(
    private readonly separator: string,
    private readonly send: (text: string) => void,
  ) {}

  line(text: string, ended = true): void {
    this.write(ended ? text + this.separator : text);
    this.owesSeparator = !ended;
  }

  write(text: string): void {
    this.send(this.owesSeparator ? this.separator + text : text);
    this.owesSeparator = false;
  }
}

export class Outputs {
  /** Where the pattern space and the texts go now. */
  main: Output;
  private readonly named = new Map<string, Output>();
  private readonly files = new Map<string, { file: OpenFile; text: string }>();
  private edited: { pieces: Uint8Array[]; size: number; text: string } | undefined;
  /** How much text waits for `flush`. */
  private waiting = 0;

  constructor(
    private readonly call: Call,
    readonly charset: Charset,
    readonly separator: string,
  ) {
    this.main = this.printer(1);
  }

  /** As `call.due` and `call.rest`, for a tool that also gathers text here. */
  due(units: number): boolean {
    return this.call.due(units) || this.waiting > MAX_WAITING;
  }

  async rest(): Promise<void> {
    await this.flush();
    await this.call.rest();
  }

  private printer(descriptor: number): Output {
    const { call, charset } = this;
    return new Output(this.separator, (text) => call.print(charset.bytes ? charset.encode(text) : text, descriptor));
  }

  /** Empties the files of `w`. */
  async open(names: Iterable<string>): Promise<void> {
    for (const name of names) {
      if (name === "/dev/stdout" || name === "/dev/stderr") {
        this.named.set(name, this.printer(name === "/dev/stdout" ? 1 : 2));
        continue;
      }
      const held = { file: await orPanic(`couldn't open file ${name}`, this.call.open(name, "write")), text: "" };
      this.files.set(name, held);
      this.named.set(name, this.gatherer(held));
    }
  }

  private gatherer(held: { text: string }): Output {
    return new Output(this.separator, (text) => {
      held.text += text;
      this.waiting += text.length;
    });
  }

  of(name: string): Output | undefined {
    return this.named.get(name);
  }

  async flush(): Promise<void> {
    const { edited, charset, call } = this;
    this.waiting = 0;
    for (const [name, held] of this.files) {
      const bytes = charset.encode(held.text);
      held.text = "";
      if (bytes.length > 0) await orPanic(`couldn't write to ${name}`, held.file.write(bytes, call.process.signal));
    }
    if (!edited?.text) return;
    const bytes = charset.encode(edited.text);
    edited.text = "";
    edited.pieces.push(bytes);
    edited.size += bytes.length;
    if (edited.size > MAX_DATA_BYTES) throw tooLarge("the edited file");
  }

  async close(): Promise<void> {
    this.edited = undefined;
    try {
      await this.flush();
    } finally {
      for (const [name, { file }] of this.files) await orPanic(`couldn't close ${name}`, file.release());
    }
  }

  beginEdit(): void {
    this.edited = { pieces: [], size: 0, text: "" };
    this.main = this.gatherer(this.edited);
  }

  /** Puts a new file under the name in one step. So, as with GNU's, a symlink is replaced and a hard link is parted. */
  async finishEdit(name: string, mode: number, suffix: string | undefined): Promise<void> {
    const { call } = this;
    await this.flush();
    const bytes = concat(this.edited?.pieces ?? []);
    this.edited = undefined;
    const path = call.path(name);
    const backup = suffix?.includes("*") ? suffix.split("*").join(name) : name + (suffix ?? "");
    const writes: Write[] = [{ type: "file", path, bytes, mode: mode & PERMISSION_BITS }];
    if (call.path(backup) !== path) writes.unshift(await orPanic(`cannot rename ${name}`, this.backUp(path, backup)));
    const results = await orPanic(`couldn't write ${name}`, call.files.writeMany(writes));
    const failure = results.find((result) => result instanceof FileError);
    if (failure instanceof FileError) throw new ToolError(`couldn't write ${name}: ${failure.reason}`, PANIC);
  }

  /** Checks first all that could fail, since the edit that follows the backup would happen regardless. */
  private async backUp(from: string, name: string): Promise<Write> {
    const { files } = this.call;
    const path = this.call.path(name);
    const { target, dev } = await files.stat(from, false);
    const parent = await files.stat(`${splitPath(path)[0]}/`);
    const present = await orFailure(files.stat(path, false));
    if (present instanceof FileError ? present.code !== "ENOENT" : isDirectory(present)) {
      throw present instanceof FileError ? present : new FileError("EISDIR", path);
    }
    if (parent.dev !== dev) throw new FileError("EXDEV", path);
    return target === undefined ? { type: "link", path, from } : { type: "symlink", path, target };
  }
}
