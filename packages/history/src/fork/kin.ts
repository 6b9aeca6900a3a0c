/** What a workspace knows of its parent and its forks. Each side checks that the other is who it says. */
import { errorCode, WorkspaceError } from "../../../core/src/errors.ts";
import { type Caller, callPeer, type KinCalls, type PeerCalls } from "../../../core/src/peer.ts";
import { PARENT, type Relative, type Store } from "../../../dofs/src/index.ts";
import type { PartHost } from "../../../exec/src/part.ts";
import type { ForkList, HistoryOptions } from "../types.ts";

/** A destroyed workspace tells this many forks. The others find out when they next ask for a merge. */
const FORKS_TOLD = 1000;
const TOLD_AT_ONCE = 16;

/** A relative, and the name of its object. */
export interface Contact {
  relative: Relative;
  address: string;
}

export class Kin {
  /** The names of the forks that are being made. */
  readonly underWay = new Set<string>();

  /** The relatives whose merge is about to be recorded here. */
  readonly receiving = new Set<string>();

  readonly calls: KinCalls = {
    knows: async (caller) => this.recognize(caller) !== undefined,
    forget: async (caller) => this.drop(caller),
  };

  constructor(private readonly host: PartHost<HistoryOptions>) {}

  private get relatives(): Store["relatives"] {
    return this.host.core.store.relatives;
  }

  get ownName(): string | undefined {
    const { name, ctx } = this.host.core.options;
    return name ?? ctx?.id?.name ?? this.relatives.get(PARENT)?.birth?.name;
  }

  async list(after: string, limit: number): Promise<ForkList> {
    const page = this.relatives.forks(after, limit);
    for (const { name, pending } of page) if (pending && !this.underWay.has(name)) await this.confirm(name);
    const forks = page.map((fork) => (fork.pending ? this.relatives.get(fork.name) : fork));
    const parent = this.relatives.get(PARENT)?.birth?.parentName;
    return {
      ...(parent !== undefined && { parent }),
      forks: forks.flatMap((fork) =>
        fork && !fork.pending ? [{ name: fork.name, rev: fork.base, time: fork.time }] : [],
      ),
      ...(page.length === limit && { next: page.at(-1)?.name }),
    };
  }

  /** The relative of that name. A parent that had no name when it forked is taken on trust here, and then asked. */
  find(name: string): Contact {
    const [fork, parent] = [name === PARENT ? undefined : this.relatives.get(name), this.relatives.get(PARENT)];
    const relative = fork ?? (parent && (parent.birth?.parentName ?? name) === name ? parent : undefined);
    if (relative && !(fork && this.underWay.has(name))) return { relative, address: name };
    throw fork ? new WorkspaceError("EBUSY", `the fork ${JSON.stringify(name)} is still being made`) : unrelated(name);
  }

  /** How the relative knows this workspace. */
  callerFor({ birth }: Relative): Caller {
    return { identity: this.host.core.store.identity, name: birth?.name ?? PARENT };
  }

  async call<M extends keyof PeerCalls>(
    address: string,
    method: M,
    ...values: Parameters<PeerCalls[M]>
  ): Promise<Awaited<ReturnType<PeerCalls[M]>>> {
    return callPeer(this.host.core, address, method, ...values);
  }

  /** Forgets a relative that has no record of this workspace, and gives the error that says so. */
  estranged({ relative, address }: Contact): Error {
    if (relative.birth && relative.birth.parentName === undefined) return unrelated(address);
    this.drop(relative);
    const detail = "it was destroyed or detached, so the two no longer have a common base";
    return new WorkspaceError("ENOENT", `${JSON.stringify(address)} cannot be merged: ${detail}`);
  }

  /** For a fork whose making was cut short: asks whether it became whole. If it cannot be asked, it stays pending. */
  async confirm(name: string): Promise<void> {
    const fork = this.relatives.get(name);
    if (!fork?.pending) return;
    const [answer] = await Promise.allSettled([unlessGone(this.call(name, "knows", this.callerFor(fork)))]);
    if (answer.status === "rejected" || this.host.core.closed.aborted) return;
    if (answer.value) this.confirmed(name);
    else this.drop(fork);
  }

  confirmed(name: string): void {
    const fork = this.relatives.get(name);
    if (fork?.pending) this.relatives.put({ ...fork, pending: undefined });
  }

  /** The other side goes first, so that a failure leaves a call that can be repeated. */
  async detach(name: string): Promise<void> {
    const contact = this.find(name);
    const wasKnown = await this.tell(contact);
    if (!wasKnown && contact.relative.birth && contact.relative.birth.parentName === undefined) throw unrelated(name);
    this.drop(contact.relative);
  }

  /** For `destroy`, which must not fail because a relative does. One that is not told only keeps its base longer. */
  async leave(): Promise<void> {
    const parent = this.relatives.get(PARENT);
    const contacts = this.relatives.forks("", FORKS_TOLD).map((relative) => ({ relative, address: relative.name }));
    if (parent?.birth?.parentName !== undefined)
      contacts.unshift({ relative: parent, address: parent.birth.parentName });
    while (contacts.length > 0) await Promise.allSettled(contacts.splice(0, TOLD_AT_ONCE).map((it) => this.tell(it)));
  }

  recognize({ name, identity }: Caller): Relative | undefined {
    const relative = this.relatives.get(name);
    return relative?.identity === identity ? relative : undefined;
  }

  /** By identity too, since the name may have been forked to again. */
  private drop(relative: Caller): boolean {
    const isKnown = this.recognize(relative) !== undefined;
    if (isKnown) this.relatives.delete(relative.name);
    return isKnown;
  }

  private tell({ relative, address }: Contact): Promise<boolean | undefined> {
    return unlessGone(this.call(address, "forget", this.callerFor(relative)));
  }
}

/** Undefined if the name was destroyed for good. */
export const unlessGone = <T>(call: Promise<T>): Promise<T | undefined> =>
  call.catch((error: unknown) => {
    if (errorCode(error) === "GONE") return undefined;
    throw error;
  });

function unrelated(name: string): Error {
  return new WorkspaceError(
    "EINVAL",
    `${JSON.stringify(name)} is not this workspace's parent or one of its forks, so the two have no common base to ` +
      "merge from. Nor has a fork that was detached, or that was made by a release without merges; fork again",
  );
}
