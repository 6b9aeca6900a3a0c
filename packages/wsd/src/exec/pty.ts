/** A pseudo-terminal, on Linux. Node has none, so this makes the few calls of libc itself. */
import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { ReadStream } from "node:tty";
import type { TerminalSize } from "../../../rpc/src/protocol.ts";

const TIOCSWINSZ = 0x5414;
const TIOCSPTLCK = 0x40045431;
const TIOCGPTN = 0x80045430;
const RETRY_MS = 10;
const PIECE_BYTES = 4096;
/** More than the kernel holds, so whatever comes after it is from a background job. */
const MAX_DRAIN_PIECES = 64;

type Ioctl = (fd: number, request: number, argument: Int32Array | Uint16Array) => number;

let loaded: Ioctl | undefined;

function ioctl(...[fd, request, argument]: Parameters<Ioctl>): void {
  try {
    const koffi: typeof import("koffi") = createRequire(import.meta.url)("koffi");
    loaded ??= koffi.load(null).func("int ioctl(int, unsigned long, void *)") as Ioctl;
  } catch (cause) {
    const message = "a terminal needs the optional package koffi, which did not install; run `dws doctor`";
    throw Object.assign(new Error(message, { cause }), { code: "ENOTSUP" });
  }
  if (loaded(fd, request, argument) !== 0) throw new Error(`the terminal refused ioctl ${request.toString(16)}`);
}

function unlessBlocked(transfer: () => number): number {
  try {
    return transfer();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EAGAIN") return 0;
    throw error;
  }
}

export class Pty {
  /** A session's leader that opens this gets it as its controlling terminal. */
  readonly path: string;
  readonly output: ReadStream;
  private readonly master = openSync("/dev/ptmx", constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);
  /** While it is open, the master does not hang up between one program and the next. */
  private readonly slave: number;

  constructor(size: TerminalSize) {
    try {
      const number = new Int32Array(1);
      ioctl(this.master, TIOCSPTLCK, number);
      ioctl(this.master, TIOCGPTN, number);
      ioctl(this.master, TIOCSWINSZ, Uint16Array.of(size.rows, size.cols, 0, 0));
      this.path = `/dev/pts/${number[0]}`;
      this.slave = openSync(this.path, constants.O_RDWR | constants.O_NOCTTY);
    } catch (error) {
      closeSync(this.master);
      throw error;
    }
    this.output = new ReadStream(this.master).once("close", () => closeSync(this.slave));
  }

  resize({ rows, cols }: TerminalSize): void {
    if (!this.output.destroyed) ioctl(this.master, TIOCSWINSZ, Uint16Array.of(rows, cols, 0, 0));
  }

  /** Node's own stream would block this thread while the program reads nothing. */
  async write(data: Uint8Array): Promise<void> {
    for (let at = 0; at < data.length && !this.output.destroyed; ) {
      const written = unlessBlocked(() => writeSync(this.master, data, at));
      if (written === 0) await sleep(RETRY_MS);
      at += written;
    }
  }

  /** The kernel passes output on a moment after it was written, and only a read waits for that. */
  drain(): void {
    for (let pieces = 0; pieces < MAX_DRAIN_PIECES && !this.output.destroyed; pieces++) {
      const piece = Buffer.alloc(PIECE_BYTES);
      const length = unlessBlocked(() => readSync(this.master, piece));
      if (length === 0) return;
      this.output.push(piece.subarray(0, length));
    }
  }

  /** What is still attached gets a hangup. */
  close(): void {
    this.output.destroy();
  }
}
