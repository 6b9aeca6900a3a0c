/**
 * A write into a window that is not in the cache does not wait for the old bytes, since later writes may cover them
 * all. If gaps are left at the seal, the commit names the window by a stand-in for its hash. The link journals it like
 * that, fills the gaps from the old chunk, and puts the real hash in. Until then the file's content has no tag, so
 * whatever needs one waits.
 */
import { type ChunkRef, type Content, fromByteString, type Hash, type Hasher } from "../../../dofs/src/index.ts";
import type { Cache, Extent } from "./cache.ts";
import { compactContent } from "./compact.ts";
import type { FilledWindow } from "./messages.ts";
import type { Node } from "./node.ts";

/** Names no chunk, and still shows whether the cache folder has kept the bytes. `bytes` has zeros in the gaps. */
export const standInFor = (bytes: Uint8Array, segment: number, offset: number, hash: Hasher): Hash =>
  hash(fromByteString(`unfilled ${segment} ${offset} ${hash(bytes)}`));

export function withFilled(content: Content, filled: ReadonlyMap<Hash, FilledWindow>): Content {
  let { inline } = content;
  const chunks = content.chunks.flatMap(([index, hash]): ChunkRef[] => {
    const window = filled.get(hash);
    if (!window) return [[index, hash]];
    if ("hash" in window) return [[index, window.hash]];
    if (index === 0) inline = window.inline;
    return [];
  });
  return { size: content.size, inline, chunks };
}

/** The sealed windows that the link has yet to fill. */
export class Unfilled {
  private readonly byNode = new Map<Node, Map<Hash, Extent>>();

  constructor(private readonly cache: Cache) {}

  add(node: Node, standIn: Hash, extent: Extent): void {
    this.byNode.set(node, (this.byNode.get(node) ?? new Map()).set(standIn, extent));
  }

  has(node: Node, standIn?: Hash): boolean {
    const windows = this.byNode.get(node);
    return windows !== undefined && (standIn === undefined || windows.has(standIn));
  }

  receive(filled: ReadonlyMap<Hash, FilledWindow>): void {
    for (const [node, windows] of this.byNode) {
      const before = windows.size;
      for (const [standIn, extent] of windows) {
        const window = filled.get(standIn);
        if (!window) continue;
        windows.delete(standIn);
        if ("hash" in window) this.cache.seal(window.hash, extent, window.length, node.id);
      }
      if (windows.size < before) node.content = compactContent(withFilled(node.content, filled));
      if (windows.size === 0) this.byNode.delete(node);
    }
  }

  /** The authority has ruled on a commit with these chunks. A file that still has a stand-in among them was refused. */
  forget(chunks: ReadonlySet<Hash>): void {
    for (const [node, windows] of this.byNode) {
      if ([...windows.keys()].some((standIn) => chunks.has(standIn))) this.byNode.delete(node);
    }
  }
}
