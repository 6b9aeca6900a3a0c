/** The receiver's tree as the merge will leave it: its own entries, and a node for each name that changes. */
import type { TreeEntry } from "../../../core/src/peer.ts";
import { decodeName, isDirectory, type Name, NO_INODE } from "../../../dofs/src/index.ts";
import { joinPath } from "../../../vfs/src/paths.ts";
import type { Change } from "./matching.ts";
import { checkSize, type SideTree } from "./trees.ts";
import type { State } from "./versions.ts";

export interface Node {
  /** What the receiver has now. Without it, the node is new. */
  ours?: TreeEntry;
  theirs?: TreeEntry;
  /** The source's change that it comes from. */
  change?: Change;
  /** Undefined if ours stays as it is. */
  state?: State;
  /** It leaves its place, and has no new one yet. */
  leaving?: boolean;
  /** Its new place. */
  at?: [dir: Node, name: Name];
  gone?: boolean;
  /** For a folder that met another of the same name: the one that took in its entries. */
  into?: Node;
  /** For a folder: what has been put in it. */
  arrivals?: Map<Name, Node>;
}

export const isFolder = (node: Node): boolean => isDirectory(node.state ?? node.ours ?? { mode: 0 });
export const staysPut = ({ leaving, at, gone }: Node): boolean => !(leaving || at || gone);

export class Layout {
  private readonly nodes: Node[] = [];
  private readonly byEntry = new Map<TreeEntry, Node>();

  constructor(readonly ours: SideTree) {}

  /** The nodes in which the tree will differ. */
  get touched(): Node[] {
    return this.nodes.filter(({ ours, gone, at, state }) => (gone ? ours : at || (ours && state)));
  }

  nodeOf(entry: TreeEntry): Node {
    const node = this.byEntry.get(entry) ?? this.add({ ours: entry });
    this.byEntry.set(entry, node);
    return node;
  }

  add(node: Node): Node {
    checkSize(this.nodes.push(node) / 2);
    return node;
  }

  async parentOf({ at, ours }: Node): Promise<Node | undefined> {
    const dir = at || !ours || ours.parent === NO_INODE ? undefined : await this.ours.first(ours.parent);
    return at?.[0] ?? (dir && this.nodeOf(dir));
  }

  async occupant(dir: Node, name: Name): Promise<Node | undefined> {
    const arrived = dir.arrivals?.get(name);
    const entry = arrived || !dir.ours ? undefined : await this.ours.child(dir.ours.id, name);
    return arrived ?? (entry && staysPut(this.nodeOf(entry)) ? this.nodeOf(entry) : undefined);
  }

  /** With the names that they have in it. */
  async *childrenOf(dir: Node): AsyncGenerator<[Name, Node], undefined> {
    for await (const entry of dir.ours ? this.ours.list(dir.ours.id) : []) {
      if (staysPut(this.byEntry.get(entry) ?? {})) yield [entry.name, this.nodeOf(entry)];
    }
    yield* [...(dir.arrivals ?? [])];
  }

  put(node: Node, dir: Node, name: Name): void {
    this.lift(node);
    dir.arrivals ??= new Map();
    dir.arrivals.set(name, node);
    [node.at, node.leaving] = [[dir, name], false];
  }

  /** Takes it out of its place. */
  lift(node: Node): void {
    node.at?.[0].arrivals?.delete(node.at[1]);
    [node.at, node.leaving] = [undefined, true];
  }

  /** With all that it holds. */
  async remove(top: Node): Promise<void> {
    const doomed = [top];
    for (const node of doomed) {
      if (isFolder(node)) for await (const [, child] of this.childrenOf(node)) doomed.push(child);
      this.lift(node);
      node.gone = true;
    }
  }

  /** Where it will be. */
  async pathOf(node: Node): Promise<string> {
    const names: Name[] = [];
    const passed = new Set<Node>();
    for (let at: Node | undefined = node; at && !passed.has(at); at = await this.parentOf(at)) {
      passed.add(at);
      names.push(at.at?.[1] ?? at.ours?.name ?? "…");
    }
    return names.reduceRight((path, name) => (name === "" ? path : joinPath(path, decodeName(name))), "/");
  }
}
