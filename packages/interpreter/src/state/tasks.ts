/** The shells and subshells of one command, as processes that have ids and take signals. */
import { Killed, Refusal } from "../../../process/src/errors.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import type { Machine } from "../../../process/src/process.ts";
import { SIGKILL, SIGNALS, type SignalSender } from "../../../process/src/signals.ts";

const MAX_TASKS = 2000;
const HARMLESS = ["CHLD", "CONT", "URG", "WINCH"];
const STOPPING = ["STOP", "TSTP", "TTIN", "TTOU"];

export class Task {
  readonly descriptors = new Map<number, OpenFile>();
  /** By the name that `trap -p` shows, without `SIG`. An empty action ignores the signal. */
  traps = new Map<string, string>();
  /** Signals that were ignored when its shell started. No trap can change that. */
  ignored: readonly string[] = [];
  /** Signals whose traps have yet to run. */
  readonly pending: number[] = [];
  /** Interrupts `wait` or `read` when a trapped signal arrives. */
  wake: (() => void) | undefined;
  killed: Killed | undefined;
  /** The subshells that it waits for. They die with it. */
  readonly children = new Set<Task>();
  /** True once the program that it runs is all that is left of it, as after `exec`. */
  replaced = false;
  /** The shell that has replaced it, and takes its signals. */
  successor: Task | undefined;
  /** To the program that it waits for. */
  program: SignalSender | undefined;
  /** The shell that it is a subshell of, or else itself. */
  leader: Task = this;
  private controller: AbortController | undefined;

  constructor(
    readonly table: TaskTable,
    readonly pid: number,
  ) {}

  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      if (this.killed) this.controller.abort(this.killed);
    }
    return this.controller.signal;
  }

  /** With `toGroup`, its subshells get the signal too, and so need not die with it. */
  deliver(signal: number, toGroup = false): void {
    const name = SIGNALS[signal - 1];
    if (name === undefined) throw new Refusal("this shell sends no real-time signals");
    const action = signal === SIGKILL ? undefined : this.traps.get(name);
    if (this.successor && !toGroup) this.successor.deliver(signal);
    else if (action === "" || (HARMLESS.includes(name) && (!action || this.replaced))) return;
    else if (!this.replaced && (action || (name === "QUIT" && this.leader === this))) {
      // Bash itself ignores SIGQUIT, though its subshells and programs do not.
      if (action && !this.pending.includes(signal)) this.pending.push(signal);
      if (action) this.wake?.();
      if (toGroup) this.program?.send(signal);
    } else if (STOPPING.includes(name)) throw new Refusal("this shell cannot suspend a process");
    else this.kill(signal, toGroup);
  }

  kill(signal: number, toGroup = false): void {
    if (this.killed?.signal !== SIGKILL) this.killed = new Killed(signal);
    this.controller?.abort(this.killed);
    this.program?.send(signal);
    if (!toGroup) for (const child of this.children) child.kill(SIGKILL);
  }

  /** Lets it go on, as to its EXIT trap, after a signal that can be caught. */
  revive(): boolean {
    if (this.killed?.signal === SIGKILL || this.table.isOver) return false;
    this.killed = undefined;
    this.controller = undefined;
    return true;
  }
}

export class TaskTable {
  private static readonly tables = new WeakMap<Machine, TaskTable>();
  readonly tasks = new Set<Task>();
  /** Who started the program that has this signal. */
  readonly owners = new WeakMap<AbortSignal, Task>();
  /** The ends of the subshells that nobody has to wait for. They never reject. */
  readonly detached = new Set<Promise<number>>();
  /** A refusal, or a fault of ours. It ends every task. */
  failure: { error: unknown } | undefined;
  isOver = false;
  /** Random, since scripts name temporary files after `$$`, and commands share /tmp. */
  private lastPid = 1000 + Math.floor(Math.random() * 4_000_000);

  static of(machine: Machine): TaskTable {
    let table = TaskTable.tables.get(machine);
    if (!table || (table.isOver && table.tasks.size === 0)) {
      table = new TaskTable();
      TaskTable.tables.set(machine, table);
    }
    return table;
  }

  start(pid = ++this.lastPid): Task {
    if (this.tasks.size >= MAX_TASKS) throw new Refusal(`this shell runs at most ${MAX_TASKS} processes at once`);
    const task = new Task(this, pid);
    if (this.isOver) task.kill(SIGKILL);
    this.tasks.add(task);
    return task;
  }

  find(pid: number): Task | undefined {
    for (const task of this.tasks) if (task.pid === pid) return task;
    return undefined;
  }

  killAll(): void {
    this.isOver = true;
    for (const task of this.tasks) task.kill(SIGKILL);
  }

  fail(error: unknown): void {
    this.failure ??= { error };
    this.killAll();
  }
}
