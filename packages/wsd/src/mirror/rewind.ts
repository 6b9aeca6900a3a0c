import { isDirectory } from "../../../dofs/src/index.ts";
import type { Node } from "../replica/node.ts";
import type { Replica } from "../replica/replica.ts";
import type { Item, Place } from "./shadow.ts";

/**
 * A local change was made on what the folder showed, and the replica may have moved on since. This takes the rows
 * that the change touches back to that state, as if the news had not come yet. The authority then rules on the
 * change as on any other, and its answer puts the rows right.
 */
export class Rewind {
  /** The last batch that holds such a change. Until it is acknowledged, the replica is no guide for the folder. */
  batch = 0;
  private undo: (() => void)[] = [];

  constructor(private readonly replica: Replica) {}

  /** Runs a change that starts with calls to `entry` and `content`. If it fails, they are taken back. */
  during<T>(change: () => T): T {
    this.undo = [];
    try {
      const result = change();
      if (this.undo.length > 0) this.batch = this.replica.queue.batch;
      return result;
    } catch (error) {
      for (const undo of this.undo.reverse()) undo();
      throw error;
    }
  }

  entry({ dir, name }: Place): void {
    const wanted = dir.children.get(name)?.node;
    const present = this.replica.lookup(dir.node, name);
    this.alive(dir.node);
    if (wanted) this.alive(wanted);
    if (present === wanted) return;
    dir.node.entries?.set(name, wanted);
    this.undo.push(() => dir.node.entries?.set(name, present));
  }

  content(item: Item): void {
    const { node, superseded } = item;
    const { content } = node;
    this.alive(node);
    if (!superseded) return;
    node.content = superseded;
    item.superseded = undefined;
    this.undo.push(() => {
      node.content = content;
      item.superseded = superseded;
    });
  }

  alive(node: Node): void {
    if (node.nlink > 0) return;
    node.nlink = isDirectory(node) ? 2 : 1;
    this.undo.push(() => {
      node.nlink = 0;
    });
  }
}
