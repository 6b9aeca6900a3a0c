/** For an undo with `merge`: takes the work's lines out of the files that others have edited since. */
import type { Core } from "../../core/src/core.ts";
import {
  type Content,
  EMPTY_CONTENT,
  fingerprint,
  type Inode,
  inodeAt,
  isFile,
  type Pin,
  type Stage,
  type Store,
  sameContent,
  type UndoConflict,
} from "../../dofs/src/index.ts";
import { extend } from "../../vfs/src/bytes-in.ts";
import { readBytes } from "../../vfs/src/bytes-out.ts";
import { MAX_TEXT_BYTES, mergeLines } from "./merge/lines.ts";
import type { Work } from "./types.ts";

interface Edit {
  before: Inode;
  after: Inode;
  /** It also moved the file, which stays a conflict. */
  moved: boolean;
}

/** The work's edits of a file, the latest first, with those joined that nobody came between. None if it made the file. */
function editsOf({ history }: Store, work: Work, live: Inode, path: string): Edit[] {
  const edits: Edit[] = [];
  for (const run of history.runsOf(work).reverse()) {
    const [earlier, later] = [history.at({ rev: run.before }), history.at({ rev: run.after })];
    const after = later.inode(live.id) ?? inodeAt(later, path);
    if (!after) continue;
    const inPlace = inodeAt(earlier, later.pathOf(after.id));
    const before = inPlace ?? earlier.inode(after.id);
    if (!before || !isFile(before) || !isFile(after)) return [];
    const last = edits.at(-1);
    if (inPlace && sameContent(before.content, after.content) && before.mode === after.mode) continue;
    if (last && sameContent(last.before.content, after.content))
      Object.assign(last, { before, moved: last.moved || !inPlace });
    else edits.push({ before, after, moved: !inPlace });
  }
  return edits;
}

/** Stages an edit for each conflict whose lines come out cleanly. The others stay conflicts. */
export async function stageLines(
  { store, chunks }: Core,
  work: Work,
  conflicts: UndoConflict[],
  stage: Stage,
  pin: Pin,
): Promise<void> {
  const read = (content: Content): Promise<Uint8Array> => readBytes(chunks, content, { start: 0, stop: content.size });
  files: for (const { path, kept } of conflicts) {
    const live = inodeAt(store, kept);
    const edits = live && isFile(live) ? editsOf(store, work, live, path) : [];
    const contents = [...edits.flatMap(({ before, after }) => [before, after]), live ?? []]
      .flat()
      .map(({ content }) => content);
    if (!live || edits.length === 0 || contents.some(({ size }) => size > MAX_TEXT_BYTES)) continue;
    for (const { chunks: refs } of contents) for (const [, hash] of refs) pin.hashes.add(hash);
    let [bytes, { mode }] = [await read(live.content), live];
    for (const { before, after } of edits) {
      if (mode === after.mode) mode = before.mode;
      else if (before.mode !== after.mode && mode !== before.mode) continue files;
      if (sameContent(before.content, after.content)) continue;
      const merged = await mergeLines([await read(after.content), bytes, await read(before.content)]);
      if (typeof merged === "string" || merged.hunks.length > 0) continue files;
      bytes = merged.bytes();
    }
    const inode = { ...live, mode, content: await extend(chunks, pin, EMPTY_CONTENT, [bytes]) };
    const settles = edits.some(({ moved }) => moved) ? undefined : kept;
    const was = fingerprint(live, store.codec.hash);
    stage.add({ do: "edit", at: [live.parent, live.name], id: live.id, ids: [], was, inode, settles });
  }
  stage.flush();
}
