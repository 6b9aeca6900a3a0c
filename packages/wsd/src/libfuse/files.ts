import { constants } from "node:fs";
import { FsError, MAX_NAME_BYTES, type Name } from "../../../dofs/src/index.ts";
import { type Author, authorAmong, suspectsOf } from "../replica/author.ts";
import type { Node } from "../replica/node.ts";
import type { Replica } from "../replica/replica.ts";

/** libfuse renames an open file to such a name in place of deleting it, and deletes that name at the last close. */
export const HIDDEN_NAME = /^\.fuse_hidden[0-9a-f]{16}$/;

export const bytesOf = (text: string): Name => Buffer.from(text).toString("latin1");
export const textOf = (bytes: Name): string => Buffer.from(bytes, "latin1").toString();

/** fuse-native turns bytes that are not UTF-8 into U+FFFD, so such text would be stored as other bytes. */
export function checkText(text: string): void {
  if (text.includes("\ufffd")) throw new FsError("EINVAL", "the libfuse driver takes only UTF-8 names");
}

interface Opened {
  node: Node;
  appends: boolean;
  /** Only a file that is open for reading and writing can be written through a mapping. */
  mappable: boolean;
  opener: Author;
}

/** Finds the nodes behind libfuse's paths and descriptors. */
export class Files {
  /** Deleted files that are still open. The workspace never hears of these names. */
  readonly hidden = new Map<Name, Node>();
  private readonly descriptors = new Map<number, Opened>();
  private readonly numbers = new WeakMap<Node, number>();
  private nextDescriptor = 1;
  private nextNumber = 1;

  constructor(private readonly replica: Replica) {}

  place(path: string): [dir: Node, name: Name] {
    checkText(path);
    const cut = path.lastIndexOf("/");
    const name = bytesOf(path.slice(cut + 1));
    if (name.length > MAX_NAME_BYTES) throw new FsError("ENAMETOOLONG");
    return [this.node(path.slice(0, cut) || "/"), name];
  }

  node(file: string | number): Node {
    if (typeof file === "number") return this.opened(file).node;
    if (file === "/") return this.replica.root;
    const [dir, name] = this.place(file);
    const node = this.hidden.get(name) ?? this.replica.lookup(dir, name);
    if (!node) throw new FsError("ENOENT");
    return node;
  }

  opened(descriptor: number): Opened {
    const opened = this.descriptors.get(descriptor);
    if (!opened) throw new FsError("ESTALE");
    return opened;
  }

  open(node: Node, flags: number): number {
    const [appends, mappable] = [(flags & constants.O_APPEND) !== 0, (flags & constants.O_RDWR) !== 0];
    node.handle++;
    this.descriptors.set(this.nextDescriptor, { node, appends, mappable, opener: this.replica.queue.author });
    return this.nextDescriptor++;
  }

  /** The kernel sends a mapping's pages by any one of the descriptors that the file was mapped through. */
  pageWriter(descriptor: number): Author {
    const { node, opener } = this.opened(descriptor);
    const rivals = [...this.descriptors.values()].filter((one) => one.node === node && one.mappable);
    if (rivals.every((one) => one.opener === opener)) return opener;
    return authorAmong([opener, ...rivals.map((one) => one.opener)].flatMap(suspectsOf));
  }

  release(descriptor: number): void {
    const { node } = this.opened(descriptor);
    this.descriptors.delete(descriptor);
    node.handle--;
    this.replica.view.release(node);
  }

  /** fuse-native has 32 bits for an inode number, in which the ids of different replicas would collide. */
  numberOf(node: Node): number {
    if (!this.numbers.has(node)) this.numbers.set(node, this.nextNumber++);
    return this.numbers.get(node) ?? 0;
  }
}
