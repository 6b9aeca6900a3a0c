/** Listings of the authority's tree and of a replica's, in one form. */
import {
  CHUNK_SIZE,
  fromByteString,
  isDirectory,
  MAX_DEPTH,
  ROOT,
  type Store,
  unpackChunk,
  WORKSPACE,
} from "../../../dofs/src/index.ts";
import type { Machine } from "./machine.ts";

const ZEROS = Buffer.alloc(16 ** 4);

export function storedBytes(store: Store, { content }) {
  const bytes = Buffer.alloc(content.size);
  bytes.set(fromByteString(content.inline));
  for (const [window, hash] of content.chunks) {
    const chunk = store.chunks.get(hash);
    if (!chunk) throw new Error(`the tree names the missing chunk ${hash}`);
    bytes.set(unpackChunk(store.codec, chunk), window * CHUNK_SIZE);
  }
  return bytes;
}

/** A file's bytes, with each run of zeros counted so that a sparse file stays short. */
export function asText(bytes: Buffer) {
  let text = "";
  for (let at = 0; at < bytes.length; ) {
    const start = bytes.indexOf(0, at);
    if (start < 0) return text + bytes.toString("latin1", at);
    let end = start;
    // Comparing in blocks is many times faster than looking at each byte of a hole.
    for (let size = ZEROS.length; size >= 1; size /= 16) {
      while (end + size <= bytes.length && ZEROS.compare(bytes, end, end + size, 0, size) === 0) end += size;
    }
    text += `${bytes.toString("latin1", at, start)}<${end - start} zeros>`;
    at = end;
  }
  return text;
}

export const marksIn = (text: string) => text.match(/\[\d+\]/g) ?? [];
export const marksOf = (tree) => new Set(Object.values(tree).flatMap(({ text }) => marksIn(text)));

function listing(root, children, bytesOf) {
  const found = {};
  const visit = (node, path, depth) => {
    if (depth > MAX_DEPTH) throw new Error(`a cycle at ${path.slice(0, 40)}`);
    const { id, mode, uid, nlink, atime, mtime, ctime, xattrs } = node;
    found[path] = { id, mode, uid, nlink, atime, mtime, ctime, xattrs, text: asText(bytesOf(node)) };
    if (isDirectory(node)) for (const [name, child] of children(node)) visit(child, `${path}/${name}`, depth + 1);
  };
  visit(root, "", 0);
  return found;
}

const latest = new WeakMap();

/** One listing serves until the next revision. */
export function storedTree(store: Store, root = WORKSPACE) {
  const key = `${store.rev}/${root}`;
  if (latest.get(store)?.key !== key) latest.set(store, { key, tree: listStored(store, root) });
  return latest.get(store).tree;
}

function listStored(store: Store, root: number) {
  const children = (dir) => store.dirents.list(dir.id, "", 10_000).map(({ name, child }) => [name, store.inode(child)]);
  return listing(store.inode(root), children, (inode) => storedBytes(store, inode));
}

export function pastTree(store: Store, point: string) {
  const tree = store.history.at(point);
  const children = (dir) => tree.list(dir.id, "", 10_000).entries.map(({ name, inode }) => [name, inode]);
  return listing(tree.inode(ROOT), children, (inode) => storedBytes(store, inode));
}

export function replicaTree(machine: Machine) {
  const children = (dir) =>
    machine.blocking(() => machine.replica.list(dir)).inOrder.flatMap(({ name, node }) => (node ? [[name, node]] : []));
  return listing(machine.replica.root, children, (node) => machine.read(node));
}

/** Checks, from the rows alone, that the tree has no cycle or stray, true link counts, and all its chunks. */
export function checkRows(store: Store) {
  const inodes = new Map(
    store.sql.query("SELECT id, mode, nlink, parent, name FROM dws_inodes").map((row) => [row.id, row]),
  );
  const dirents = store.sql.query("SELECT parent, name, child FROM dws_dirents");
  const links = new Map([[1, 2]]);
  const named = new Set([1]);
  for (const { parent, name, child } of dirents) {
    const inode = inodes.get(child);
    if (!inode || !isDirectory(inodes.get(parent) ?? { mode: 0 }))
      throw new Error(`the entry ${parent}/${name} dangles`);
    const count = (id, by) => links.set(id, (links.get(id) ?? 0) + by);
    count(child, isDirectory(inode) ? 2 : 1);
    if (isDirectory(inode)) count(parent, 1);
    if (inode.parent === parent && inode.name === name) named.add(child);
    else if (isDirectory(inode)) throw new Error(`the directory ${child} has a second name`);
  }
  for (const { id, nlink } of inodes.values()) {
    if (links.get(id) !== nlink) throw new Error(`inode ${id} says ${nlink} links and has ${links.get(id)}`);
    if (!named.has(id)) throw new Error(`inode ${id} has a first name that is not its own`);
    let depth = 0;
    for (let at = id; at !== 1; at = inodes.get(at).parent)
      if (++depth > inodes.size) throw new Error(`a cycle at ${id}`);
  }
  for (const { id } of store.sql.query("SELECT id FROM dws_inodes WHERE chunks IS NOT NULL")) {
    for (const [, hash] of store.inode(id).content.chunks) {
      if (store.chunks.sizeOf(hash) === undefined) throw new Error(`inode ${id} names the missing chunk ${hash}`);
    }
  }
}
