import type { Applied, Errno, Hash, InodeId, Name, Revision, SyncReply } from "../../../dofs/src/index.ts";
import { MAX_HASHES_PER_CALL } from "../../../rpc/src/protocol.ts";
import type { Lookahead } from "./lookahead.ts";
import type { ToLink } from "./messages.ts";
import type { Node } from "./node.ts";
import { numberOf, type Outbox, type Outgoing } from "./outbox.ts";
import type { Queue } from "./queue.ts";
import { Refusals } from "./refusals.ts";
import type { View } from "./view.ts";
import type { Wants } from "./wants.ts";

/** The background fill stops here, to bound memory. What programs ask for is always listed. */
const MAX_FILL_NODES = 120_000;

interface Barrier {
  token: number;
  /** The feed must have passed this revision. */
  rev: Revision;
  /** The authority must have applied this batch. Unset until a catch-up knows whether it needs one. */
  batch: number | undefined;
  /** The command that waits, if it is only for its own writes. */
  exec?: string;
}

/** The replica's side of the conversation: one request in flight, and the barriers that wait on its progress. */
export class SyncState {
  cursor: Revision;
  freeBytes: number;
  totalBytes: number;
  /** When the last reply came. */
  repliedAt: number;
  readonly refusals: Refusals;
  private head: Revision;
  private poked = false;
  /** The bytes that the next request asks the authority to make room for, and those that the last reply was for. */
  private room = { wanted: 0, answered: 0 };
  /** The highest revision that a catch-up has asked for since the request in flight was sent. */
  private awaited: Revision = 0;
  /** Batches up to this one were made on a view that a conflict has since corrected. */
  private echoThrough = 0;
  /** `checking`: the request asks again for rows that may be stale, so the view is not current until it returns. */
  private inFlight:
    | { commit: Outgoing | undefined; asked: Map<Node, Set<Name>>; checking: boolean; room: number; sentAt: number }
    | undefined;
  private barriers: Barrier[] = [];
  private stirred = false;
  private hasUsesToReport = false;

  constructor(
    first: SyncReply,
    private readonly view: View,
    private readonly wants: Wants,
    private readonly lookahead: Lookahead,
    private readonly queue: Queue,
    private readonly outbox: Outbox,
    private readonly send: (message: ToLink) => void,
    private readonly now: () => number,
  ) {
    this.refusals = new Refusals(() => view.acknowledged, now);
    this.cursor = first.cursor;
    this.head = first.head;
    this.freeBytes = first.freeBytes;
    this.totalBytes = first.totalBytes;
    this.repliedAt = now();
    view.apply(first, new Map());
    if (first.recalled) lookahead.recall(first.recalled);
  }

  /** Starts the open batch on its way. Returns the batch that holds every change so far. */
  seal(): number {
    if (this.queue.length > 0) {
      const batch = this.queue.seal();
      this.outbox.add(batch, batch.number <= this.echoThrough, this.refusals.heard);
    }
    return this.queue.batch - 1;
  }

  /** Something happened that `advance` has to look at. */
  stir(): void {
    this.stirred = true;
  }

  poke(): void {
    this.poked = true;
    this.stir();
  }

  /** Whether the authority has lately tried to free this much. If not, it is asked to. */
  hasAskedForRoom(bytes: number, maxAgeMs: number): boolean {
    // A deleted file that has been closed since then no longer holds its chunks.
    const isFresh = this.now() - this.repliedAt <= maxAgeMs && !this.view.hasFreedOrphan;
    if (this.room.answered >= bytes && isFresh) return true;
    this.room.wanted = Math.max(this.room.wanted, bytes);
    this.poke();
    return false;
  }

  flush(token: number, exec?: string): void {
    this.barriers.push({ token, rev: 0, batch: this.seal(), exec });
    this.reportUses();
  }

  catchUp(token: number, rev: Revision): void {
    // A poke usually comes just before, and the reply to that one may bring the revision.
    if (this.inFlight) this.awaited = Math.max(this.awaited, rev);
    else if (rev > this.head) this.poke();
    this.barriers.push({ token, rev, batch: undefined });
  }

  receive(reply: SyncReply): void {
    const { commit, asked = new Map(), room = 0, sentAt = 0 } = this.inFlight ?? {};
    this.room.answered = room;
    this.inFlight = undefined;
    if (commit && reply.outcome?.status === "applied") this.applied(commit, reply.outcome);
    else if (commit && reply.outcome?.status === "lacking") this.outbox.resupply(commit, reply.outcome.hashes);
    this.view.apply(reply, asked);
    this.wants.heard(reply, this.now() - sentAt);
    this.cursor = reply.cursor;
    this.head = reply.head;
    if (this.awaited > this.head) this.poke();
    this.awaited = 0;
    this.freeBytes = reply.freeBytes;
    this.totalBytes = reply.totalBytes;
    this.repliedAt = this.now();
  }

  /** Ends the barriers that are met, and sends the next request if there is a reason for one. */
  advance(): void {
    const { lookahead } = this;
    if (lookahead.uses.dueAt !== Infinity && lookahead.uses.dueAt <= this.now()) this.reportUses();
    if (!lookahead.advance() && !this.stirred) return;
    this.stirred = false;
    // A barrier may be the authority's way to make room, so it also tells which deleted files are open.
    const heldChanged = (this.view.hasFreedOrphan || this.view.hasNewOrphan) && this.barriers.length > 0;
    const doubts = heldChanged || this.wants.doubtsUnmasked((item) => this.view.isMasked(item));
    const checking = this.inFlight?.checking ?? false;
    const met = this.barriers.filter((barrier) => this.isMet(barrier, doubts || checking));
    if (met.length > 0) this.barriers = this.barriers.filter((barrier) => !met.includes(barrier));
    // The request goes first, so that a daemon that is stopping still reports its working set.
    if (!this.inFlight) this.request(doubts);
    for (const { token } of met) this.send({ type: "done", token });
  }

  private request(doubts: boolean): void {
    const commit = this.outbox.next();
    const lists = this.wants.needsListings(this.view.nodes.size < MAX_FILL_NODES);
    const reports = this.view.hasNewOrphan || (this.hasUsesToReport && !this.outbox.commits.length);
    if (!(commit || this.poked || this.cursor < this.head || doubts || lists || reports)) return;

    const acknowledged = commit?.closes?.number ?? this.view.acknowledged;
    const { asked, ...wanted } = this.wants.take((item) => item !== undefined && item.batch > acknowledged, this.now());
    const room = this.room.wanted;
    this.room.wanted = 0;
    this.poked = false;
    this.inFlight = { commit, asked, checking: doubts || wanted.want.inodes.length > 0, room, sentAt: this.now() };
    const used = this.hasUsesToReport ? this.lookahead.uses.take() : undefined;
    this.hasUsesToReport = false;
    const request = { cursor: this.cursor, held: this.held(), room: room || undefined, used, ...wanted };
    this.send({ type: "sync", request, ticket: commit?.ticket });
  }

  /** They go with the next commit, or else in a request of their own. No barrier waits for that. */
  private reportUses(): void {
    this.hasUsesToReport = this.lookahead.uses.hasNews;
    this.lookahead.uses.dueAt = Infinity;
    this.stir();
  }

  private isMet(barrier: Barrier, inDoubt: boolean): boolean {
    if (this.cursor < barrier.rev) return false;
    // Rows that were set aside behind local changes come only after those changes.
    barrier.batch ??= this.wants.doubtsAny ? this.seal() : 0;
    const { batch, exec } = barrier;
    const sent = this.view.acknowledged >= batch || (exec !== undefined && this.outbox.holdsOnlyOthers(batch, exec));
    return sent && !inDoubt;
  }

  private applied(commit: Outgoing, { exact, aliases, refused }: Applied): void {
    this.outbox.shift();
    if (commit.closes) this.view.acknowledge(commit.closes);
    for (const { node } of commit.changes) {
      // An inode that was deleted and came back has a new node, which the feed tells nothing of an exact commit.
      const current = this.view.nodes.get(node.id);
      if (current && current !== node) this.wants.node(current);
    }
    if (commit.ticket.sendAs) this.appliedEarly(commit);
    if (exact) return;
    if (refused.length > 0) this.hearOfRefusals(commit, new Map(refused));
    const nodes = new Map(commit.changes.map(({ id, node }) => [id, node]));
    for (const [id, target] of aliases) {
      const node = nodes.get(id) ?? this.view.nodes.get(id);
      if (node) this.view.reidentify(node, target);
    }
    if (aliases.length === 0) return;
    // What is queued names the old ids, so its effect here and at the authority may differ.
    this.echoThrough = this.queue.batch;
    for (const later of this.outbox.commits) later.ticket.echo = true;
  }

  /** Its batch is not acknowledged before the commits that it passed, which no command should have to wait for. */
  private appliedEarly({ footprint }: Outgoing): void {
    // An authority that does not know `overtaken` leaves their older times on the directories that they share with it.
    for (const dir of footprint.dirs) this.wants.node(dir, true);
    for (const node of footprint.nodes) {
      if (node.batch < this.queue.batch && !this.outbox.carries(node)) this.view.unmask(node);
    }
  }

  private hearOfRefusals(commit: Outgoing, errors: Map<InodeId, Errno>): void {
    this.refusals.hear(numberOf(commit), this.seal());
    for (const { id, node, op, writer } of commit.changes) {
      const error = op === "attributes" ? undefined : errors.get(id);
      if (error) this.refusals.add(node, writer, { error, content: op === "create" || op === "write" });
    }
  }

  private held(): Hash[] {
    const hashes: Hash[] = [];
    this.view.hasNewOrphan = false;
    this.view.hasFreedOrphan = false;
    for (const { content } of this.view.orphans) {
      for (const [, hash] of content.chunks.slice(0, MAX_HASHES_PER_CALL - hashes.length)) hashes.push(hash);
    }
    return hashes;
  }
}
