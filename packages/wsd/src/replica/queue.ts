import {
  type AttributesOperation,
  type Content,
  type ContentTag,
  contentTag,
  EMPTY_CONTENT,
  type Hasher,
  isDirectory,
  type Name,
  type Operation,
  type rules,
  type Time,
} from "../../../dofs/src/index.ts";
import type { Author } from "./author.ts";
import type { Entry } from "./directory.ts";
import type { FileData, SealedChunk } from "./file-data.ts";
import type { Node, Queued } from "./node.ts";

export interface SealedOperation extends Queued {
  operation: Operation;
  chunks: SealedChunk[];
}

/** The operations between two seals. Masks on nodes and entries name a batch by its number. */
export interface Batch {
  number: number;
  operations: SealedOperation[];
  bytes: number;
  /** What can be forgotten once the authority has the batch. */
  removedEntries: [Node, Entry<Node>][];
  removedNodes: Node[];
}

/** What an operation counts for against the cap on pending bytes. */
export const OPERATION_BYTES = 256;

/**
 * Local changes that are not yet sealed, in order. A file's writes and attributes fold into its open create or
 * write. That operation keeps its place in the queue, so a rename after it never arrives before the content.
 */
export class Queue {
  /** The number that the open batch will have. */
  batch = 1;
  /** The data written since the last seal, and `OPERATION_BYTES` for each operation. */
  bytes = 0;
  /** Who the next changes come from. */
  author: Author = undefined;
  removedEntries: [Node, Entry<Node>][] = [];
  private removedNodes: Node[] = [];
  private queued: Queued[] = [];
  /** The last create or write in the queue. */
  private lastOpened: Queued | undefined;

  constructor(
    private readonly data: FileData,
    private readonly hash: Hasher,
  ) {}

  get length(): number {
    return this.queued.length;
  }

  /** Whether a change to `node` would fold into an operation of another author. */
  crossesAuthors(node: Node): boolean {
    return node.open !== undefined && node.open.author !== this.author;
  }

  create(dir: Node, name: Name, node: Node, time: Time): void {
    const { id, attributes } = node;
    const queued = this.push(node, [dir], {
      op: "create",
      time,
      id,
      parent: dir.id,
      name,
      attributes,
      content: EMPTY_CONTENT,
    });
    node.attributesBatch = this.batch;
    node.contentBatch = this.batch;
    // A directory's times follow its entries, so its later changes must keep their place in the queue.
    if (isDirectory(node)) return;
    node.open = queued;
    this.lastOpened = queued;
  }

  link(dir: Node, name: Name, node: Node, time: Time): void {
    this.keep(node);
    this.push(node, [dir], { op: "link", time, id: node.id, parent: dir.id, name });
  }

  unlink(dir: Node, name: Name, node: Node, time: Time): void {
    this.noteRemoved(node);
    const { open } = node;
    if (open?.operation?.op === "create" && !open.needed) {
      // The authority never hears of the file. Only the directory's new time remains.
      open.operation = undefined;
      node.open = undefined;
      this.push(dir, [], { op: "attributes", time, id: dir.id, change: { mtime: time } });
      return;
    }
    this.push(node, [dir], { op: "unlink", time, id: node.id, parent: dir.id, name, tag: "" }).victim = victim(node);
  }

  rename(
    from: [Node, Name],
    to: [Node, Name],
    node: Node,
    other: Node | undefined,
    exchange: boolean,
    time: Time,
  ): void {
    this.keep(node);
    const queued = this.push(node, [from[0], to[0]], {
      op: "rename",
      time,
      id: node.id,
      parent: from[0].id,
      name: from[1],
      toParent: to[0].id,
      toName: to[1],
      displaced: other && { id: other.id, tag: "" },
      exchange: exchange || undefined,
    });
    if (!other) return;
    this.keep(other);
    this.noteRemoved(other);
    queued.victim = victim(other);
  }

  setAttributes(node: Node, change: rules.AttributeChange, time: Time): void {
    const folded = node.open?.operation?.op;
    if (folded === "create") return;
    node.attributesBatch = this.batch;
    // An open write carries the final mtime, which this later operation must not replace with an older one.
    const sent: AttributesOperation["change"] = folded ? { ...change, mtime: undefined } : change;
    this.push(node, [], { op: "attributes", time, id: node.id, change: sent });
  }

  /** Call before the node's content changes. */
  write(node: Node, time: Time, overwrites: boolean): void {
    node.contentBatch = this.batch;
    const operation = node.open?.operation;
    // What was written since the operation took its place may be the only copy of the bytes that go now.
    const isLate = overwrites && node.open !== this.lastOpened && node.draft?.cutAt !== 0;
    if (operation?.op === "write" && isLate) operation.late = true;
    if (node.open) {
      node.open.overwrites ||= overwrites && operation?.op === "write";
      return;
    }
    node.open = this.push(node, [], {
      op: "write",
      time,
      id: node.id,
      base: "",
      content: EMPTY_CONTENT,
      mtime: time,
    });
    node.open.overwrites = overwrites;
    this.lastOpened = node.open;
  }

  /** Closes the open batch: hashes what was written, and completes each operation. */
  seal(): Batch {
    const operations: SealedOperation[] = [];
    for (const queued of this.queued) {
      const { operation, node } = queued;
      if (!operation) continue;
      let chunks: SealedChunk[] = [];
      if (operation.op === "write") operation.base = this.tag(node.content);
      if (node.open === queued) {
        chunks = this.data.seal(node);
        node.open = undefined;
      }
      if (operation.op === "create") {
        operation.content = node.content;
        if (!isDirectory(node)) operation.attributes = node.attributes;
      } else if (operation.op === "write") {
        Object.assign(operation, { id: node.id, content: node.content, mtime: node.mtime, time: node.ctime });
      } else if (queued.victim) {
        const tag = this.tag(queued.victim.content ?? queued.victim.node.content);
        if (operation.op === "unlink") operation.tag = tag;
        else if (operation.op === "rename" && operation.displaced) operation.displaced.tag = tag;
      }
      const { author, dirs, victim, overwrites } = queued;
      operations.push({ operation, author, node, dirs, victim, overwrites, chunks });
    }
    const { bytes, removedEntries, removedNodes } = this;
    this.queued = [];
    this.bytes = 0;
    this.removedEntries = [];
    this.removedNodes = [];
    return { number: this.batch++, operations, bytes, removedEntries, removedNodes };
  }

  private push(node: Node, dirs: Node[], operation: Operation): Queued {
    const { author } = this;
    const queued: Queued = { operation, author, node, dirs, victim: undefined, needed: false, overwrites: false };
    this.queued.push(queued);
    this.bytes += OPERATION_BYTES;
    return queued;
  }

  private keep(node: Node): void {
    if (node.open) node.open.needed = true;
  }

  private noteRemoved(node: Node): void {
    if (node.nlink === 0) this.removedNodes.push(node);
  }

  private tag(content: Content): ContentTag {
    return contentTag(content, this.hash);
  }
}

const victim = (node: Node): Queued["victim"] => ({ node, content: node.open ? undefined : node.content });
