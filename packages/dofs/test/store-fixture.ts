import { nativeCodec } from "../../wsd/src/codec.ts";
import {
  beginImport,
  exportPage,
  importPage,
  isDirectory,
  isInline,
  lackingChunks,
  newAttributes,
  packChunk,
  ROOT,
  S_IFDIR,
  S_IFREG,
  Store,
} from "../src/index.ts";
import { strictSql } from "./strict-sql.ts";

/** A store with a clock that ticks at each reading, and edits by path from the root. */
export function openStore({ sql = strictSql(), ...options } = {}) {
  const clock = { ms: 1_700_000_000_000 };
  const store = new Store({ sql, codec: nativeCodec, now: () => ++clock.ms, ...options });
  const edit = (origin, work) => store.commit(origin, (tx) => work(editor(store, tx))).rev;
  return { store, history: store.history, sql, clock, edit };
}

export const find = (tree, path) =>
  path
    .split("/")
    .filter(Boolean)
    .reduce((dir, name) => dir && tree.child(dir, name), tree.inode(ROOT));

/** The content for a text of one window, with its chunk stored if it needs one. */
export function contentOf(store, text) {
  if (isInline(0, text.length)) return { size: text.length, inline: text, chunks: [] };
  const chunk = packChunk(nativeCodec, Buffer.from(text, "latin1"));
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

export function fork(source, at, rows = undefined, between = () => {}) {
  const target = openStore();
  const pin = source.history.pin(at);
  beginImport(target.store);
  for (let page = exportPage(source, pin, undefined, rows); ; page = exportPage(source, pin, page.next, rows)) {
    for (const hash of lackingChunks(target.store, page)) target.store.chunks.put(source.chunks.find(hash));
    importPage(target.store, page);
    if (!page.next) break;
    between();
  }
  source.history.unpin(pin);
  return target;
}
