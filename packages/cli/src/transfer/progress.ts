import { formatBytes, plural, print, printJson } from "../terminal.ts";

const REDRAW_MS = 250;

/** Counts a transfer, and shows it on a terminal once it has taken a moment. */
export class Progress {
  files = 0;
  bytes = 0;
  /** What has been found to copy so far. */
  totalBytes = 0;
  readonly #start = performance.now();
  #drawn = false;

  async *count(source: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const piece of source) {
      this.bytes += piece.length;
      yield piece;
    }
  }

  async show(transfer: Promise<void>): Promise<void> {
    const timer = process.stderr.isTTY ? setInterval(() => this.#draw(), REDRAW_MS) : undefined;
    try {
      await transfer;
    } finally {
      clearInterval(timer);
      if (this.#drawn) process.stderr.write("\r\x1b[K");
    }
  }

  async summarize(json: boolean | undefined): Promise<void> {
    if (json) await printJson({ files: this.files, bytes: this.bytes });
    else if (process.stdout.isTTY) await print(`copied ${plural(this.files, "file")}, ${formatBytes(this.bytes)}`);
  }

  #draw(): void {
    const rate = formatBytes(Math.round((this.bytes * 1000) / (performance.now() - this.#start)));
    const total = this.totalBytes >= this.bytes ? ` of ${formatBytes(this.totalBytes)}` : "";
    process.stderr.write(`\r\x1b[K${plural(this.files, "file")}, ${formatBytes(this.bytes)}${total}, ${rate}/s`);
    this.#drawn = true;
  }
}
