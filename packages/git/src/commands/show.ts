import { diffTrees, type FileChange } from "../diff/changes.ts";
import { fatal, unsupported } from "../errors.ts";
import { LogPrinter } from "../history/log-printer.ts";
import { revisionsAndPaths } from "../history/revisions.ts";
import type { Repository } from "../repository.ts";
import { type Commit, EMPTY_TREE, type Oid, parseFields, parsePerson, TREE } from "../store/formats.ts";
import { Pathspec } from "../worktree/pathspec.ts";
import { changesIn } from "./log.ts";

/** A merge shows the files that differ from every parent. Only its statistics are against the first. */
async function changesInMerge({ diffs }: LogPrinter, commit: Commit, pathspec: Pathspec): Promise<FileChange[]> {
  const { objects } = diffs.contents.repo;
  const { forms } = diffs;
  if (!forms.has("p") && !forms.has("name-only") && !forms.has("name-status"))
    return changesIn(diffs, commit, pathspec);
  let common: FileChange[] | undefined;
  for (const parent of commit.parents) {
    const changes = await diffs.refine(
      await diffTrees(objects, (await objects.commit(parent)).tree, commit.tree, pathspec),
    );
    const byPath = new Map(changes.map((change) => [change.path, change]));
    common = common
      ? common.flatMap((one) =>
          byPath.has(one.path) ? { ...one, parents: [one.from, byPath.get(one.path)?.from] } : [],
        )
      : changes;
  }
  if (common?.length && forms.has("p") && commit.parents.length === 2) diffs.checkCombinable();
  else if (forms.size > 1 || (common?.length && !forms.has("name-only"))) {
    throw unsupported("the combined diff of a merge; use --stat, or git diff with one of its parents");
  }
  return common ?? [];
}

async function differsFromAll({ objects }: Repository, commit: Commit, pathspec: Pathspec): Promise<boolean> {
  for (const parent of commit.parents.length > 0 ? commit.parents : [undefined]) {
    const before = parent ? (await objects.commit(parent)).tree : EMPTY_TREE;
    if ((await diffTrees(objects, before, commit.tree, pathspec)).length === 0) return false;
  }
  return true;
}

export async function show(repo: Repository): Promise<void> {
  const { git, objects } = repo;
  const { revisions, paths } = await revisionsAndPaths(repo);
  const printer = new LogPrinter(repo, git.args.has("quiet") ? [] : ["p"]);
  const pathspec = new Pathspec(repo, paths);
  if (
    revisions.some(({ exclude }) => exclude.length > 0) ||
    (git.args.has("n") && (git.args.value("n") !== "1" || revisions.length > 1))
  ) {
    throw unsupported("git show with a range; use git log -p");
  }
  const shown = new Set<Oid>();
  const showObject = async (oid: Oid, written: string): Promise<void> => {
    const { type, data } = await objects.read(oid);
    if (type === "blob") return git.print(data);
    if (type === "commit") {
      if (shown.size === 0) await printer.checkRefs();
      if (shown.has(oid)) return;
      shown.add(oid);
      const commit = await objects.commit(oid);
      const isMerge = commit.parents.length > 1;
      if (paths.length > 0 && !(await differsFromAll(repo, commit, pathspec))) return;
      const changes =
        printer.diffs.forms.size === 0
          ? []
          : await (isMerge ? changesInMerge(printer, commit, pathspec) : changesIn(printer.diffs, commit, pathspec));
      return changes.length === 0 && git.args.has("diff-filter") ? undefined : printer.print(commit, changes, isMerge);
    }
    if (printer.shownOne) git.print("\n");
    printer.shownOne = true;
    if (type === "tree") {
      const names = (await objects.tree(oid)).map(({ name, mode }) => `${name}${mode === TREE ? "/" : ""}\n`);
      return git.print(`tree ${written}\n\n${names.join("")}`);
    }
    const { one, message } = parseFields(data);
    const hasTagger = one("tagger") && printer.pretty.style !== "oneline";
    git.print(
      `tag ${one("tag")}\n${hasTagger ? printer.pretty.signature("Tagger", parsePerson(one("tagger"))) : ""}\n${message}`,
    );
    return showObject(one("object"), written);
  };
  for (const { include, written } of revisions) for (const oid of include) await showObject(oid, written);
  if (revisions.length > 0) return;
  const head = await repo.head();
  if (!head.oid) throw fatal(`your current branch '${head.branch}' does not have any commits yet`);
  await showObject(head.oid, "HEAD");
}
