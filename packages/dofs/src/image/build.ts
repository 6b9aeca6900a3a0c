/** Makes the image of a revision. */
import type { ChunkStore } from "../chunk-store.ts";
import { FsError } from "../errors.ts";
import type { PinnedRevision } from "../history/history.ts";
import type { PastTree } from "../history/past-tree.ts";
import { type Hash, type Inode, type InodeId, isDirectory, isFile, NO_INODE, ROOT } from "../model.ts";
import type { Store } from "../store.ts";
import type { StoredImage } from "../tables/images.ts";
import type { EntryKey } from "../tables/past-rows.ts";
import { ImageContent } from "./content.ts";
import { packState } from "./format.ts";
import { ImageWriter } from "./writer.ts";

const ROWS_PER_STEP = 1000;

/** Most rows come in one query. The rest are large, inherited or overwritten since. */
function inodesOf(store: Store, tree: PastTree, ids: InodeId[]): (id: InodeId) => Inode | undefined {
  const found = store.past.smallInodes(ids, tree.rev);
  return (id) => found.get(id) ?? tree.inode(id);
}

/**
 * The caller keeps `image` in use, and `between` is awaited after each step with the number of inodes so far. A parent's
 * images do not count against its size limit, since collection drops them when it needs the room.
 */
export async function buildImage(
  store: Store,
  chunks: ChunkStore,
  pin: PinnedRevision,
  image: StoredImage,
  between: (inodes: number) => Promise<void>,
): Promise<StoredImage> {
  const { past, images, history } = store;
  const begin = (): void => images.put(image);
  store.garbage.raise();
  if (image.shared) await chunks.tier.upload([{ name: image.name, data: null }], begin);
  else begin();
  const writer = new ImageWriter(store.codec, (block) => images.addBlock(image.name, block));
  const content = new ImageContent(store, chunks, writer, image);
  let inodes = 0;

  for (let after: EntryKey | undefined = { parent: NO_INODE, name: "" }; after; await between(inodes)) {
    const tree = history.pinned(pin);
    const keys = past.entryKeys(after, ROWS_PER_STEP);
    const entries = past.entriesAt(keys, tree.rev);
    if (inodes === 0) entries.unshift({ ...after, child: ROOT, rev: 0, extra: 0 });
    const inodeOf = inodesOf(
      store,
      tree,
      entries.map(({ child }) => child),
    );
    let hashes: Hash[] = [];
    for (const { parent, name, child, extra } of entries) {
      const inode = inodeOf(child);
      if (!inode) throw new FsError("EIO", `${tree.pathOf(parent, name)} has lost its inode; run fsck`);
      if (inode.parent !== parent || inode.name !== name) {
        writer.add("entries", [parent, name, child, extra]);
        continue;
      }
      inodes++;
      writer.add("entries", [parent, name, child, extra, packState(inode)]);
      for (const [, hash] of inode.content.chunks) hashes.push(hash);
      if (hashes.length < ROWS_PER_STEP) continue;
      await content.add(hashes);
      hashes = [];
    }
    await content.add(hashes);
    after = keys[ROWS_PER_STEP - 1];
  }

  for (let after: InodeId | undefined = NO_INODE; after !== undefined; await between(inodes)) {
    const tree = history.pinned(pin);
    const ids = past.ids(after, ROWS_PER_STEP);
    const inodeOf = inodesOf(store, tree, ids);
    for (const id of ids) {
      const inode = inodeOf(id);
      if (!inode) continue;
      writer.add("inodes", [id, inode.name, inode.parent, isFile(inode) ? inode.content.size : -1]);
      const names = isDirectory(inode) || inode.nlink === 1 ? [] : past.extraNames(id, tree.rev);
      for (const { parent, name } of names.sort((a, b) => (a.name < b.name ? -1 : 1))) {
        writer.add("links", [id, name, parent]);
      }
    }
    after = ids[ROWS_PER_STEP - 1];
  }

  await content.finish();
  await between(inodes);
  writer.finish();
  const whole = { ...image, inodes };
  images.put(whole);
  return whole;
}
