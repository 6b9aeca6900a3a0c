import type { Core } from "../../../core/src/core.ts";
import type { Command, CommandExit, Output, OutputSink } from "../../../exec/src/backend.ts";
import {
  type FileHost,
  type HttpContinuation,
  type HttpRequest,
  type HttpResponse,
  PIECE_BYTES,
  type ShellHost,
} from "../../../process/src/protocol.ts";
import { SIGKILL, SIGNALS } from "../../../process/src/signals.ts";
import type { MemoryVolume } from "../../../vfs/src/memory-volume.ts";
import { fileHost } from "./files.ts";
import { type Network, UnfinishedResponses } from "./network.ts";

/** As on a daemon, SIGKILL follows these. */
const ENDING_SIGNALS = ["HUP", "INT", "QUIT", "TERM"];
const KILL_AFTER_MS = 3000;

/** The host's side of one command. Once it has ended, the shell can neither change a file nor print. */
export class Execution implements ShellHost {
  readonly files: FileHost["files"];
  /** Settles with the first call of `end`. */
  readonly ended: Promise<CommandExit | Error>;
  private readonly over = new AbortController();
  private readonly stdin: ReadableStreamDefaultReader<Uint8Array> | undefined;
  private readonly unfinished = new UnfinishedResponses();
  private unread: Uint8Array = new Uint8Array();
  /** Those that the shell has yet to hear. Undefined until it asks for one. */
  private signals: Set<number> | undefined;
  private wake = (): void => {};
  private lastResort: ReturnType<typeof setTimeout> | undefined;

  constructor(
    core: Core,
    scratch: MemoryVolume,
    private readonly network: Network | undefined,
    command: Pick<Command, "origin" | "stdin" | "confinedTo">,
    private readonly sink: OutputSink,
  ) {
    const { signal } = this.over;
    this.files = fileHost(core, scratch, command.origin, signal, command.confinedTo).files;
    this.stdin = command.stdin?.getReader();
    this.ended = new Promise((resolve) => signal.addEventListener("abort", () => resolve(signal.reason)));
  }

  get isOver(): boolean {
    return this.over.signal.aborted;
  }

  end(outcome: CommandExit | Error): void {
    if (this.isOver) return;
    this.over.abort(outcome);
    this.wake();
    if (this.lastResort !== undefined) clearTimeout(this.lastResort);
    // Cancelling rejects only if the stream has failed, which no longer matters to a command that is over.
    this.stdin?.cancel().catch(() => undefined);
  }

  kill(signal: number): void {
    if (!this.signals || signal === SIGKILL) this.end({ exitCode: 128 + signal });
    if (this.isOver) return;
    this.signals?.add(signal);
    this.wake();
    if (ENDING_SIGNALS.includes(SIGNALS[signal - 1] ?? "")) {
      this.lastResort ??= setTimeout(() => this.kill(SIGKILL), KILL_AFTER_MS);
    }
  }

  async nextSignal(): Promise<number | null> {
    this.signals ??= new Set();
    if (this.signals.size === 0 && !this.isOver) await new Promise<void>((resolve) => (this.wake = resolve));
    const [signal] = this.signals;
    if (signal === undefined || this.isOver) return null;
    this.signals.delete(signal);
    return signal;
  }

  async input(): Promise<Uint8Array | null> {
    if (this.unread.length === 0) {
      const next = await this.stdin?.read();
      if (!next || next.done) return null;
      this.unread = next.value;
    }
    const piece = this.unread.slice(0, PIECE_BYTES);
    this.unread = this.unread.subarray(piece.length);
    return piece;
  }

  async output(output: Output[]): Promise<void> {
    if (!this.isOver) await this.sink(output);
  }

  async request(request: HttpRequest | HttpContinuation): Promise<HttpResponse | { error: string }> {
    if (!this.network || this.isOver) return { error: "Network access denied" };
    try {
      if ("rest" in request) return await this.unfinished.next(request.rest);
      return await this.network.request(request, this.over.signal, this.unfinished);
    } catch (error) {
      if (!(error instanceof Error)) return { error: String(error) };
      // Node's fetch says only "fetch failed", and curl's exit code depends on why.
      return { error: error.cause instanceof Error ? `${error.message}: ${error.cause.message}` : error.message };
    }
  }

  async allows(url: string): Promise<boolean> {
    return URL.canParse(url) && (this.network?.allows(new URL(url)) ?? false);
  }

  async stopped(): Promise<void> {
    await this.ended;
  }
}
