/**
 * A checkout takes many commits of the workspace, so a timeout or a lack of room can stop it half way. The files that
 * it has written by then look like uncommitted work, and would block the next try. So it first notes what it will write.
 */
import type { Repository } from "../repository.ts";
import { modeText, sameVersion, type Version } from "../store/formats.ts";
import type { Index } from "../store/index-file.ts";
import { Transaction } from "../store/transaction.ts";

export const UNFINISHED_CHECKOUT = "UNFINISHED_CHECKOUT";

interface Worktree {
  readonly repo: Repository;
  readonly index: Index;
  versionOf(path: string): Promise<Version | undefined>;
  leftovers(): Promise<Map<string, Version>>;
}

type Files = Iterable<[string, Version | undefined]>;

const noteOf = (files: Files): string =>
  Array.from(files, ([path, version]) => (version ? `${modeText(version.mode)} ${version.oid} ${path}\0` : "")).join(
    "",
  );

/** The files that an unfinished checkout wrote, and that nobody has edited or staged since. An object holds each. */
export async function findLeftovers(worktree: Worktree): Promise<Map<string, Version>> {
  const { repo, index } = worktree;
  const found = new Map<string, Version>();
  for (const [, mode = "", oid = "", path = ""] of ((await repo.read(UNFINISHED_CHECKOUT)) ?? "").matchAll(
    /(\d{6}) ([0-9a-f]{40}) ([^\0]+)\0/gy,
  )) {
    if (repo.disk.due(500)) await repo.disk.rest();
    const version = { mode: Number.parseInt(mode, 8), oid };
    if (sameVersion(index.entries.get(path), version) || !(await repo.objects.has(oid))) continue;
    if (sameVersion(await worktree.versionOf(path), version)) found.set(path, version);
  }
  return found;
}

/** Stores the note now. The repository's next `save` takes the plan's files off it again. */
export async function notePlan(worktree: Worktree, plan: Map<string, Version | undefined>): Promise<void> {
  const { repo } = worktree;
  const planned = noteOf(plan);
  const earlier = [...(await worktree.leftovers())];
  if (!planned && !repo.layout.names.has(UNFINISHED_CHECKOUT)) return;
  await new Transaction(repo.disk, repo.layout.gitDir).write(UNFINISHED_CHECKOUT, noteOf(earlier) + planned).commit();
  const remaining = noteOf(earlier.filter(([path]) => !plan.has(path)));
  if (remaining) repo.changes.write(UNFINISHED_CHECKOUT, remaining);
  else repo.changes.remove(UNFINISHED_CHECKOUT);
}
