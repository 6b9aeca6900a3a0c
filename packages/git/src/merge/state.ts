/** What is in `.git` while a merge waits for its commit. */
import { Failure } from "../errors.ts";
import type { Repository } from "../repository.ts";
import type { Index } from "../store/index-file.ts";

const MERGE_STATE = ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "AUTO_MERGE"];

export function clearMergeState(repo: Repository): void {
  for (const name of MERGE_STATE) if (repo.layout.names.has(name)) repo.changes.remove(name);
}

export function checkResolved(index: Index, doing: string): void {
  if (index.conflicts.size === 0) return;
  throw new Failure(
    `error: ${doing} is not possible because you have unmerged files.\n` +
      "hint: Fix them up in the work tree, and then use 'git add/rm <file>'\n" +
      "hint: as appropriate to mark resolution and make a commit.\nfatal: Exiting because of an unresolved conflict.",
    128,
  );
}
