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
import type { CommitTicket, ToLink } from "./messages.ts";
import type { Node } from "./node.ts";
import type { Batch, SealedOperation } from "./queue.ts";
import type { KnownAuthor } from "./refusals.ts";

const COMMIT_MESSAGE_BYTES = 1024 * 1024;
/** An operation's share of the commit's event, beside its names. */
const EVENT_BYTES_PER_OPERATION = 80;

/** What is kept of an operation, to make sense of its outcome. */
export interface Change {
  node: Node;
  /** The id that the node had then. */
  id: InodeId;
  op: Operation["op"];
  writer: KnownAuthor;
}

/** A commit that the link holds and the authority has not yet applied. */
export interface Outgoing {
  ticket: CommitTicket;
  /** Its chunks are with the authority, or have been given up on. */
  uploaded: boolean;
  changes: Change[];
  /** One of its operations is `late`. */
  late: boolean;
  pinned: Extent[];
  /** Set on the last commit of a batch. */
  closes?: Omit<Batch, "operations">;
}

/** Cuts sealed batches into commits, and holds on to their data until the authority has it. */
export class Outbox {
  readonly commits: Outgoing[] = [];
  bytes = 0;
  operations = 0;
  private sequence = 0;

  constructor(
    private readonly key: string,
    private readonly cache: Cache,
    private readonly send: (message: ToLink) => void,
  ) {}

  /** The commit to send next, once it can go. */
  get ready(): Outgoing | undefined {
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
    let next = 0;
    do {
      const builder = new CommitBuilder(this.key, ++this.sequence, heard);
      const first = next;
      for (let sealed = operations[next]; sealed && builder.hasRoomFor(sealed.operation); sealed = operations[++next]) {
        builder.add(sealed);
      }
      const taken = operations.slice(first, next);
      const chunks = taken.flatMap((sealed) => sealed.chunks);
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
        pinned: chunks.map(([, extent]) => extent),
        closes: next === operations.length ? batch : undefined,
      });
      const locations = chunks.map(([hash, extent]) => locationOf(hash, extent));
      this.send({ type: "commit", sequence: this.sequence, json: JSON.stringify(builder.commit), chunks: locations });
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
    for (const extent of commit.pinned) this.cache.unpin(extent);
    this.operations -= commit.changes.length;
    this.bytes -= commit.closes?.bytes ?? 0;
  }
}

class CommitBuilder {
  readonly commit: Commit;
  private readonly placed = new Set<Node>();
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
