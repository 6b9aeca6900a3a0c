/** A parent and its forks in one process, with trees as plain objects. */
import { isDirectory, isSymlink, WORKSPACE } from "../../../dofs/src/index.ts";
import { readBytes } from "../../../vfs/src/bytes-out.ts";
import { coreOf } from "../archive/upkeep.ts";
import { family } from "../local-family.ts";

export const EVERYTHING = { graceMs: 0, keepCheckpoints: 0 };
export const lines = (...words) => words.map((word) => `${word}\n`).join("");
export const TEN = lines(..."abcdefghij");
export const withLine = (text, from, to) => text.replace(`${from}\n`, `${to}\n`);

export const put = (ws, files) =>
  ws.fs.batch(Object.entries(files).map(([path, data]) => ({ op: "writeFile", path, data, recursive: true })));

/** As an editor or `sed -i` does. */
export async function saveByRename(ws, path, data) {
  const { mode } = await ws.fs.lstat(path);
  await ws.fs.writeFile(`${path}.tmp`, data);
  await ws.fs.chmod(`${path}.tmp`, mode & 0o777);
  await ws.fs.rename(`${path}.tmp`, path);
}

/** Every path below /workspace, with a byte in each character of its text. */
export async function entriesOf(ws) {
  const { store, chunks } = coreOf(ws);
  const entries = {};
  const folders = [["", store.inode(WORKSPACE)]];
  for (const [prefix, dir] of folders) {
    for (let after = "", done = false; !done; ) {
      const page = store.list(dir, after, 500);
      for (const { name, inode } of page.entries) {
        const { mode, nlink, content } = inode;
        const text = Buffer.from(await readBytes(chunks, content, { start: 0, stop: content.size })).toString("latin1");
        const type = isDirectory(inode) ? "folder" : isSymlink(inode) ? "link" : "file";
        entries[prefix + name] = { type, mode: mode & 0o777, text, nlink: type === "folder" ? 0 : nlink };
        if (type === "folder") folders.push([`${prefix}${name}/`, inode]);
      }
      [after, done] = [page.entries.at(-1)?.name, page.done];
    }
  }
  return entries;
}

/** Files by their text, and empty folders with a slash. */
export async function treeOf(ws) {
  const entries = Object.entries(await entriesOf(ws));
  const isEmpty = (path) => !entries.some(([other]) => other.startsWith(`${path}/`));
  return Object.fromEntries(
    entries.flatMap(([path, { type, text }]) =>
      type === "folder" ? (isEmpty(path) ? [[`${path}/`, ""]] : []) : [[path, type === "link" ? `-> ${text}` : text]],
    ),
  );
}

export async function forked(files = {}, options = {}) {
  const world = family(options);
  if (Object.keys(files).length > 0) await put(world.ws, files);
  await world.ws.history.fork("fork");
  const [ours, theirs] = [world.ws, world.get("fork")];
  const merge = (more = {}) => world.get().history.merge({ from: "fork", ...more });
  const pull = (more = {}) => world.get("fork").history.merge({ from: "main", ...more });
  return Object.assign(world, { ours, theirs, merge, pull });
}

export const short = (path) => path.replace("/workspace/", "");
export const conflictsOf = ({ conflicts }) => conflicts.map(({ path, kind }) => `${kind} ${short(path)}`);
export const changesOf = ({ changes }) =>
  changes.map(({ type, path, from }) => `${type} ${from ? `${short(from)} ` : ""}${short(path)}`);
