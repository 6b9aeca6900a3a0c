import { FsError } from "../../../dofs/src/index.ts";
import type { Node } from "../replica/node.ts";
import type { View } from "../replica/view.ts";
import { ROOT_HANDLE } from "./protocol.ts";

/**
 * The kernel's names for nodes. They are not inode ids, so a node can become a conflict copy, or merge with
 * another directory, under descriptors and working directories that go on working.
 */
export class Handles {
  private readonly held = new Map<number, { node: Node; lookups: number }>();
  private next = ROOT_HANDLE + 1;

  constructor(private readonly view: View) {
    view.root.handle = ROOT_HANDLE;
    this.held.set(ROOT_HANDLE, { node: view.root, lookups: Infinity });
  }

  find(handle: number): Node | undefined {
    return this.held.get(handle)?.node;
  }

  node(handle: number): Node {
    const node = this.find(handle);
    if (!node) throw new FsError("ESTALE", `the kernel named the unknown node ${handle}`);
    return node;
  }

  /** Counts one more lookup by the kernel, and returns the handle to give it. */
  lookUp(node: Node): number {
    const held = node.handle === 0 ? undefined : this.held.get(node.handle);
    if (held) held.lookups++;
    else {
      node.handle = this.next++;
      this.held.set(node.handle, { node, lookups: 1 });
    }
    return node.handle;
  }

  /** With no opens, this is where an unlinked file's life ends. */
  forget(handle: number, lookups: number): void {
    const held = this.held.get(handle);
    if (!held) return;
    held.lookups -= lookups;
    if (held.lookups > 0) return;
    this.held.delete(handle);
    if (held.node.handle !== handle) return;
    held.node.handle = 0;
    this.view.release(held.node);
  }
}
