/** Which paths a diff leaves out. */
import ignore, { type Ignore } from "ignore";
import {
  type Inode,
  inodeAt,
  isFile,
  MIN_BUCKET_BYTES,
  type Store,
  type DiffOptions as StoreDiffOptions,
} from "../../dofs/src/index.ts";
import { storedWindowNow } from "../../vfs/src/bytes-out.ts";
import { compileGlobs } from "../../vfs/src/patterns.ts";
import type { DiffOptions } from "./types.ts";

/** The library's patterns backtrack, so a rule with more runs of `*` than this could hang the object. */
const MAX_WILDCARDS = 3;

/** A file this small is never in the bucket, so it can be read without an `await`. */
function rulesIn(store: Store, file: Inode | undefined): Ignore | undefined {
  if (!file || !isFile(file) || file.content.size >= MIN_BUCKET_BYTES) return undefined;
  const text = new TextDecoder().decode(storedWindowNow(store, file.content, 0));
  const rules = text.split(/\r?\n/).filter((rule) => (rule.match(/\*+/g)?.length ?? 0) <= MAX_WILDCARDS);
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(rules);
}

function gitignored(store: Store): NonNullable<StoreDiffOptions["exclude"]> {
  const known = new Map<string, Ignore | undefined>();
  return (path, directory, trees) => {
    if (path.endsWith("/.git")) return true;
    // The nearest file that has a rule for the path decides.
    for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) {
      const file = `${path.slice(0, end)}/.gitignore`;
      if (!known.has(file)) known.set(file, rulesIn(store, inodeAt(trees.to, file) ?? inodeAt(trees.from, file)));
      const verdict = known.get(file)?.test(path.slice(end + 1) + (directory ? "/" : ""));
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    return false;
  };
}

/** "dist/**" is meant to hide the directory too. */
const anchored = (glob: string): string => glob.replace(/^\/workspace\//, "/").replace(/^\/?(.+)\/\*\*$/s, "/$1");

export function exclusionsOf(store: Store, options: DiffOptions): StoreDiffOptions["exclude"] {
  const globs = compileGlobs([options.exclude ?? []].flat().map(anchored));
  const isIgnored = options.gitignore ? gitignored(store) : undefined;
  if (!globs && !isIgnored) return undefined;
  return (path, directory, trees) => {
    const entry = { name: path.slice(path.lastIndexOf("/") + 1), relative: path.replace(/^\/(workspace\/)?/, "") };
    if (path === "/workspace") return false;
    return Boolean(globs?.test(entry) || isIgnored?.(path, directory, trees));
  };
}
