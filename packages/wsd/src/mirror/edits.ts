/** The steps that take a file's content to what the folder has. */
import { CHUNK_SIZE, type Content, windowOf } from "../../../dofs/src/index.ts";
import type { FileData } from "../replica/file-data.ts";
import type { Node } from "../replica/node.ts";
import type { Replica } from "../replica/replica.ts";
import type { Seen } from "./disk.ts";
import { holdsWindow, windowsOf } from "./windows.ts";

type Editor = Pick<Replica, "write" | "truncate" | "punch">;

/** Make each before asking for the next, which reads into the same buffer. */
export type Edit = (editor: Editor, node: Node) => void;

/** They write whole windows only, so they never need an old chunk. */
export async function* editsBetween(
  base: Content,
  fd: number,
  seen: Seen,
  breathe: () => Promise<void>,
): AsyncGenerator<Edit> {
  const cut = seen.size < base.size ? windowOf(seen.size) : Infinity;
  for (const window of windowsOf(fd, seen)) {
    const { index, bytes, stored } = window;
    const start = index * CHUNK_SIZE;
    if (index === cut) yield (editor, node) => editor.truncate(node, start);
    if (index === cut || !holdsWindow(base, window)) {
      yield (editor, node) =>
        stored.length > 0 ? editor.write(node, start, bytes) : editor.punch(node, start, bytes.length);
    }
    if (start + CHUNK_SIZE < seen.size) await breathe();
  }
  if (base.size !== seen.size) yield (editor, node) => editor.truncate(node, seen.size);
}

/** Makes edits in a node's draft, and queues nothing. */
export class Aside implements Editor {
  /** How much it has written. */
  bytes = 0;

  constructor(private readonly data: FileData) {}

  write(node: Node, offset: number, bytes: Uint8Array): void {
    this.bytes += this.data.rewrite(node, windowOf(offset), bytes);
  }

  truncate(node: Node, size: number): void {
    this.data.truncate(node, size);
  }

  punch(node: Node, start: number, length: number): void {
    this.data.punch(node, start, Math.min(node.size, start + length));
  }
}
