/** The way to whichever daemon holds one backend id. It outlasts sockets, and resends across them. */

import { isErrorCode, WorkspaceError } from "../../../core/src/errors.ts";
import type { Store } from "../../../dofs/src/index.ts";
import type { DaemonApi, ExecReport, TerminalSize } from "../../../rpc/src/index.ts";
import type { Command, CommandExit, OutputSink } from "../command.ts";
import { expectProgress, PATIENCE_MS } from "./patience.ts";
import type { DaemonLink, Peer } from "./peer.ts";
import { RemoteCommand } from "./remote-command.ts";

/** How long a daemon has to dial again before its commands fail. */
export const GRACE_MS = 15_000;
/** A daemon whose socket dropped has usually dialled again by then, if it is alive. */
const REDIAL_MS = 250;
/** One that was told to dial again is known to be alive, but may be far away or busy. */
const ASKED_REDIAL_MS = 3000;
const STDIN_PIECE_BYTES = 128 * 1024;
/** A daemon queues the commands past this many, and their timeouts have not begun. */
const RUNNING_AT_ONCE = 64;
const ENDING_SIGNALS = ["SIGTERM", "SIGKILL", "SIGINT", "SIGHUP", "SIGQUIT"];

type Send = (daemon: DaemonApi, peer?: Peer) => Promise<void>;

export class DaemonChannel {
  /** For a backend that owns the machine which the daemon runs on. */
  observer?: { commandEnded(): void; commandsStranded(): void };
  session?: DaemonLink;
  /** The daemon that attached last, also while it is away. */
  peer?: Peer;
  /** When this object last had a socket of this backend. */
  lastSeen?: number;
  /** Until when its daemon is likelier to dial again than to be gone. */
  private dueBack = 0;
  private readonly born = Date.now();
  private readonly commands = new Map<string, RemoteCommand>();
  private readonly waiters = new Set<() => void>();
  private closure?: Error;

  constructor(
    readonly backend: string,
    private readonly store: Store,
  ) {}

  /** What is left of the time that an absent daemon has to come back. */
  get graceLeft(): number {
    return (this.lastSeen ?? this.born) + GRACE_MS - Date.now();
  }

  /** How long to wait for the last daemon before starting another, which would take its place. */
  get redialLeft(): number {
    return this.dueBack - Date.now();
  }

  /** The object woke, and found this backend's socket still open. */
  askedToRedial(): void {
    this.lastSeen = Date.now();
    this.dueBack = this.lastSeen + ASKED_REDIAL_MS;
  }

  get running(): string[] {
    return [...this.commands.keys()];
  }

  get busy(): boolean {
    return this.commands.size > 0;
  }

  /** The daemon's session, as soon as there is one, or undefined after `waitMs`. */
  async attached(waitMs: number = this.graceLeft, cancel?: AbortSignal): Promise<DaemonLink | undefined> {
    if (!this.session && !this.closure && waitMs > 0) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          this.waiters.delete(wake);
          resolve();
        };
        const timer = setTimeout(wake, waitMs);
        this.waiters.add(wake);
        cancel?.addEventListener("abort", wake);
      });
    }
    if (this.closure) throw this.closure;
    return this.session;
  }

  attach(session: DaemonLink, peer: Peer): void {
    const { number, hello } = peer;
    this.session = session;
    this.peer = peer;
    for (const command of this.commands.values()) {
      const elsewhere = command.replica !== undefined && command.replica !== number;
      if (elsewhere || (command.accepted && !hello.execs.includes(command.id))) {
        command.fail(this.lost(command, "its daemon, or the workspace, restarted"));
      }
    }
    // These were given up on, and their callers told so.
    for (const id of hello.execs) if (!this.commands.has(id)) this.abandon(id);
    for (const wake of this.waiters) wake();
  }

  detach(session: DaemonLink): void {
    if (this.session !== session) return;
    this.session = undefined;
    this.lastSeen = Date.now();
    this.dueBack = this.lastSeen + REDIAL_MS;
    for (const command of this.commands.values()) this.awaitReturn(command);
    if (this.busy && !this.closure) this.observer?.commandsStranded();
  }

  /** The daemon is known to have ended, whatever its socket says. */
  gone(why: string): void {
    for (const command of this.commands.values()) command.fail(this.lost(command, why));
    this.session?.hangUp(why);
    this.dueBack = 0;
  }

  /** The daemon has stopped in good order, so it had answered every start that it took. */
  stopped(): void {
    for (const command of this.commands.values()) {
      const detail = `backend "${this.backend}": the daemon stopped, and the command did not start`;
      command.fail(
        command.accepted ? this.lost(command, "its daemon stopped") : new WorkspaceError("BACKEND_UNAVAILABLE", detail),
      );
    }
  }

  run(
    { id, command, cwd, env, stdin, timeoutMs, session, pty, grant }: Command,
    sink: OutputSink,
    proxy = false,
  ): Promise<CommandExit> {
    const remote = new RemoteCommand(id, sink, 0, timeoutMs);
    const request = { id, command, cwd, env, stdin: stdin !== undefined, timeoutMs, session, pty, rev: this.store.rev };
    const exit = this.follow(remote);
    remote.starting = this.drive(remote, async (daemon, peer) => {
      remote.replica = peer?.number;
      await daemon.start({ ...request, ...(proxy && { proxy }), ...(grant && { grant: grant[0] }) });
      remote.accepted = true;
    });
    if (stdin) void this.feed(remote, stdin);
    return exit;
  }

  /** Follows a command that an earlier run of the object started, and whose output it stored up to `seq`. */
  resume(id: string, seq: number, sink: OutputSink, timeoutMs?: number): Promise<CommandExit> {
    const remote = new RemoteCommand(id, sink, seq, timeoutMs);
    remote.accepted = true;
    const exit = this.follow(remote);
    // Input is not stored. A daemon that still waits for some sees the gap, and fails the command.
    void this.drive(remote, (daemon) => daemon.writeStdin(id, Number.MAX_SAFE_INTEGER, null));
    return exit;
  }

  async kill(exec: string, signal: string): Promise<void> {
    const command = this.commands.get(exec);
    if (!command) return;
    if (ENDING_SIGNALS.includes(signal)) this.expectEnd(command, "kill", 0);
    await command.starting;
    await this.call((daemon) => daemon.kill(exec, signal), command);
  }

  async type(exec: string, data: Uint8Array, writer: string, offset: number): Promise<void> {
    const command = this.commands.get(exec);
    await command?.starting;
    for (let at = 0; command && at < data.length; at += STDIN_PIECE_BYTES) {
      const piece = data.subarray(at, at + STDIN_PIECE_BYTES);
      await this.call((daemon) => daemon.type(exec, piece, writer, offset + at), command, { mayBlock: true });
    }
  }

  async resize(exec: string, size: TerminalSize): Promise<void> {
    const command = this.commands.get(exec);
    await command?.starting;
    if (command) await this.call((daemon) => daemon.resize(exec, size), command);
  }

  push(): Promise<void> {
    const { rev } = this.store;
    return this.call((daemon) => daemon.catchUp(rev));
  }

  pull(): Promise<void> {
    return this.call((daemon) => daemon.flush());
  }

  async report(exec: string, reports: ExecReport[]): Promise<void> {
    const command = this.commands.get(exec);
    await command?.take(reports).catch((error) => this.giveUp(command, error));
  }

  close(reason: Error): void {
    this.closure = reason;
    for (const command of this.commands.values()) command.fail(reason);
    for (const wake of this.waiters) wake();
  }

  unavailable(): WorkspaceError {
    const fix = `start wsd with --backend ${this.backend}`;
    return new WorkspaceError("BACKEND_UNAVAILABLE", `backend "${this.backend}" has no daemon attached; ${fix}`);
  }

  private follow(command: RemoteCommand): Promise<CommandExit> {
    this.commands.set(command.id, command);
    this.watchTimeouts();
    return command.exit.finally(() => {
      for (const cancel of command.watches.values()) cancel();
      this.commands.delete(command.id);
      if (this.closure) return;
      this.watchTimeouts();
      this.observer?.commandEnded();
    });
  }

  private watchTimeouts(): void {
    for (const command of [...this.commands.values()].slice(0, RUNNING_AT_ONCE)) {
      if (command.timeoutMs !== undefined) this.expectEnd(command, "timeout", command.timeoutMs);
    }
  }

  /** The daemon ends a command and reports that. This is for when it does not. */
  private expectEnd(command: RemoteCommand, cause: "timeout" | "kill", dueInMs: number): void {
    if (command.over || command.watches.has(cause)) return;
    const lastProgress = (): number => Math.max(command.lastProgress, this.session?.lastWork ?? 0);
    const expired = (): void => {
      command.fail(this.lost(command, `its daemon was silent for ${PATIENCE_MS / 1000} s after the ${cause}`));
      this.session?.hangUp("no answer");
    };
    command.watches.set(cause, expectProgress(dueInMs, lastProgress, expired));
  }

  private awaitReturn(command: RemoteCommand): void {
    void this.drive(command, async () => {});
  }

  /**
   * Makes a call that is safe to repeat, again after each dropped socket. A silent daemon's socket is dropped,
   * unless the call `mayBlock`.
   */
  private async call(send: Send, command?: RemoteCommand, { mayBlock = false } = {}): Promise<void> {
    for (;;) {
      if (command?.over) return;
      const session = this.session ?? (await this.attached());
      if (command?.over) return;
      if (!session && this.graceLeft > 0) continue;
      if (!session) throw command ? this.lost(command, "its daemon went away") : this.unavailable();
      const hangUp = (): void => session.hangUp("no answer");
      const answered = mayBlock ? undefined : expectProgress(0, () => session.lastWork, hangUp);
      try {
        return await send(session.daemon, session.peer);
      } catch (error) {
        if (!session.closed) throw this.refusal(error);
      } finally {
        answered?.();
      }
    }
  }

  /** A call whose failure is the command's. */
  private drive(command: RemoteCommand, send: Send): Promise<void> {
    return this.call(send, command).catch((error) => this.giveUp(command, error));
  }

  private async feed(command: RemoteCommand, stdin: ReadableStream<Uint8Array>): Promise<void> {
    const reader = stdin.getReader();
    const stopReading = (): Promise<void> => reader.cancel();
    // A stream that failed also fails to cancel, and the read below reports that.
    command.exit.then(stopReading, stopReading).catch(() => {});
    let offset = 0;
    const write = async (data: Uint8Array | null): Promise<void> => {
      await this.call((daemon) => daemon.writeStdin(command.id, offset, data), command, { mayBlock: true });
      offset += data?.length ?? 0;
    };
    try {
      await command.starting;
      for (let read = await reader.read(); !read.done && !command.over; read = await reader.read()) {
        for (let at = 0; at < read.value.length; at += STDIN_PIECE_BYTES) {
          await write(read.value.subarray(at, at + STDIN_PIECE_BYTES));
        }
      }
      if (!command.over) await write(null);
    } catch (error) {
      this.giveUp(command, error);
    }
  }

  private giveUp(command: RemoteCommand, error: unknown): void {
    if (command.over) return;
    command.fail(error);
    this.abandon(command.id);
  }

  private abandon(exec: string): void {
    // If the socket drops first, the next hello names the command again.
    this.session?.daemon.kill(exec, "SIGTERM").catch(() => {});
  }

  private lost({ id }: RemoteCommand, why: string): WorkspaceError {
    const detail = `command ${id} on backend "${this.backend}" was lost: ${why}. It may have done part of its work`;
    return new WorkspaceError("BACKEND_LOST", detail);
  }

  private refusal(cause: unknown): WorkspaceError {
    const { code, message } = cause as { code?: unknown; message?: string };
    return new WorkspaceError(isErrorCode(code) ? code : "EIO", `backend "${this.backend}": ${message}`, { cause });
  }
}
