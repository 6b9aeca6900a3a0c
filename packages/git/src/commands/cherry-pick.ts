/** `cherry-pick` and `revert`, of one commit that applies without a conflict. */
import { cut } from "../bytes.ts";
import { diffTreeToIndex } from "../diff/changes.ts";
import { Contents } from "../diff/contents.ts";
import { Failure, fatal, unsupported } from "../errors.ts";
import { tidy } from "../history/message.ts";
import { resolveAs } from "../history/revisions.ts";
import { personFor } from "../identity.ts";
import { mergedTree, mergeTrees } from "../merge/trees.ts";
import type { Repository } from "../repository.ts";
import { EMPTY_TREE } from "../store/formats.ts";
import { carryOut, checkPlan } from "../worktree/checkout.ts";
import { Worktree } from "../worktree/worktree.ts";
import { addCommit, summaryOf } from "./commit.ts";

export async function replay(repo: Repository): Promise<void> {
  const { git, objects, layout } = repo;
  const { name } = git.line;
  const [written, surplus] = git.operands;
  if (!written || surplus !== undefined || /\.\.|^[-^]/.test(written))
    throw unsupported(`git ${name} of anything but one commit`);
  const oid = await resolveAs(repo, written, "commit");
  if (!oid) throw fatal(`bad revision '${written}'`);
  const [worktree, head, picked] = [await Worktree.open(repo), await repo.head(), await objects.commit(oid)];
  const [parent, secondParent] = picked.parents;
  const stop = (message: string): Failure => new Failure(`${message}\nfatal: ${name} failed`, 128);
  if (!head.oid || ["MERGE_HEAD", "MERGE_MSG", "SQUASH_MSG"].some((file) => layout.names.has(file)))
    throw unsupported(`git ${name} during a merge, or before the first commit`);
  if ((await diffTreeToIndex(objects, head.tree, worktree.index)).length > 0)
    throw stop(`error: your local changes would be overwritten by ${name}.`);
  if (secondParent) throw stop(`error: commit ${oid} is a merge but no -m option was given.`);

  const reverts = name === "revert";
  const before = parent ? (await objects.commit(parent)).tree : EMPTY_TREE;
  const [base, theirs] = reverts ? [picked.tree, before] : [before, picked.tree];
  const result = await mergeTrees(new Contents(worktree), [base, head.tree, theirs], { labels: ["", "", ""] });
  await checkPlan(worktree, result.plan, "merge").catch((error: unknown) => {
    throw error instanceof Failure ? stop(error.message) : error;
  });
  const [conflict] = result.conflicts.keys();
  if (conflict) throw unsupported(`a ${name} with a conflict, as in ${conflict}`);
  const tree = await mergedTree(objects, head.tree, result.plan, true);
  if (tree === head.tree) throw unsupported(`a ${name} that changes nothing`);
  if (!picked.message || tidy(picked.message) !== picked.message)
    throw unsupported(`a ${name} of a commit whose message is empty or has stray white space`);

  const [subject] = cut(picked.message, "\n");
  const message = reverts ? `Revert "${subject}"\n\nThis reverts commit ${oid}.\n` : picked.message;
  const author = reverts ? personFor(git, repo.config, "author") : picked.author;
  const made = await addCommit(repo, { tree, parents: [head.oid], message, author });
  const summary = await summaryOf(repo, head, made, head.tree, true);
  await repo.refs.update(repo.changes, "HEAD", made, `${name}: ${cut(message, "\n")[0]}`);
  await carryOut(worktree, result.plan, "checked");
  await worktree.save();
  git.print(result.messages.map((line) => `${line}\n`).join("") + summary);
}
