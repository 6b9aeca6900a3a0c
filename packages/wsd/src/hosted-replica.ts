import { FsError } from "../../dofs/src/index.ts";
import { nativeCodec } from "./codec.ts";
import { PROGRESS, type ToLink, type ToReplica } from "./replica/messages.ts";
import { Replica, type ReplicaSetup } from "./replica/replica.ts";
import { Wait } from "./replica/wait.ts";

/** The authority stayed away for longer than a call may wait. */
export class Stalled extends FsError {}

/** Runs a replica on an event loop: it keeps the replica's timer, and turns a `Wait` into a promise. */
export class HostedReplica {
  readonly replica: Replica;
  private readonly waiting = new Set<() => void>();
  private timer: NodeJS.Timeout | undefined;
  private advancing: NodeJS.Immediate | undefined;
  private timerAt = Infinity;
  private progressAt = 0;
  private closed = false;

  constructor(
    setup: ReplicaSetup,
    send: (message: ToLink) => void,
    private readonly timeoutMs: number,
  ) {
    // The link expects no answer while it is still posting.
    this.replica = new Replica(setup, (message) => queueMicrotask(() => send(message)), nativeCodec.hash);
  }

  post(message: ToReplica): void {
    if (this.closed) return;
    if (PROGRESS.includes(message.type)) this.progressAt = Date.now();
    this.replica.receive(message);
    this.advance();
    for (const wake of this.waiting) wake();
  }

  /** Makes a call on the replica, again after each message for as long as it has to wait. */
  async call<T>(attempt: () => T): Promise<T> {
    const since = Date.now();
    while (!this.closed) {
      let wait: Wait;
      try {
        return attempt();
      } catch (error) {
        if (!(error instanceof Wait)) throw error;
        wait = error;
      } finally {
        this.advanceSoon();
      }
      const left = Math.max(since, this.progressAt) + this.timeoutMs - Date.now();
      if (left <= 0) throw new Stalled(wait.error, "the workspace did not answer");
      await this.nextMessage(left);
    }
    throw new Stalled("EIO", "the daemon is stopping");
  }

  advance(): void {
    if (this.closed) return;
    this.replica.advance();
    const { dueAt } = this.replica;
    if (dueAt === this.timerAt) return;
    clearTimeout(this.timer);
    this.timerAt = dueAt;
    if (dueAt === Infinity) return;
    this.timer = setTimeout(() => {
      this.timerAt = Infinity;
      this.advance();
    }, dueAt - Date.now());
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    for (const wake of this.waiting) wake();
    this.replica.close();
  }

  /** Not at once, so that a seal never comes between calls that follow each other with no pause. */
  private advanceSoon(): void {
    this.advancing ??= setImmediate(() => {
      this.advancing = undefined;
      this.advance();
    });
  }

  private nextMessage(withinMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.waiting.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, withinMs);
      this.waiting.add(wake);
    });
  }
}
