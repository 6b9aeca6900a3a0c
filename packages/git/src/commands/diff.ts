import {
  combineConflicts,
  diffIndexToWorktree,
  diffTrees,
  diffTreeToIndex,
  diffTreeToWorktree,
  type FileChange,
} from "../diff/changes.ts";
import { Contents } from "../diff/contents.ts";
import { DiffPrinter } from "../diff/printer.ts";
import { checkWhitespace } from "../diff/whitespace.ts";
import { fatal, misuse, unsupported } from "../errors.ts";
import { revisionsAndPaths } from "../history/revisions.ts";
import type { Invocation } from "../invocation.ts";
import { Repository } from "../repository.ts";
import type { Oid } from "../store/formats.ts";
import { findLayout } from "../store/layout.ts";
import { Pathspec } from "../worktree/pathspec.ts";
import { Worktree } from "../worktree/worktree.ts";

export async function diff(git: Invocation): Promise<number> {
  const { args, operands } = git;
  if (args.has("check") && args.given.some(([key]) => key !== "check" && key !== "cached"))
    throw unsupported("--check with other options");
  const layout = await findLayout(git.disk, git.cwd);
  const isOutside = (operand: string): boolean => !`${git.path(operand)}/`.startsWith(`${layout?.root ?? ""}/`);
  if (operands.length === 2 && (!layout || operands.some(isOutside)))
    throw unsupported("git diff outside a repository; use diff -u");
  if (!layout) throw misuse("diff [<options>] [<commit>] [--] [<path>...], in a git repository");
  const repo = await Repository.open(git);
  const { objects } = repo;
  const { revisions, paths } = await revisionsAndPaths(repo);
  const pathspec = new Pathspec(repo, paths);
  const trees: Oid[] = [];
  for (const { include, exclude, symmetric, written } of revisions) {
    if (symmetric && exclude.length === 0) throw fatal(`${written}: no merge base`);
    for (const oid of symmetric ? [...exclude.slice(0, 1), ...include.slice(1)] : [...exclude, ...include]) {
      const tree = await objects.peel(oid, "tree");
      if (!tree || written.startsWith("^")) throw unsupported(`git diff with ${written}`);
      trees.push(tree);
    }
  }
  const [before, after, third] = trees;
  if (third) throw unsupported("combined diffs");
  if (after && args.has("cached")) throw misuse("diff --cached [<commit>] [--] [<path>...]");
  const contents = after ? Contents.of(repo) : new Contents(await Worktree.open(repo));
  const { worktree } = contents;
  const printer = new DiffPrinter(contents, args, ["p"]);
  let changes: FileChange[];
  if (before && after) changes = await diffTrees(objects, before, after, pathspec);
  else if (args.has("cached"))
    changes = await diffTreeToIndex(objects, before ?? (await repo.head()).tree, worktree.index, pathspec);
  else if (before) changes = await diffTreeToWorktree(worktree, before, pathspec);
  else {
    changes = await diffIndexToWorktree(worktree, pathspec);
    if (printer.forms.has("p") && !args.has("quiet", "check") && changes.some(({ unmerged }) => unmerged)) {
      printer.checkCombinable();
      if (changes.some(({ from, unmerged }) => !from && !unmerged))
        throw unsupported("the combined diff of a conflict, beside a file from add -N");
      await printer.printAll(await combineConflicts(worktree, changes));
      return 0;
    }
  }
  changes = await printer.refine(changes);
  if (args.has("check")) return (await checkWhitespace(printer, changes)) ? 0 : 2;
  if (!args.has("quiet")) await printer.printAll(changes);
  if (!args.has("quiet", "exit-code")) return 0;
  return (printer.ignoresSpace ? await printer.count(changes) : changes).length > 0 ? 1 : 0;
}
