/** What `a`, `r` and `R` queue, to be written before the next line is read. */
import type { Call } from "../../../process/src/call.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { asFile, Lines, openToRead } from "./input.ts";
import type { Outputs } from "./outputs.ts";

type Appendix = { text: string } | { file: string };

const SIZE_OF_AN_ENTRY = 16;

export class Appendices {
  private queue: Appendix[] = [];
  private size = 0;
  /** The files of `R`. Undefined for one that could not be opened. */
  private readonly sources = new Map<string, Lines | undefined>();

  constructor(
    private readonly call: Call,
    private readonly outputs: Outputs,
  ) {}

  get isEmpty(): boolean {
    return this.queue.length === 0;
  }

  add(appendix: Appendix): void {
    this.queue.push(appendix);
    this.size += SIZE_OF_AN_ENTRY + ("text" in appendix ? appendix.text.length : 0);
    if (this.size > MAX_DATA_BYTES) throw tooLarge("the text to append");
  }

  async addLineOf(name: string): Promise<void> {
    if (!this.sources.has(name)) this.sources.set(name, await this.open(name));
    const lines = this.sources.get(name);
    if (lines && (await lines.fill())) this.add({ text: lines.take() + (lines.ended ? this.outputs.separator : "") });
  }

  async write(): Promise<void> {
    const { queue, outputs } = this;
    [this.queue, this.size] = [[], 0];
    for (const appendix of queue) {
      if ("text" in appendix) outputs.main.write(appendix.text);
      else await this.copy(appendix.file);
      if (outputs.due(SIZE_OF_AN_ENTRY)) await outputs.rest();
    }
  }

  /** Writes a whole file now. */
  async copy(name: string): Promise<void> {
    const { outputs } = this;
    outputs.main.write("");
    const lines = await this.open(name);
    try {
      while (lines && (await lines.fill())) {
        outputs.main.write(lines.takeAll());
        await outputs.rest();
      }
    } finally {
      await lines?.close();
    }
  }

  /** After this, `R` starts again from the top of its file. */
  async closeSources(): Promise<void> {
    for (const lines of this.sources.values()) await lines?.close(true);
    this.sources.clear();
  }

  /** A file that cannot be opened counts as empty. */
  private async open(name: string): Promise<Lines | undefined> {
    const { call, outputs } = this;
    const file = await openToRead(outputs, asFile(name));
    return file instanceof FileError ? undefined : new Lines(call, name, file, outputs.charset, outputs.separator);
  }
}
