import { randomBytes } from "node:crypto";
import type { Content, Name, Time } from "../../../dofs/src/index.ts";
import type { Author } from "../replica/author.ts";
import type { Node } from "../replica/node.ts";
import type { View } from "../replica/view.ts";
import { below, type Seen } from "./disk.ts";

export interface Place {
  dir: Item;
  name: Name;
}

/** A name for something that is in the way, or on its way. */
export const spareName = (): Name => `.wsd-${randomBytes(8).toString("hex")}`;

/** An inode of the folder, and the node that it stands for. */
export class Item {
  readonly children = new Map<Name, Item>();
  places: Place[] = [];
  /** The node's mode and mtime that the folder last showed, however the disk rounded them. */
  shown: { mode: number; mtime: Time } | undefined;
  /** What the file was made from, once the node has other content. */
  superseded: Content | undefined;
  /** The file may differ from what was read though its stamp does not. */
  racy = false;
  /** Written here since the last barrier, perhaps by a mapping or a long write that moves the stamp only once. */
  written = false;
  /** Who last moved its stamp. What a barrier finds later under a stamp that can be trusted is theirs too. */
  author: Author;
  /** The file as it was when the workspace last had no room for it. */
  unsent: Seen | undefined;
  /** How many scans in a row have left its change for the next. */
  timesPutOff = 0;

  constructor(
    public node: Node,
    public seen: Seen,
  ) {}

  get path(): string {
    const [place] = this.places;
    return place ? below(place.dir.path, place.name) : "";
  }

  get base(): Content {
    return this.superseded ?? this.node.content;
  }
}

/**
 * The tree as the folder and the replica last agreed on it. Where the folder differs from it, there is a local
 * change; where the replica does, a remote one. So neither is ever taken for the other.
 */
export class Shadow {
  readonly byKey = new Map<string, Item>();
  readonly byNode = new Map<Node, Item>();
  readonly root: Item;

  constructor(
    private readonly view: View,
    seen: Seen,
  ) {
    this.root = this.add(view.root, seen);
  }

  add(node: Node, seen: Seen): Item {
    const item = new Item(node, seen);
    this.byKey.set(seen.key, item);
    this.hold(item);
    return item;
  }

  /** Records a new look, which may be of another inode that took the item's place. */
  see(item: Item, seen: Seen): void {
    if (this.byKey.get(item.seen.key) === item) this.byKey.delete(item.seen.key);
    this.byKey.set(seen.key, item);
    item.seen = seen;
  }

  standFor(item: Item, node: Node): void {
    this.release(item);
    item.node = node;
    item.shown = undefined;
    this.hold(item);
  }

  link(dir: Item, name: Name, item: Item): void {
    dir.children.set(name, item);
    item.places.push({ dir, name });
  }

  move(from: Place, to: Place, item: Item): void {
    this.link(to.dir, to.name, item);
    this.unlink(from);
  }

  unlink({ dir, name }: Place): void {
    const item = dir.children.get(name);
    if (!item) return;
    dir.children.delete(name);
    item.places = item.places.filter((place) => place.dir !== dir || place.name !== name);
    if (item.places.length > 0) return;
    for (const child of item.children.keys()) this.unlink({ dir: item, name: child });
    if (this.byKey.get(item.seen.key) === item) this.byKey.delete(item.seen.key);
    this.release(item);
  }

  /** The handle keeps a node that was deleted elsewhere, so that a local edit can still bring it back. */
  private hold(item: Item): void {
    this.byNode.set(item.node, item);
    item.node.handle = 1;
  }

  private release({ node }: Item): void {
    this.byNode.delete(node);
    node.handle = 0;
    this.view.release(node);
  }
}
