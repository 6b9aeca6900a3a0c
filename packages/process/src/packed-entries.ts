/** A listing's entries as columns, which cross between isolates many times faster than an object for each. */
import { isSymlink } from "../../dofs/src/model.ts";
import type { Entry, FileInfo, PackedEntries } from "./protocol.ts";

const NUMBERS_PER_ENTRY = 11;

/** `names` are in the same order, with slashes between them. */
export function packEntries(names: string, entries: FileInfo[]): PackedEntries {
  const numbers = new Float64Array(entries.length * NUMBERS_PER_ENTRY);
  const targets: string[] = [];
  let at = 0;
  for (const entry of entries) {
    numbers[at++] = entry.mode;
    numbers[at++] = entry.size;
    numbers[at++] = entry.nlink;
    numbers[at++] = entry.dev;
    numbers[at++] = entry.ino;
    numbers[at++] = entry.atimeMs;
    numbers[at++] = entry.mtimeMs;
    numbers[at++] = entry.ctimeMs;
    numbers[at++] = entry.atimeNs;
    numbers[at++] = entry.mtimeNs;
    numbers[at++] = entry.ctimeNs;
    if (isSymlink(entry)) targets.push(entry.target ?? "");
  }
  return { names, numbers, targets };
}

export function unpackEntries({ names, numbers, targets }: PackedEntries): Entry[] {
  let at = 0;
  let links = 0;
  const next = (): number => numbers[at++] ?? 0;
  return (names ? names.split("/") : []).map((name) => {
    const entry: Entry = {
      name,
      mode: next(),
      size: next(),
      nlink: next(),
      dev: next(),
      ino: next(),
      atimeMs: next(),
      mtimeMs: next(),
      ctimeMs: next(),
      atimeNs: next(),
      mtimeNs: next(),
      ctimeNs: next(),
    };
    if (isSymlink(entry)) entry.target = targets[links++];
    return entry;
  });
}
