import {
  type Attributes,
  CHUNK_SIZE,
  type Content,
  checkContent,
  chunkAt,
  EMPTY_CONTENT,
  FsError,
  type Hasher,
  IDS_PER_LEASE,
  isDirectory,
  isFile,
  leaseOf,
  MAX_COMMIT_OPERATIONS,
  type Name,
  rules,
  type SyncReply,
  type Time,
  timeFromMs,
  WORKSPACE,
  windowOf,
} from "../../../dofs/src/index.ts";
import { commandOf } from "./author.ts";
import { Cache } from "./cache.ts";
import { ChunkFetcher } from "./chunk-fetcher.ts";
import { CommitTimer } from "./commit-timer.ts";
import type { Directory } from "./directory.ts";
import { FileData } from "./file-data.ts";
import { localPaths } from "./local-paths.ts";
import { Lookahead } from "./lookahead.ts";
import type { ToLink, ToReplica } from "./messages.ts";
import { Node } from "./node.ts";
import { Outbox } from "./outbox.ts";
import { OPERATION_BYTES, Queue } from "./queue.ts";
import type { KnownAuthor } from "./refusals.ts";
import { Room } from "./room.ts";
import { isAligned, sharedLength } from "./sharing.ts";
import { SyncState } from "./sync-state.ts";
import { type Reader, syncedTree, unsyncedTree } from "./trees.ts";
import { Unfilled } from "./unfilled.ts";
import { UseLog } from "./use-log.ts";
import { View } from "./view.ts";
import { WAIT_FOR_DATA } from "./wait.ts";
import { Wants } from "./wants.ts";

export interface ReplicaSetup {
  key: string;
  /** The replica's number, which is its lease of inode ids. */
  lease: number;
  /** The reply to a request for `/workspace`. */
  first: SyncReply;
  /** An empty folder for file data. */
  folder: string;
  maxCacheBytes: number;
  maxPendingBytes: number;
  /** How long changes gather before they start on their way, unless a barrier or their amount starts them sooner. */
  commitDelayMs?: number;
  /** How much unsent data of other writers a command still waits for. */
  bulkBytes?: number;
  /** Globs for the paths that stay on this machine. */
  local?: readonly string[];
}

const SEAL_AFTER_BYTES = 128 * 1024 * 1024;

/**
 * A cache of the workspace's tree, and a queue of changes to it. Every call answers at once from memory or from
 * the cache folder, or throws `Wait`. It does no networking and keeps no timer: its driver passes messages to and
 * from the link, and calls `advance` after each piece of work and when `dueAt` comes.
 */
export class Replica {
  readonly view: View;
  readonly data: FileData;
  readonly sync: SyncState;
  readonly queue: Queue;
  private readonly timer: CommitTimer;
  private readonly unfilled: Unfilled;
  private readonly room: Room;
  private readonly cache: Cache;
  private readonly fetcher: ChunkFetcher;
  private readonly wants = new Wants((id) => this.view.nodes.get(id));
  private readonly lookahead: Lookahead;
  private readonly outbox: Outbox;
  private readonly tree: rules.Tree<Node>;
  private readonly unsyncedTree: rules.Tree<Node>;
  private readonly isLocalPath: ((path: Name) => boolean) | undefined;
  private nextId: number;
  private clockMs = 0;
  private clockTime: Time = [0, 0];

  constructor(
    private readonly setup: ReplicaSetup,
    send: (message: ToLink) => void,
    hash: Hasher,
    private readonly now: () => number = Date.now,
  ) {
    const root = setup.first.inodes.find((row) => row.id === WORKSPACE);
    if (!root) throw new Error("the authority did not send /workspace");
    this.nextId = setup.lease * IDS_PER_LEASE;
    this.cache = new Cache(setup.folder, setup.maxCacheBytes, hash);
    this.fetcher = new ChunkFetcher(this.cache, send, now);
    this.timer = new CommitTimer(now, setup.commitDelayMs);
    this.unfilled = new Unfilled(this.cache);
    this.outbox = new Outbox(setup.key, this.cache, this.unfilled, send, setup.bulkBytes);
    const sending = { seal: () => void this.sync.seal(), carries: (node: Node) => this.outbox.carries(node) };
    this.data = new FileData(this.cache, this.fetcher, this.unfilled, sending, hash);
    this.queue = new Queue(this.data, hash);
    this.view = new View(root, this.data, this.wants);
    const uses = new UseLog(this.timer.delayMs, now);
    this.lookahead = new Lookahead(this.view.nodes, this.wants, this.fetcher, this.cache, uses, now);
    this.sync = new SyncState(setup.first, this.view, this.wants, this.lookahead, this.queue, this.outbox, send, now);
    const reader: Reader = {
      child: (dir, name) => this.lookup(dir, name),
      isEmpty: (dir) => dir.entries?.count === 0 && this.list(dir).count === 0,
    };
    this.tree = syncedTree(reader, this.root, this.queue);
    this.unsyncedTree = unsyncedTree(this.tree, (dir, name) => {
      this.wants.entry(dir, name);
      this.sync.stir();
    });
    this.isLocalPath = setup.local?.length ? localPaths(setup.local) : undefined;
    this.room = new Room(setup.maxPendingBytes, this.queue, this.outbox, this.sync, now);
  }

  get root(): Node {
    return this.view.root;
  }

  /** When `advance` must next be called, or Infinity. */
  get dueAt(): number {
    return Math.min(this.timer.dueAt, this.lookahead.uses.dueAt);
  }

  get pendingBytes(): number {
    return this.room.pendingBytes;
  }

  get sending(): boolean {
    return this.outbox.commits.length > 0;
  }

  get online(): boolean {
    return this.room.online;
  }

  receive(message: ToReplica): void {
    this.sync.stir();
    this.lookahead.stir();
    if (message.type === "reply") this.sync.receive(message.reply);
    else if (message.type === "uploaded") this.outbox.uploaded(message.sequence, message.giveUp);
    else if (message.type === "chunks") this.fetcher.receive(message);
    else if (message.type === "filled") this.unfilled.receive(new Map(message.windows));
    else if (message.type === "poke") this.sync.poke();
    else if (message.type === "online") this.room.online = message.online;
    else if (message.type === "flush") this.sync.flush(message.token, message.exec);
    else if (message.type === "catchUp") this.sync.catchUp(message.token, message.rev);
  }

  /** Seals the open batch if it is due, and lets sync take its next step. */
  advance(): void {
    const { queue } = this;
    if (queue.length === 0) this.timer.stop();
    else if (this.timer.dueAt === Infinity) this.timer.start();
    else if (
      queue.length >= MAX_COMMIT_OPERATIONS ||
      queue.bytes >= SEAL_AFTER_BYTES ||
      this.now() >= this.timer.dueAt
    ) {
      this.sync.seal();
      this.timer.stop();
    }
    this.sync.advance();
  }

  time(): Time {
    const ms = this.now();
    if (ms !== this.clockMs) {
      this.clockMs = ms;
      this.clockTime = timeFromMs(ms);
    }
    return this.clockTime;
  }

  lookup(dir: Node, name: Name): Node | undefined {
    const { entries } = dir;
    if (!entries) throw new FsError("ENOTDIR");
    // Making a tree looks up every name in it, which tells nothing of what will be read.
    if (leaseOf(dir.id) !== this.setup.lease) this.lookahead.uses.directory(dir);
    const entry = entries.byName.get(name);
    if (entry || entries.knows(name)) return entry?.node;
    this.wants.entry(dir, name);
    this.wants.listing(dir);
    this.sync.stir();
    throw WAIT_FOR_DATA;
  }

  list(dir: Node): Directory<Node> {
    if (!dir.entries) throw new FsError("ENOTDIR");
    this.lookahead.uses.directory(dir);
    if (dir.entries.complete) return dir.entries;
    this.wants.listing(dir);
    this.sync.stir();
    throw WAIT_FOR_DATA;
  }

  /** A node with no name. `link` gives it one, and only then does the authority hear of it. */
  createNameless(attributes: Attributes, content: Content = EMPTY_CONTENT): Node {
    checkContent(attributes, content);
    if (this.nextId >= (this.setup.lease + 1) * IDS_PER_LEASE) {
      throw new FsError("ENOSPC", "this daemon has used up its inode ids; restart it");
    }
    const node = new Node(this.nextId++, attributes, content);
    if (node.entries) node.entries.complete = true;
    return node;
  }

  create(dir: Node, name: Name, attributes: Attributes, content?: Content): Node {
    const node = this.createNameless(attributes, content);
    this.link(dir, name, node);
    return node;
  }

  link(dir: Node, name: Name, node: Node): void {
    const isNew = node.parent === undefined;
    if (!isNew && node.nlink === 0) throw new FsError("ENOENT");
    const time = this.time();
    const local = this.isLocal(dir, name);
    if (!isNew && local !== node.local) throw new FsError("EXDEV");
    node.local = local;
    if (local) {
      rules.link(this.unsyncedTree, dir, name, node, time);
      return;
    }
    this.sealIfCrossed(node);
    this.room.reserve(OPERATION_BYTES);
    rules.link(this.tree, dir, name, node, time);
    if (!isNew) {
      this.queue.link(dir, name, node, time);
      return;
    }
    this.view.nodes.set(node.id, node);
    this.queue.create(dir, name, node, time);
    this.queue.bytes += this.data.allocatedBytes(node);
  }

  /** Removes a file's name, or an empty directory. */
  unlink(dir: Node, name: Name): void {
    const time = this.time();
    const node = this.lookup(dir, name);
    this.sealIfCrossed(node);
    if (node) this.data.requireFilled(node);
    if (!node?.local) this.room.checkCap();
    if (node && !node.local && node.size > 0) this.sync.refusals.checkDestroy(this.writer, node);
    if (node?.local) rules.unlink(this.unsyncedTree, dir, name, time);
    else this.queue.unlink(dir, name, rules.unlink(this.tree, dir, name, time), time);
  }

  rename(
    dir: Node,
    name: Name,
    toDir: Node,
    toName: Name,
    how: "replace" | "noreplace" | "exchange" = "replace",
  ): void {
    const node = this.lookup(dir, name);
    const other = this.lookup(toDir, toName);
    if (!node) throw new FsError("ENOENT");
    if (other && how === "noreplace") throw new FsError("EEXIST");
    if (node === other) return;
    const time = this.time();
    const move = how === "exchange" ? rules.exchange : rules.rename;
    // Local paths act as another filesystem, so `mv` copies in and out of them.
    const crosses =
      this.isLocal(dir, name) !== this.isLocal(toDir, toName) || (node.local && !this.isLocal(toDir, toName));
    if (crosses || (!node.local && toDir.local) || (other && other.local !== node.local)) throw new FsError("EXDEV");
    if (node.local) {
      move(this.unsyncedTree, dir, name, toDir, toName, time);
      return;
    }
    this.sealIfCrossed(node);
    this.sealIfCrossed(other);
    if (other) this.data.requireFilled(other);
    this.room.checkCap();
    this.sync.refusals.checkDestroy(this.writer, other, node);
    move(this.tree, dir, name, toDir, toName, time);
    this.queue.rename([dir, name], [toDir, toName], node, other, how === "exchange", time);
  }

  setAttributes(node: Node, change: rules.AttributeChange): void {
    const time = this.time();
    this.sealIfCrossed(node);
    if (node.nlink === 0 || node.local) {
      rules.setAttributes(this.unsyncedTree, node, change, time);
      return;
    }
    if (change.xattr?.[1]) this.room.reserve(change.xattr[1].length);
    else this.room.checkCap();
    rules.setAttributes(this.tree, node, change, time);
    this.queue.setAttributes(node, change, time);
  }

  write(node: Node, offset: number, bytes: Uint8Array): void {
    if (!node.local) this.room.reserve(bytes.length);
    const rest = (offset + bytes.length) % CHUNK_SIZE;
    const crosses = rest > 0 && rest < bytes.length && offset + bytes.length <= node.size;
    // A writer that is not aligned never stops between two windows, so the batch that is due ends within its write.
    if (crosses && this.timer.overdue && this.data.closesLastGap(node, offset)) {
      this.writeRange(node, offset, bytes.subarray(0, -rest));
      this.sync.seal();
      this.timer.stop();
      this.writeRange(node, offset + bytes.length - rest, bytes.subarray(-rest));
    } else this.writeRange(node, offset, bytes);
  }

  truncate(node: Node, size: number): void {
    const cut = (): void => this.data.truncate(node, size);
    this.changeContent(node, Math.min(size, node.size), Math.max(size, node.size), cut, { resizes: true });
  }

  /** Turns a range into zeros, leaving the size alone. */
  punch(node: Node, start: number, length: number): void {
    const end = Math.min(node.size, start + length);
    if (start < end) this.changeContent(node, start, end, () => this.data.punch(node, start, end));
  }

  /** Copies up to `length` bytes and returns how many. Whole windows are shared, not read. */
  copy(source: Node, from: number, target: Node, to: number, length: number): number {
    const total = Math.min(length, source.size - from);
    if (total <= 0) return 0;
    const copy = { source, from, target, to, length: total };
    if (isAligned(copy) && source.open && total >= CHUNK_SIZE) this.sync.seal();
    const shared = sharedLength(copy);
    const { content } = source;
    if (shared > 0) {
      this.data.requireFilled(source);
      this.room.reserve(OPERATION_BYTES);
      this.changeContent(target, to, to + shared, () => {
        for (let at = 0; at < shared; at += CHUNK_SIZE) {
          const end = to + Math.min(shared, at + CHUNK_SIZE);
          this.data.share(target, windowOf(to + at), chunkAt(content, windowOf(from + at)), end);
        }
      });
      return shared;
    }
    const bytes = Buffer.allocUnsafe(Math.min(total, CHUNK_SIZE - (from % CHUNK_SIZE)));
    this.data.read(source, from, bytes);
    this.write(target, to, bytes);
    return bytes.length;
  }

  /** Gives a file, in one step, the draft that was written into a stand-in with the file's content. */
  adopt(node: Node, standIn: Node, bytes: number): void {
    if (node.draft) this.sync.seal();
    if (bytes > 0) this.room.reserve(bytes);
    this.changeContent(node, 0, 0, () => {
      [node.draft, standIn.draft] = [standIn.draft, undefined];
      if (node.open) this.queue.bytes += bytes;
    });
  }

  /** Starts all changes on their way, and returns what to pass to `checkDurable`. */
  startSync(): number {
    return this.sync.seal();
  }

  /** Returns once the authority has the batch. Fails if it refused a change to the node, or for the root, any. */
  checkDurable(batch: number, node: Node): void {
    if (this.view.acknowledged < batch) throw WAIT_FOR_DATA;
    this.sync.refusals.tell(this.writer, node === this.root ? undefined : node);
  }

  space(maxAgeMs: number): ReturnType<Room["space"]> {
    return this.room.space(maxAgeMs);
  }

  close(): void {
    this.cache.close();
  }

  private get writer(): KnownAuthor {
    return commandOf(this.queue.author);
  }

  private writeRange(node: Node, offset: number, bytes: Uint8Array): void {
    const { data } = this;
    const end = offset + bytes.length;
    // Only a commit fills gaps, and an append never covers them.
    const leaveGaps = offset < node.size && node.nlink > 0 && !node.local && this.online;
    const hadGap = data.hasGap(node, windowOf(offset));
    const write = (): void => {
      const pending = data.write(node, offset, bytes, leaveGaps);
      if (node.open) this.queue.bytes += pending;
    };
    this.changeContent(node, offset, end, write, { leaveGaps });
    const hasGap = data.hasGap(node, windowOf(end - 1));
    if (hadGap || hasGap) this.timer.overwrote(hasGap);
  }

  private changeContent(
    node: Node,
    start: number,
    end: number,
    change: () => void,
    { resizes = false, leaveGaps = false } = {},
  ): void {
    if (!isFile(node)) throw new FsError(isDirectory(node) ? "EISDIR" : "EINVAL");
    this.sealIfCrossed(node);
    if (!node.local && !node.open) this.room.checkCap();
    const synced = !node.local && (node.nlink > 0 || node.lost);
    const overwrites = start < node.size;
    this.sync.refusals.checkWrite(node, this.writer, resizes && end === node.size && start === 0);
    if (synced && overwrites) this.sync.refusals.checkDestroy(this.writer, node);
    // Growing a file leaves its last window as it is.
    this.data.prepare(node, resizes && !overwrites ? 0 : start, end, leaveGaps);
    this.room.onDisk(() => {
      const time = this.time();
      const { size } = node;
      rules.stamp(synced ? this.tree : this.unsyncedTree, node, time);
      node.mtime = time;
      if (synced) this.queue.write(node, time, overwrites);
      try {
        change();
      } catch (error) {
        // An append that is tried again must not find half of itself in the file.
        if (node.size > size) this.data.truncate(node, size);
        throw error;
      }
    });
  }

  private isLocal(dir: Node, name: Name): boolean {
    return dir.local || (this.isLocalPath?.(dir.parent ? `${dir.path}/${name}` : name) ?? false);
  }

  private sealIfCrossed(node: Node | undefined): void {
    if (node && this.queue.crossesAuthors(node)) this.sync.seal();
  }
}
