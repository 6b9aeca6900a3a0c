import {
  COMMIT_EVENT_BYTES,
  type Commit,
  EMPTY_CONTENT,
  type Errno,
  type Hash,
  type InodeId,
  MAX_COMMIT_OPERATIONS,
  MAX_DEPTH,
  MAX_PATH_BYTES,
  type Operation,
  wireBytes,
} from "../../../dofs/src/index.ts";
import { MAX_DOUBTS } from "../../../rpc/src/protocol.ts";
import { commandOf } from "./author.ts";
import { type Cache, type Extent, locationOf } from "./cache.ts";
import { Footprint } from "./footprint.ts";
import type { CommitTicket, ToLink } from "./messages.ts";
import type { Node } from "./node.ts";
import type { Batch, SealedOperation } from "./queue.ts";
import type { KnownAuthor } from "./refusals.ts";
import type { Unfilled } from "./unfilled.ts";

const COMMIT_MESSAGE_BYTES = 1024 * 1024;
/** An operation's share of the commit's event, beside its names. */
const EVENT_BYTES_PER_OPERATION = 80;
/** Waiting for up to this much of other writers' data costs little, and keeps all changes in order. */
const BULK_BYTES = 1024 * 1024;
/** Leaves numbers free below each commit, for those that go before it. */
const SEQUENCE_STEP = 4096;
/** Behind bulk, each author gets commits of its own, unless they take turns more often than this in one batch. */
const MAX_TURNS = 8;

/** What is kept of an operation, to make sense of its outcome. */
export interface Change {
  node: Node;
  /** The id that the node had then. */
  id: InodeId;
  op: Operation["op"];
  writer: KnownAuthor;
}

type BatchEnd = Omit<Batch, "operations">;

/** A commit that the link holds and the authority has not yet applied. */
export interface Outgoing {
  ticket: CommitTicket;
  /** Its chunks are with the authority, or have been given up on. */
  uploaded: boolean;
  changes: Change[];
  /** One of its operations is `late`. */
  late: boolean;
  pinned: Extent[];
  batch: number;
  /** About how much it has to upload. */
  bytes: number;
  footprint: Footprint;
  /** The sequence numbers of the commits that it must follow. Unset if that is all before it. */
  follows: number[] | undefined;
  /** Something waits for it, and not for all before it. */
  urgent: boolean;
  /** Set on the last commit of a batch. */
  closes?: BatchEnd;
}

/** Cuts sealed batches into commits, and holds on to their data until the authority has it. */
export class Outbox {
  readonly commits: Outgoing[] = [];
  bytes = 0;
  operations = 0;
  private sequence = 0;
  /** The number that the authority knows its last commit by. */
  private applied = 0;

  constructor(
    private readonly key: string,
    private readonly cache: Cache,
    private readonly unfilled: Unfilled,
    private readonly send: (message: ToLink) => void,
    private readonly bulkBytes = BULK_BYTES,
  ) {}

  /** The commit to send next, once it can go. Call it only when none is in flight. */
  next(): Outgoing | undefined {
    if (!this.first) this.letOnePass();
    return this.first;
  }

  /** Whether a commit that the authority has not yet applied changes the node. */
  carries(node: Node): boolean {
    return this.commits.some(({ footprint }) => footprint.nodes.has(node) || footprint.dirs.has(node));
  }

  /**
   * Whether a command, which waits for the batches up to `batch`, may end: all that is left of them is the bulk of
   * others. Its own commits become urgent.
   */
  holdsOnlyOthers(batch: number, exec: string): boolean {
    const awaited = this.commits.filter((commit) => commit.batch <= batch);
    const isOwn = ({ footprint }: Outgoing): boolean => footprint.authors.has(exec);
    if (unsentBytes(awaited.filter((commit) => !isOwn(commit))) <= this.bulkBytes) return false;
    const own = awaited.filter(isOwn);
    for (const commit of own) commit.urgent = true;
    return own.length === 0;
  }

  private get first(): Outgoing | undefined {
    const [first] = this.commits;
    if (!first?.late) return first?.uploaded ? first : undefined;
    // A late overwrite stands or falls with the rest of its batch.
    for (const { uploaded, ticket, closes } of this.commits) {
      if (!uploaded) return undefined;
      first.ticket.giveUp ??= ticket.giveUp;
      if (closes) break;
    }
    return first;
  }

  add({ operations, ...batch }: Batch, echo: boolean, heard: number): void {
    this.bytes += batch.bytes;
    const byAuthor = this.bytes > this.bulkBytes && turnsIn(operations) <= MAX_TURNS;
    let next = 0;
    do {
      this.sequence += SEQUENCE_STEP;
      const builder = new CommitBuilder(this.key, this.sequence, heard);
      const first = next;
      for (let sealed = operations[next]; sealed && builder.hasRoomFor(sealed.operation); sealed = operations[++next]) {
        if (byAuthor && sealed.author !== operations[first]?.author) break;
        builder.add(sealed);
      }
      const taken = operations.slice(first, next);
      const chunks = taken.flatMap((sealed) => sealed.chunks);
      const json = JSON.stringify(builder.commit);
      const footprint = new Footprint(taken, heard);
      const mayPass = !footprint.destroys && unsentBytes(this.commits) > this.bulkBytes;
      const precedes = (earlier: Outgoing): boolean => earlier.footprint.precedes(footprint, taken, builder.placed);
      this.operations += taken.length;
      this.commits.push({
        ticket: { sequence: this.sequence, echo },
        uploaded: false,
        changes: taken.map(({ node, operation: { id, op }, author }) => ({
          node,
          id,
          op,
          writer: commandOf(author),
        })),
        late: taken.some(({ operation }) => operation.op === "write" && operation.late),
        pinned: chunks.map(({ extent }) => extent),
        batch: batch.number,
        bytes: chunks.reduce((sum, { extent }) => sum + extent.length, json.length),
        footprint,
        follows: mayPass ? this.commits.filter(precedes).map(({ ticket }) => ticket.sequence) : undefined,
        urgent: false,
        closes: next === operations.length ? batch : undefined,
      });
      const locations = chunks.map(({ hash, extent, gaps }) => locationOf(hash, extent, gaps));
      const bases = chunks.flatMap(({ base }) => base ?? []);
      this.send({ type: "commit", sequence: this.sequence, json, chunks: locations, bases });
    } while (next < operations.length);
  }

  uploaded(sequence: number, giveUp: Errno | undefined): void {
    const commit = this.commits.find(({ ticket }) => ticket.sequence === sequence);
    if (!commit) return;
    commit.uploaded = true;
    commit.ticket.giveUp ??= giveUp;
  }

  /** The authority lacks chunks that it had, or that this replica took it to have: collection removed them. */
  resupply(commit: Outgoing, hashes: Hash[]): void {
    const chunks = hashes.flatMap((hash) => {
      const extent = this.cache.locate(hash);
      if (!extent) return [];
      this.cache.pin(extent);
      commit.pinned.push(extent);
      return [locationOf(hash, extent)];
    });
    // Each round names a bounded number of chunks, so only a round that brings none means that the rest are lost.
    if (chunks.length === 0) commit.ticket.giveUp = "ESTALE";
    commit.uploaded = false;
    this.send({ type: "upload", sequence: commit.ticket.sequence, chunks });
  }

  /** The first commit was applied. */
  shift(): void {
    const commit = this.commits.shift();
    if (!commit) return;
    this.applied = numberOf(commit);
    this.unfilled.forget(commit.footprint.chunks);
    for (const extent of commit.pinned) this.cache.unpin(extent);
    this.operations -= commit.changes.length;
    this.bytes -= commit.closes?.bytes ?? 0;
  }

  /** Moves an urgent commit that is ready to the front, if it has nothing to do with those before it. */
  private letOnePass(): void {
    const { commits } = this;
    const [first] = commits;
    if (!first || this.applied + 1 >= numberOf(first)) return;
    const isPending = (sequence: number): boolean => commits.some(({ ticket }) => ticket.sequence === sequence);
    const at = commits.findIndex(
      ({ urgent, uploaded, ticket, follows }) =>
        urgent && uploaded && !ticket.giveUp && follows?.some(isPending) === false,
    );
    const [before, commit] = [commits[at - 1], commits[at]];
    if (!before || !commit) return;
    // Its batch is acknowledged only with all that came before it.
    if (commit.closes) before.closes = before.closes ? joined(before.closes, commit.closes) : commit.closes;
    commit.closes = undefined;
    for (const { ticket, footprint } of commits.slice(0, at)) {
      const shared = [...commit.footprint.dirs].filter((dir) => footprint.dirs.has(dir)).map(({ id }) => id);
      if (shared.length > 0) ticket.overtaken = [...new Set([...(ticket.overtaken ?? []), ...shared])];
    }
    commit.ticket.sendAs = this.applied + 1;
    commits.splice(at, 1);
    commits.unshift(commit);
  }
}

/** The sequence number that the authority gets. */
export const numberOf = ({ ticket }: Outgoing): number => ticket.sendAs ?? ticket.sequence;

const unsentBytes = (commits: Outgoing[]): number =>
  commits.reduce((sum, { uploaded, bytes }) => (uploaded ? sum : sum + bytes), 0);

const turnsIn = (operations: SealedOperation[]): number =>
  operations.filter(({ author }, i) => i === 0 || author !== operations[i - 1]?.author).length;

const joined = (earlier: BatchEnd, later: BatchEnd): BatchEnd => ({
  number: later.number,
  bytes: earlier.bytes + later.bytes,
  removedEntries: earlier.removedEntries.concat(later.removedEntries),
  removedNodes: earlier.removedNodes.concat(later.removedNodes),
});

class CommitBuilder {
  readonly commit: Commit;
  readonly placed = new Set<Node>();
  private doubted: readonly string[] | undefined;
  private operations = 0;
  private eventBytes = 0;
  private messageBytes = 0;

  constructor(replica: string, sequence: number, heard: number) {
    this.commit = { replica, sequence, heard, parts: [], whereabouts: [] };
  }

  hasRoomFor(operation: Operation): boolean {
    if (this.operations === 0) return true;
    const fits = this.messageBytes + messageBytes(operation) <= COMMIT_MESSAGE_BYTES;
    return fits && this.operations < MAX_COMMIT_OPERATIONS && this.eventBytes < COMMIT_EVENT_BYTES;
  }

  add({ operation, node, dirs, author }: SealedOperation): void {
    const exec = commandOf(author);
    if (typeof author === "object") this.doubt(author);
    const part = this.commit.parts.at(-1);
    if (part && part.exec === exec) part.operations.push(operation);
    else this.commit.parts.push({ exec, operations: [operation] });
    for (const dir of dirs) this.place(dir);
    if (operation.op === "create") this.placed.add(node);
    else if (dirs.length === 0) this.place(node);
    this.operations++;
    this.messageBytes += messageBytes(operation);
    this.eventBytes += EVENT_BYTES_PER_OPERATION + ("name" in operation ? operation.name.length : 0);
    if (operation.op === "rename") this.eventBytes += EVENT_BYTES_PER_OPERATION + operation.toName.length;
  }

  private doubt(execs: readonly string[]): void {
    if (execs === this.doubted) return;
    this.doubted = execs;
    this.commit.doubts = [...new Set([...(this.commit.doubts ?? []), ...execs])].slice(-MAX_DOUBTS);
  }

  /** The authority brings back no more than this of a deleted path, and all of one might not fit in a message. */
  private place(start: Node): void {
    let [depth, bytes] = [0, 0];
    for (let node = start; node.parent && !this.placed.has(node); node = node.parent) {
      if (depth++ > MAX_DEPTH || bytes > MAX_PATH_BYTES) return;
      bytes += node.name.length;
      this.placed.add(node);
      this.commit.whereabouts.push([node.id, node.parent.id, node.name, node.mode, node.uid, node.gid]);
      this.eventBytes += EVENT_BYTES_PER_OPERATION / 2 + node.name.length;
    }
  }
}

function messageBytes(operation: Operation): number {
  if (operation.op === "create") return wireBytes(operation.content, operation.attributes.xattrs);
  if (operation.op === "write") return wireBytes(operation.content);
  const [name = "", value] = (operation.op === "attributes" && operation.change.xattr) || [];
  return wireBytes(EMPTY_CONTENT, [[name, value ?? ""]]);
}
