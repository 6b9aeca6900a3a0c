/** Where sed's lines go: standard output, the files of `w`, and the new content of a file that is edited in place. */
import type { Call } from "../../../process/src/call.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import type { Charset } from "../../../process/src/line-reader.ts";
import { type FileInfo, MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { concat } from "../../../process/src/text.ts";
import { Edits } from "./edits.ts";
import { orPanic } from "./panic.ts";

const MAX_WAITING = 65_536;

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
  readonly edits: Edits;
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
    this.edits = new Edits(call);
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

  async finishEdit(name: string, old: FileInfo): Promise<void> {
    await this.flush();
    const bytes = concat(this.edited?.pieces ?? []);
    this.edited = undefined;
    await this.edits.add(name, old, bytes);
  }
}
