/**
 * Finds the files that were moved and also got a new inode, as by `sed -i` and then `mv`. Like git it goes by content,
 * but only for a file that the other side has changed too: otherwise a delete and a create come to the same.
 */
import type { TreeEntry } from "../../../core/src/peer.ts";
import { isFile, samePrint, toByteString } from "../../../dofs/src/index.ts";
import { MAX_TEXT_BYTES } from "./lines.ts";
import type { Change, Matching } from "./matching.ts";

/** git's default. */
const MIN_SIMILARITY = 0.5;
const CANDIDATES_PER_FILE = 16;
const MAX_READ_FILES = 2000;
const MAX_READ_BYTES = 64 * 1024 * 1024;

const piecesOf = (bytes: Uint8Array): string[] => toByteString(bytes).match(/[^\n]{1,64}\n?|\n/g) ?? [];

/** The share of the larger file that is in both, by lines and pieces of long lines. */
function similarity(a: Uint8Array, b: Uint8Array): number {
  const counts = new Map<string, number>();
  for (const piece of piecesOf(a)) counts.set(piece, (counts.get(piece) ?? 0) + 1);
  let shared = 0;
  for (const piece of piecesOf(b)) {
    const count = counts.get(piece) ?? 0;
    if (count > 0) shared += piece.length;
    counts.set(piece, count - 1);
  }
  return shared / Math.max(a.length, b.length);
}

/** One side's new files. Each is given out once. */
class NewFiles {
  private readonly files: Set<TreeEntry>;
  private readonly read = { files: 0, bytes: 0 };

  constructor(
    private readonly side: Matching,
    changes: readonly Change[],
  ) {
    this.files = new Set(changes.flatMap(({ base, entry }) => (!base && entry && isFile(entry) ? [entry] : [])));
  }

  async takeLike(old: TreeEntry, bytes: () => Promise<Uint8Array>): Promise<TreeEntry | undefined> {
    if (old.size === 0 || this.read.files > MAX_READ_FILES || this.read.bytes > MAX_READ_BYTES) return undefined;
    const unlikeness = ({ name, size }: TreeEntry): number =>
      (name === old.name ? 0 : 1) + Math.abs(size - old.size) / old.size;
    const near = [...this.files].filter(
      ({ size }) => size >= old.size * MIN_SIMILARITY && size * MIN_SIMILARITY <= old.size,
    );
    near.sort((a, b) => unlikeness(a) - unlikeness(b));
    this.read.files++;
    let best = near.find(({ tag }) => tag === old.tag);
    if (!best && near.length > 0 && old.size <= MAX_TEXT_BYTES) {
      const before = await bytes();
      let score = MIN_SIMILARITY;
      for (const file of near.slice(0, CANDIDATES_PER_FILE)) {
        [this.read.files, this.read.bytes] = [this.read.files + 1, this.read.bytes + file.size];
        const found = similarity(before, await this.side.tree.bytes(file));
        if (best ? found > score : found >= score) [best, score] = [file, found];
      }
    }
    if (best) this.files.delete(best);
    return best;
  }
}

/** Returns the source's changes with such pairs joined. The receiver's are noted in `ours`. */
export async function joinRenames(
  changes: Change[],
  ours: Matching,
  theirs: Matching,
  ourChanges: () => Promise<{ matching: Matching; changes: Change[] } | undefined>,
): Promise<Change[]> {
  let [ourFiles, theirFiles]: (NewFiles | undefined)[] = [];
  const joined = new Set<TreeEntry>();
  for (const change of changes) {
    const { base: old, entry } = change;
    if (!old || !isFile(old)) continue;
    const here = await ours.counterpart(old);
    const bytes = (): Promise<Uint8Array> => theirs.base.bytes(old);
    if (!entry && here && (!samePrint(old, here) || (await ours.hasMoved(old, here)))) {
      theirFiles ??= new NewFiles(theirs, changes);
      change.entry = await theirFiles.takeLike(old, bytes);
      if (change.entry) joined.add(change.entry);
    } else if (entry && !here) {
      ourFiles ??= new NewFiles(ours, (await ourChanges())?.changes ?? []);
      const found = await ourFiles.takeLike(old, bytes);
      if (found) ours.pair(old, found);
    }
  }
  return changes.filter(({ base, entry }) => base || !entry || !joined.has(entry));
}
