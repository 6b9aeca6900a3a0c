import {
  type Content,
  compareTimes,
  fileType,
  type InodeId,
  type InodeState,
  type Listing,
  type Name,
  NO_INODE,
  type SyncReply,
  sameContent,
  sameXattrs,
  WORKSPACE,
} from "../../../dofs/src/index.ts";
import { compactRow } from "./compact.ts";
import type { Directory } from "./directory.ts";
import type { FileData } from "./file-data.ts";
import { Node } from "./node.ts";
import type { Batch } from "./queue.ts";
import type { Wants } from "./wants.ts";

/** Hears of each change that did not come through the driver, so that the driver can drop what it cached. */
export interface RemoteObserver {
  /** `content` is what the node held before, if its bytes changed. */
  nodeChanged(node: Node, content: Content | undefined): void;
  entryChanged(dir: Node, name: Name, before: Node | undefined, after: Node | undefined): void;
}

/**
 * The nodes in memory, and how the authority's rows get into them. A node or entry with local changes on their
 * way is masked: its row is set aside and asked for again once the authority has those changes. So a row never
 * undoes local work, and never turns into a local change.
 */
export class View {
  readonly nodes = new Map<InodeId, Node>();
  /** Deleted files that the driver still holds. */
  readonly orphans = new Set<Node>();
  /** The authority has not been told of one of them. */
  hasNewOrphan = false;
  /** The authority spares the chunks of one that is closed by now. */
  hasFreedOrphan = false;
  readonly root: Node;
  /** The last batch that the authority has applied. */
  acknowledged = 0;
  observer: RemoteObserver | undefined;
  private rows = new Map<InodeId, InodeState>();
  private removed: Node[] = [];

  constructor(
    root: InodeState,
    private readonly data: FileData,
    private readonly wants: Wants,
  ) {
    this.root = this.add(root);
  }

  isMasked(item: { batch: number } | undefined): boolean {
    return item !== undefined && item.batch > this.acknowledged;
  }

  acknowledge({ number, removedEntries, removedNodes }: Omit<Batch, "operations">): void {
    this.acknowledged = number;
    for (const [dir, entry] of removedEntries) if (!this.isMasked(entry)) dir.entries?.prune(entry);
    this.removed = this.removed.concat(removedNodes);
  }

  /** The authority has every change to the node, though not yet the whole of their batch. */
  unmask(node: Node): void {
    node.batch = node.attributesBatch = node.contentBatch = this.acknowledged;
    const entry = node.parent?.entries?.byName.get(node.name);
    if (entry?.node === node) entry.batch = this.acknowledged;
  }

  /** After a conflict, the node stands for another inode: its conflict copy, or what it merged with. */
  reidentify(node: Node, id: InodeId): void {
    if (node.id === id || this.nodes.has(id)) return;
    if (this.nodes.get(node.id) === node) this.nodes.delete(node.id);
    node.id = id;
    this.nodes.set(id, node);
    this.wants.node(node);
    // Its name may be that of an earlier copy, which the echo does not mention.
    if (node.parent) this.wants.entry(node.parent, node.name);
    if (node.entries) this.wants.relist(node);
    this.observer?.nodeChanged(node, undefined);
  }

  /** `asked` are the entries that the request named. Other names that were never looked at are not kept. */
  apply(reply: SyncReply, asked: ReadonlyMap<Node, ReadonlySet<Name>>): void {
    this.rows = new Map(reply.inodes.map((row) => [row.id, row]));
    for (const row of reply.inodes) {
      const node = this.nodes.get(row.id);
      if (node && fileType(node) === fileType(row)) this.update(node, row);
      else if (node) this.nodes.delete(row.id);
    }
    for (const [parent, name, child] of reply.entries) {
      const dir = this.nodes.get(parent);
      if (dir?.entries && (dir.entries.knows(name) || asked.get(dir)?.has(name))) {
        this.setEntry(dir, dir.entries, name, child);
      }
    }
    for (const listing of reply.listings) this.applyListing(this.nodes.get(listing.dir), listing);
    for (const id of reply.gone) this.markGone(this.nodes.get(id));
    this.askAgain(reply);
    for (const node of this.removed.splice(0)) this.release(node);
    this.rows = new Map();
  }

  /** Frees a deleted node once neither the driver nor sync needs it. */
  release(node: Node): void {
    if (node.nlink > 0) return;
    if (node.handle !== 0) {
      if (node.content.chunks.length === 0 || this.orphans.has(node)) return;
      this.orphans.add(node);
      this.hasNewOrphan = true;
      return;
    }
    if (this.orphans.delete(node)) this.hasFreedOrphan = true;
    if (!node.open) this.data.discard(node);
    if (!this.isMasked(node) && !this.wants.nodes.has(node) && this.nodes.get(node.id) === node)
      this.nodes.delete(node.id);
  }

  private add(row: InodeState): Node {
    const compact = compactRow(row);
    const node = new Node(row.id, compact, compact.content);
    node.nlink = row.nlink;
    this.nodes.set(row.id, node);
    if (node.entries) this.wants.unlisted.push(node);
    return node;
  }

  private update(node: Node, row: InodeState): void {
    const masked = this.isMasked(node);
    let changed = false;
    let oldContent: Content | undefined;
    if (masked) this.wants.node(node, this.lacksOnlyTimes(node, row));
    if (node.attributesBatch <= this.acknowledged) {
      changed = node.mode !== row.mode || node.uid !== row.uid || node.gid !== row.gid;
      changed ||= !sameXattrs(node.xattrs, row.xattrs);
      node.mode = row.mode;
      node.uid = row.uid;
      node.gid = row.gid;
      node.xattrs = row.xattrs;
    }
    // An unlinked file may have a draft that was never queued. It stays for as long as the delete does.
    const takesContent = node.contentBatch <= this.acknowledged && !(masked && node.nlink === 0);
    if (takesContent && (node.draft || !sameContent(node.content, row.content))) {
      oldContent = node.content;
      this.data.discard(node);
      node.content = row.content;
      node.mtime = row.mtime;
    }
    if (!masked) {
      changed ||= node.nlink !== row.nlink || compareTimes(node.ctime, row.ctime) !== 0;
      changed ||= compareTimes(node.mtime, row.mtime) !== 0 || compareTimes(node.atime, row.atime) !== 0;
      // The kernel treats a removed directory as dead for good, so one that comes back needs a new handle.
      if (node.nlink === 0 && node.entries) node.handle = 0;
      node.nlink = row.nlink;
      node.atime = row.atime;
      node.mtime = row.mtime;
      node.ctime = row.ctime;
      node.lost = false;
      this.orphans.delete(node);
    }
    if (node.entries?.wasGone) {
      node.entries.wasGone = false;
      this.wants.relist(node);
    }
    if (changed || oldContent) this.observer?.nodeChanged(node, oldContent);
  }

  /** Whether the row of a masked directory sets aside only the times that the changes on their way will replace. */
  private lacksOnlyTimes(node: Node, row: InodeState): boolean {
    const changedHere = Math.max(node.attributesBatch, node.entries?.reshapedBatch ?? Infinity);
    return changedHere <= this.acknowledged && node.nlink === row.nlink && compareTimes(node.atime, row.atime) === 0;
  }

  private setEntry(dir: Node, entries: Directory<Node>, name: Name, child: InodeId): void {
    const entry = entries.byName.get(name);
    const row = this.rows.get(child);
    if (entry?.node?.local) return;
    if (this.isMasked(entry) || (child !== NO_INODE && !row)) {
      this.wants.entry(dir, name);
      return;
    }
    const before = entry?.node;
    const after = row && (this.nodes.get(child) ?? this.add(row));
    const known = entries.knows(name);
    if (after && child !== WORKSPACE && !(after.entries && this.hasPendingMove(after))) {
      after.parent = dir;
      after.name = name;
    }
    entries.prune(entries.set(name, after));
    if (known && before !== after) this.observer?.entryChanged(dir, name, before, after);
  }

  /** A directory that was moved here keeps its local place until the authority has ruled on the move. */
  private hasPendingMove(node: Node): boolean {
    const entry = node.parent?.entries?.byName.get(node.name);
    return entry?.node === node && this.isMasked(entry);
  }

  private applyListing(dir: Node | undefined, { after, entries: listed, done }: Omit<Listing, "dir">): void {
    const entries = dir?.entries;
    if (!dir || !entries) return;
    const last = listed.at(-1)?.[0] ?? after;
    if (entries.byName.size > 0) {
      const present = new Set(listed.map(([name]) => name));
      for (const { name, node } of entries.byName.values()) {
        if (name <= after || (!done && name > last) || present.has(name)) continue;
        this.setEntry(dir, entries, name, NO_INODE);
        if (node && !node.local) this.wants.node(node);
      }
    }
    for (const [name, child] of listed) this.setEntry(dir, entries, name, child);
    if (after <= entries.listedTo) {
      if (last > entries.listedTo) entries.listedTo = last;
      entries.complete ||= done;
    }
    if (entries.relistFrom !== undefined && after <= entries.relistFrom) entries.relistFrom = done ? undefined : last;
  }

  private markGone(node: Node | undefined): void {
    if (!node) return;
    if (node.entries) {
      this.applyListing(node, { after: "", entries: [], done: true });
      node.entries.wasGone = true;
    }
    if (this.isMasked(node)) {
      this.wants.node(node);
      return;
    }
    this.dropLocalEntries(node);
    if (node.nlink > 0) {
      node.nlink = 0;
      node.lost = true;
      this.observer?.nodeChanged(node, undefined);
    }
    this.removed.push(node);
  }

  /** Local files go with a directory that someone else deleted. */
  private dropLocalEntries(gone: Node): void {
    const dirs = [gone];
    for (const dir of dirs) {
      for (const { name, node } of dir.entries?.byName.values() ?? []) {
        if (!node?.local) continue;
        dir.entries?.set(name, undefined);
        node.nlink = node.entries ? 0 : node.nlink - 1;
        this.removed.push(node);
        this.observer?.entryChanged(dir, name, node, undefined);
        if (node.entries) dirs.push(node);
      }
    }
  }

  private askAgain({ deferred, reset }: SyncReply): void {
    for (const id of deferred.inodes) {
      const node = this.nodes.get(id);
      if (node) this.wants.node(node);
    }
    for (const [parent, name] of deferred.entries) {
      const dir = this.nodes.get(parent);
      if (dir?.entries?.knows(name)) this.wants.entry(dir, name);
    }
    if (!reset) return;
    for (const node of this.nodes.values()) {
      this.wants.node(node);
      const { entries } = node;
      if (entries && (entries.complete || entries.listedTo !== "" || entries.byName.size > 0)) this.wants.relist(node);
    }
  }
}
