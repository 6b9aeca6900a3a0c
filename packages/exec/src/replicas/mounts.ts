/** The mounts that may hold unsent work, across their sockets: waiting for them, and sparing what they build on. */

import { within } from "../../../core/src/within.ts";
import type { Hash, Revision, Store } from "../../../dofs/src/index.ts";
import type { DaemonApi } from "../../../rpc/src/index.ts";
import type { DaemonLink } from "./peer.ts";

/** A mount that did not answer. What it has written and not yet sent is missing from the result. */
export interface MountBehind {
  /** Names one run of a daemon, as in `status()`. */
  replica: number;
  backend?: string;
  driver: string;
  host: string;
}

/** A mount that moves nothing for this long has stopped answering. One message of an upload may take longer. */
const SILENCE_MS = 5000;
const UPLOAD_SILENCE_MS = 15_000;
/** A daemon whose socket broke may have been killed or only cut off. It counts as a mount for this long. */
const AWAY_MS = 60_000;
/** How long a mount that was asked to catch up gets to show that it is alive, and if it is, to finish. */
const FIRST_SIGN_MS = 1000;
const OVERDUE_MS = 3000;
const NOTHING_SETTLED = -1;

interface Mount {
  name: MountBehind;
  session?: DaemonLink;
  leftAt: number;
  /** It has taken in every revision up to this one, and has sent all the work that it began before. */
  settled: Revision;
  settling?: { since: number; done: Promise<boolean> };
  /** Each is called when it dials again, or is known to have stopped. */
  waiters: Set<() => void>;
}

export class Mounts {
  /** Hears that a mount has let go of chunks. */
  onSettled?: () => void;
  private readonly known = new Map<number, Mount>();

  constructor(private readonly store: Store) {}

  get any(): boolean {
    return this.all().length > 0;
  }

  /** Changes when what `buildsOn` answers may have. */
  get state(): string {
    return this.all()
      .map(({ name, settled }) => `${name.replica}@${settled}`)
      .join();
  }

  /** With no session, the object has woken and asked this daemon to dial again. */
  arrive(name: MountBehind, session?: DaemonLink): void {
    for (const other of this.all()) {
      const replaced = name.backend !== undefined && other.name.backend === name.backend && !other.session;
      if (session && replaced && other.name.replica !== name.replica) this.forget(other.name.replica);
    }
    const mount = this.known.get(name.replica) ?? { name, leftAt: 0, settled: NOTHING_SETTLED, waiters: new Set() };
    this.known.set(name.replica, Object.assign(mount, { name, session, leftAt: Date.now() }));
    for (const wake of mount.waiters) wake();
  }

  leave(replica: number, session: DaemonLink): void {
    const mount = this.known.get(replica);
    if (mount?.session === session) Object.assign(mount, { session: undefined, leftAt: Date.now() });
  }

  /** For a daemon that stopped in good order, or was replaced. */
  forget(replica: number): void {
    const mount = this.known.get(replica);
    this.known.delete(replica);
    for (const wake of mount?.waiters ?? []) wake();
  }

  markSettled(replica: number, rev: Revision): void {
    const mount = this.known.get(replica);
    if (mount) mount.settled = Math.max(mount.settled, rev);
  }

  /** Waits until each mount has sent what it has written so far. Returns those that stopped answering. */
  flush(): Promise<MountBehind[]> {
    return this.ask(this.all(), (daemon) => daemon.flush());
  }

  /** Waits a moment for the mounts that are dialling again. */
  async gather(): Promise<void> {
    await this.ask(this.all(), async () => {});
  }

  /** Waits until each mount but those in `except` shows the head. Returns those that stopped answering. */
  catchUp(except: readonly MountBehind[]): Promise<MountBehind[]> {
    const { rev } = this.store;
    const mounts = this.all().filter(({ name }) => !except.some(({ replica }) => replica === name.replica));
    return this.ask(mounts, (daemon) => daemon.catchUp(rev));
  }

  /** Whether a mount may yet send an edit that keeps this chunk, which no file names. */
  buildsOn(hash: Hash, { attachedOnly = false } = {}): boolean {
    for (const mount of this.known.values()) {
      if (!mount.session && (attachedOnly || isLongGone(mount))) continue;
      if (this.store.drops.isUnknownTo(mount.name.replica, mount.settled, hash)) return true;
    }
    return false;
  }

  /**
   * Asks the mounts that keep chunks from collection to catch up, and waits a moment for them. It never waits for
   * one that was asked a while ago, so a stalled mount delays one call and not each.
   */
  async settle(): Promise<void> {
    const { rev } = this.store;
    this.store.drops.limitTo(rev);
    const wait = async (mount: Mount): Promise<void> => {
      // A request that is under way may be for an earlier revision, and then a second one follows.
      for (let round = 0; round < 2 && mount.settled < rev && this.lags(mount); round++) {
        const { since = 0, done } = mount.settling ?? this.startSettling(mount) ?? {};
        const isOver = (ms: number): Promise<boolean | undefined> | undefined =>
          done && within(since + ms - Date.now(), done);
        if (await isOver(FIRST_SIGN_MS)) continue;
        const isAlive = (mount.session?.lastWork ?? 0) >= since;
        if (!(isAlive && (await isOver(OVERDUE_MS)))) return;
      }
    };
    await Promise.all(this.all().map(wait));
  }

  /** Whether each mount that keeps chunks from collection is likely to let go of them soon. */
  get settlingWell(): boolean {
    const lagging = this.all().filter((mount) => this.lags(mount));
    return lagging.every(({ session, settling }) => session && !(settling && isOverdue(settling.since)));
  }

  private all(): Mount[] {
    for (const [replica, mount] of this.known) if (isLongGone(mount)) this.known.delete(replica);
    return [...this.known.values()];
  }

  private lags({ name, settled }: Mount): boolean {
    return this.store.drops.anyUnknownTo(name.replica, settled);
  }

  private startSettling(mount: Mount): Mount["settling"] {
    const { rev } = this.store;
    const finish = (answered: boolean): boolean => {
      mount.settling = undefined;
      if (!answered) return false;
      this.markSettled(mount.name.replica, rev);
      this.onSettled?.();
      return true;
    };
    const daemon = mount.session?.daemon;
    // A pending copy of a file shares that file's chunks, and catching up does not send it.
    const done = daemon && succeeds(daemon.catchUp(rev).then(() => daemon.flush())).then(finish);
    mount.settling = done && { since: Date.now(), done };
    return mount.settling;
  }

  private async ask(mounts: Mount[], call: (daemon: DaemonApi) => Promise<void>): Promise<MountBehind[]> {
    const answered = await Promise.all(mounts.map((mount) => this.answers(mount, call)));
    return mounts.filter((_, i) => !answered[i]).map(({ name }) => name);
  }

  /** Makes a call, again on each new socket, and waits for as long as the mount keeps moving files. */
  private async answers(mount: Mount, call: (daemon: DaemonApi) => Promise<void>): Promise<boolean> {
    let progressAt = Date.now();
    while (this.known.get(mount.name.replica) === mount) {
      const { session } = mount;
      if (!session) {
        if (!(await returnOf(mount, Math.min(progressAt, mount.leftAt) + SILENCE_MS - Date.now()))) return false;
        continue;
      }
      const answer = succeeds(call(session.daemon));
      const left = (): number => {
        progressAt = Math.max(progressAt, session.progressAt);
        return progressAt + (session.isUploading ? UPLOAD_SILENCE_MS : SILENCE_MS) - Date.now();
      };
      let answered: boolean | undefined;
      while (answered === undefined && left() > 0) answered = await within(Math.min(left(), SILENCE_MS), answer);
      if (answered || !session.closed) return answered ?? false;
      // Dialling again is no progress, or a mount that does only that would be waited for without end.
      if (left() <= 0) return false;
    }
    return true;
  }
}

const isLongGone = ({ session, leftAt }: Mount): boolean => !session && Date.now() >= leftAt + AWAY_MS;
const isOverdue = (since: number): boolean => Date.now() >= since + OVERDUE_MS;

const succeeds = (call: Promise<void>): Promise<boolean> =>
  call.then(
    () => true,
    () => false,
  );

async function returnOf({ waiters }: Mount, ms: number): Promise<boolean> {
  let wake = (): void => {};
  const returned = new Promise<true>((resolve) => {
    wake = () => resolve(true);
  });
  waiters.add(wake);
  return (await within(ms, returned).finally(() => waiters.delete(wake))) ?? false;
}
