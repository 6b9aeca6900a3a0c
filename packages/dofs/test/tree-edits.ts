/** Edits and listings by path, for tests on any runtime. */
import {
  fromByteString,
  isDirectory,
  isInline,
  newAttributes,
  packChunk,
  ROOT,
  S_IFDIR,
  S_IFREG,
} from "../src/index.ts";

export const editsOf = (store) => (origin, work) => store.commit(origin, (tx) => work(editor(store, tx))).rev;

export const find = (tree, path) =>
  path
    .split("/")
    .filter(Boolean)
    .reduce((dir, name) => dir && tree.child(dir, name), tree.inode(ROOT));

/** The content for a text of one window, with its chunk stored if it needs one. */
export function contentOf(store, text) {
  if (isInline(0, text.length)) return { size: text.length, inline: text, chunks: [] };
  const chunk = packChunk(store.codec, fromByteString(text));
  store.chunks.put(chunk);
  return { size: text.length, inline: "", chunks: [[0, chunk.hash]] };
}

function editor(store, tx) {
  const place = (path) => [find(tx, path.slice(0, path.lastIndexOf("/"))), path.slice(path.lastIndexOf("/") + 1)];
  return {
    tx,
    mkdir: (path) => tx.create(...place(path), newAttributes(S_IFDIR | 0o755, tx.time)),
    write(path, text) {
      const [file, content] = [find(tx, path), contentOf(store, text)];
      if (file) tx.setContent(file, content);
      else tx.create(...place(path), newAttributes(S_IFREG | 0o644, tx.time), content);
    },
    rm: (path) => tx.unlink(...place(path)),
    mv: (from, to) => tx.rename(...place(from), ...place(to)),
    swap: (a, b) => tx.exchange(...place(a), ...place(b)),
    ln: (from, to) => tx.link(...place(to), find(tx, from)),
    chmod: (path, mode) => tx.setAttributes(find(tx, path), { mode }),
  };
}

function walk(list, dir, path, result) {
  for (const { name, inode } of list(dir.id)) {
    const { id, mode, nlink, mtime, content } = inode;
    result[`${path}/${name}`] = { id, mode, nlink, mtime, data: content.inline + content.chunks.join() };
    if (isDirectory(inode)) walk(list, inode, `${path}/${name}`, result);
  }
  return result;
}

/** Every path of the live tree, read without the history tables. */
export const listing = (store) =>
  walk((id) => store.dirents.listInodes(id, "", 20_000).entries, store.inode(ROOT), "", {});

export function pastListing(tree, pageSize = 3) {
  const list = (id) => {
    const entries = [];
    for (let after = ""; after !== undefined; ) {
      const page = tree.list(id, after, pageSize);
      entries.push(...page.entries);
      after = page.next;
    }
    return entries;
  };
  return walk(list, tree.inode(ROOT), "", {});
}

/** Runs steps to their end. */
export function drain(steps, between = () => {}) {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    between();
  }
}

export function finish(history, id, work = undefined, between = () => {}) {
  while (history.step(work)) between();
  return history.result(id);
}

export function allChanges(history, options, between = () => {}) {
  const changes = [];
  for (let page = history.diff(options); ; page = history.diff({ ...options, cursor: page.cursor })) {
    changes.push(...page.changes);
    if (!page.cursor) return changes;
    between();
  }
}
