import { Glob } from "../../../regex/src/glob.ts";
import { failed, unsupported } from "../errors.ts";
import { resolve } from "../history/revisions.ts";
import { isAncestor } from "../history/walk.ts";
import type { Repository } from "../repository.ts";
import type { Oid } from "../store/formats.ts";
import { shortName } from "../store/refs.ts";

export const REF_FILTERS = ["contains", "merged", "no-merged", "points-at"];

/** The refs that `branch` or `tag` is to list. A filter takes the next word as its commit, and other operands are patterns. */
export async function filterRefs(repo: Repository, refs: [string, Oid][]): Promise<[string, Oid][]> {
  const { git, objects } = repo;
  const { words } = git.line;
  const [filter, second] = REF_FILTERS.filter((key) => git.args.has(key));
  const revision = (filter && words[words.indexOf(`--${filter}`) + 1]) ?? "HEAD";
  if (second || revision.startsWith("-")) throw unsupported("several filters, or an option right after one");
  const target = filter && (await resolve(repo, revision));
  if (filter && !target) throw failed(`malformed object name ${revision}`, filter.endsWith("merged") ? 128 : 129);
  const patterns = git.operands
    .filter((operand) => !filter || operand !== revision)
    .map((pattern) => new Glob(pattern));
  const passes = async (oid: Oid): Promise<boolean> => {
    if (!target) return true;
    const [tip, commit] = [await objects.peel(oid, "commit"), await objects.peel(target, "commit")];
    if (filter === "points-at") return oid === target || tip === target;
    if (!tip || !commit) return false;
    return filter === "contains"
      ? isAncestor(objects, commit, tip)
      : (await isAncestor(objects, tip, commit)) === (filter === "merged");
  };
  const kept: [string, Oid][] = [];
  for (const [name, oid] of refs) {
    if ((patterns.length === 0 || patterns.some((glob) => glob.test(shortName(name)))) && (await passes(oid)))
      kept.push([name, oid]);
    if (repo.disk.due(100 * patterns.length)) await repo.disk.rest();
  }
  return kept;
}
