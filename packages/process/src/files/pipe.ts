import { Killed } from "../errors.ts";
import { SIGPIPE, unlessKilled } from "../signals.ts";
import { concat } from "../text.ts";
import { NO_BYTES, OpenFile } from "./open-file.ts";

/** As on Linux. A writer waits while the pipe holds more. */
const CAPACITY = 65_536;
/** A writer that goes on for longer than this after its reader has left is slow, however little it writes. */
const HEAD_START_MS = 100;

class Channel {
  pieces: Uint8Array[] = [];
  size = 0;
  hasReader = true;
  readerLeftMs = 0;
  hasWriter = true;
  private waiting: (() => void)[] = [];

  changed(signal: AbortSignal): Promise<void> {
    return unlessKilled(new Promise((resolve) => this.waiting.push(resolve)), signal);
  }

  notify(): void {
    for (const resolve of this.waiting.splice(0)) resolve();
  }

  take(): Uint8Array {
    const bytes = concat(this.pieces.splice(0));
    this.size = 0;
    this.notify();
    return bytes;
  }
}

class ReadingEnd extends OpenFile {
  constructor(private readonly channel: Channel) {
    super();
  }

  protected override async readMore(signal: AbortSignal): Promise<Uint8Array> {
    const { channel } = this;
    while (channel.size === 0 && channel.hasWriter) await channel.changed(signal);
    return channel.size === 0 ? NO_BYTES : channel.take();
  }

  protected override async close(): Promise<void> {
    this.channel.hasReader = false;
    this.channel.readerLeftMs = Date.now();
    this.channel.notify();
  }
}

class WritingEnd extends OpenFile {
  /** On a real machine a short writer is done before its reader has started, so it never meets a closed pipe. */
  private written = 0;

  constructor(private readonly channel: Channel) {
    super();
  }

  override async write(bytes: Uint8Array, signal: AbortSignal): Promise<void> {
    const { channel } = this;
    this.written += bytes.length;
    if (channel.hasReader && bytes.length > 0) {
      channel.pieces.push(bytes);
      channel.size += bytes.length;
      channel.notify();
      while (channel.size > CAPACITY && channel.hasReader) await channel.changed(signal);
    }
    if (channel.hasReader) return;
    if (this.written > CAPACITY || Date.now() - channel.readerLeftMs > HEAD_START_MS) throw new Killed(SIGPIPE);
  }

  protected override async close(): Promise<void> {
    this.channel.hasWriter = false;
    this.channel.notify();
  }
}

export function openPipe(): { reading: OpenFile; writing: OpenFile } {
  const channel = new Channel();
  return { reading: new ReadingEnd(channel), writing: new WritingEnd(channel) };
}
