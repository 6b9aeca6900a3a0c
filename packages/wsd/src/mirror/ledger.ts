/** Where the folder's inodes were and what they held when the workspace last had all of it. It is kept in the cache folder. */
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ContentTag, contentTag, type InodeId } from "../../../dofs/src/index.ts";
import { nativeCodec } from "../codec.ts";
import { below, codeOf } from "./disk.ts";
import type { Shadow } from "./shadow.ts";

const FILE = "mirror-1.json";

export interface Recorded {
  id: InodeId;
  tag: ContentTag;
  /** The two differ where the disk does not show a mode as it is. */
  diskMode: number;
  nodeMode: number;
}

/** By the key of the inode on the disk. */
export type Ledger = Map<
  string,
  [id: InodeId, tag: ContentTag, diskMode: number, nodeMode: number, ...paths: string[]]
>;

/** Nothing for an inode that has moved or got this name since: there it is new, whatever it holds. */
export function recordedAt(ledger: Ledger, key: string, path: string): Recorded | undefined {
  const row = ledger.get(key);
  return row?.includes(path, 4) ? { id: row[0], tag: row[1], diskMode: row[2], nodeMode: row[3] } : undefined;
}

/** With no ledger nothing is lost: more files are kept as conflict copies. So a damaged one counts as none. */
export function readLedger(cache: string): Ledger {
  try {
    return new Map(JSON.parse(readFileSync(join(cache, FILE), "utf8")));
  } catch (error) {
    if (codeOf(error) === "ENOENT" || error instanceof SyntaxError || error instanceof TypeError) return new Map();
    throw error;
  }
}

export function writeLedger(cache: string, shadow: Shadow): void {
  const rows = [...shadow.byKey].map(([key, { node, base, places, seen, shown }]) => {
    const paths = node === shadow.root.node ? [""] : places.map(({ dir, name }) => below(dir.path, name));
    return [key, [node.id, contentTag(base, nativeCodec.hash), seen.mode, (shown ?? node).mode, ...paths]];
  });
  const path = join(cache, FILE);
  writeFileSync(`${path}.new`, JSON.stringify(rows), { mode: 0o600 });
  renameSync(`${path}.new`, path);
}
