/** Which paths a diff leaves out. */

import ignore, { type Ignore } from "ignore";
import type { Core } from "../../core/src/core.ts";
import {
  chunkAt,
  fromByteString,
  type Hash,
  type Inode,
  inodeAt,
  isFile,
  type PastTree,
  type DiffOptions as StoreDiffOptions,
} from "../../dofs/src/index.ts";
import type { Fence } from "../../vfs/src/fence.ts";
import { compileGlobs } from "../../vfs/src/patterns.ts";
import { fencedPast } from "../../vfs/src/view.ts";
import type { DiffOptions } from "./types.ts";

/** The library's patterns backtrack, so a rule with more runs of `*` than this could hang the object. */
const MAX_WILDCARDS = 3;
const MAX_RULES_BYTES = 64 * 1024;

type Exclude = StoreDiffOptions["exclude"];

/** A page of a diff cannot wait. This ends it when a file of rules must first come from the bucket. */
class NotAtHand extends Error {
  constructor(readonly hash: Hash) {
    super(`chunk ${hash} is in the bucket`);
  }
}

function rulesIn(file: Inode | undefined, read: (hash: Hash) => Uint8Array): Ignore | undefined {
  if (!file || !isFile(file) || file.content.size >= MAX_RULES_BYTES) return undefined;
  const hash = chunkAt(file.content, 0);
  const text = new TextDecoder().decode(hash ? read(hash) : fromByteString(file.content.inline));
  const rules = text.split(/\r?\n/).filter((rule) => (rule.match(/\*+/g)?.length ?? 0) <= MAX_WILDCARDS);
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(rules);
}

/** Which paths a file of rules leaves out would tell what it says, so a grant gets only those that it can read. */
function readableAt(tree: PastTree, path: string, fence: Fence | undefined): Inode | undefined {
  const file = fence?.holds(path) === false ? undefined : inodeAt(tree, path);
  return file && fence && fencedPast(fence, () => tree).isShared(file) ? undefined : file;
}

function gitignored(read: (hash: Hash) => Uint8Array, fence: Fence | undefined): NonNullable<Exclude> {
  const known = new Map<string, Ignore | undefined>();
  return (path, directory, trees) => {
    if (path.endsWith("/.git")) return true;
    // The nearest file that has a rule for the path decides.
    for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) {
      const file = `${path.slice(0, end)}/.gitignore`;
      if (!known.has(file))
        known.set(file, rulesIn(readableAt(trees.to, file, fence) ?? readableAt(trees.from, file, fence), read));
      const verdict = known.get(file)?.test(path.slice(end + 1) + (directory ? "/" : ""));
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    return false;
  };
}

/** "dist/**" is meant to hide the directory too. */
const anchored = (glob: string): string => glob.replace(/^\/workspace\//, "/").replace(/^\/?(.+)\/\*\*$/s, "/$1");

function exclusionsOf(options: DiffOptions, read: (hash: Hash) => Uint8Array, fence: Fence | undefined): Exclude {
  const globs = compileGlobs([options.exclude ?? []].flat().map(anchored));
  const isIgnored = options.gitignore ? gitignored(read, fence) : undefined;
  if (!globs && !isIgnored) return undefined;
  return (path, directory, trees) => {
    const entry = { name: path.slice(path.lastIndexOf("/") + 1), relative: path.replace(/^\/(workspace\/)?/, "") };
    if (path === "/workspace") return false;
    return Boolean(globs?.test(entry) || isIgnored?.(path, directory, trees));
  };
}

/** Runs `work`, which changes nothing if it throws, until it has had all the files of rules that it needs. */
export async function withExclusions<T>(
  { store, chunks }: Core,
  options: DiffOptions,
  work: (exclude: Exclude) => T,
  fence?: Fence,
): Promise<T> {
  const fetched = new Map<Hash, Uint8Array>();
  const read = (hash: Hash): Uint8Array => {
    const bytes = fetched.get(hash) ?? store.bytesAtHand([hash]).get(hash);
    if (!bytes) throw new NotAtHand(hash);
    return bytes;
  };
  for (;;) {
    try {
      return work(exclusionsOf(options, read, fence));
    } catch (error) {
      if (!(error instanceof NotAtHand)) throw error;
      fetched.set(error.hash, await chunks.getBytes(error.hash));
    }
  }
}
