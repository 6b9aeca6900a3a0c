import { isUtf8 } from "node:buffer";
import { Arguments } from "../../../process/src/arguments.ts";
import { ancestorsOf, cut, linesOf, trim } from "../bytes.ts";
import { diffTrees } from "../diff/changes.ts";
import { Contents } from "../diff/contents.ts";
import { DiffPrinter, type Form } from "../diff/printer.ts";
import { Failure, fatal, unsupported } from "../errors.ts";
import { dateFormatter } from "../history/dates.ts";
import { givenMessage, splitMessage, tidy } from "../history/message.ts";
import { parseMoment, personFor, withoutCrud } from "../identity.ts";
import { checkResolved, clearMergeState } from "../merge/state.ts";
import type { Head, Repository } from "../repository.ts";
import { type Commit, commitObject, EMPTY_TREE, type Oid, type Person, type Version } from "../store/formats.ts";
import { Pathspec, unmatchedPathspec } from "../worktree/pathspec.ts";
import { Worktree } from "../worktree/worktree.ts";
import { changedPaths } from "./add.ts";
import { resetIndex } from "./reset.ts";
import { longStatus, statusOf } from "./status.ts";

export async function addCommit(
  repo: Repository,
  draft: Pick<Commit, "tree" | "parents" | "message"> & Partial<Commit>,
) {
  const author = draft.author ?? personFor(repo.git, repo.config, "author");
  const object = commitObject({
    ...draft,
    author,
    committer: draft.committer ?? personFor(repo.git, repo.config, "committer"),
  });
  if (!isUtf8(object.data) || object.data.includes(0)) throw unsupported("a commit whose text is not UTF-8");
  return repo.objects.add(object);
}

function authorOf(repo: Repository, amended: Commit | undefined): Person {
  const { git } = repo;
  const [named, date] = [git.args.value("author"), git.args.value("date")];
  const [, name, email] = /^([^<]*)<([^>]*)>/.exec(named ?? "") ?? [];
  if (named !== undefined && (!name || email === undefined))
    throw unsupported("--author in any form but 'Name <email>'");
  const kept = git.args.has("reset-author") ? undefined : amended?.author;
  return {
    ...(kept ?? personFor(git, repo.config, "author", named === undefined)),
    ...(name && { name: withoutCrud(name), email: withoutCrud(email ?? "") }),
    ...(date && parseMoment(date, git.env("TZ"))),
  };
}

function signedOff(message: string, { name, email }: Person): string {
  const line = `Signed-off-by: ${name} <${email}>`;
  const last = linesOf(message.split("\n\n").slice(1).at(-1) ?? "");
  const trailers = last.filter((one) => /^[\w-]+: /.test(one)).length;
  if (!message || (trailers > 0 && trailers < last.length) || /^(#|---)/m.test(message)) {
    throw unsupported("--signoff for a message of this shape");
  }
  return last.at(-1) === line ? message : `${message}${trailers > 0 ? "" : "\n"}${line}\n`;
}

async function messageOf(repo: Repository, amended: Commit | undefined): Promise<string | undefined> {
  const { git } = repo;
  const given = await givenMessage(git);
  if (given !== undefined) return tidy(given);
  const prepared = amended?.message ?? ((await repo.read("SQUASH_MSG")) ?? "") + ((await repo.read("MERGE_MSG")) ?? "");
  if (git.args.has("no-edit")) return tidy(prepared);
  const editor = git.env("GIT_EDITOR") ?? repo.config.get("core.editor") ?? git.env("VISUAL") ?? git.env("EDITOR");
  return editor === "true" || editor === ":" ? tidy(prepared, true) : undefined;
}

/** HEAD's files with just the named ones as they are on disk. The index gets those too. */
async function partialFiles(worktree: Worktree, head: Head, pathspec: Pathspec): Promise<[string, Version][]> {
  const { repo, index } = worktree;
  const files = await repo.objects.files(head.tree);
  const paths = await pathspec.filter(new Set([...index.paths(), ...files.keys()]));
  if (pathspec.unmatched) throw unmatchedPathspec(pathspec);
  for (const path of paths) {
    const entry = index.entries.get(path);
    if (!entry || (await worktree.stateOf(entry, true)) !== "same") await worktree.stage(path);
    const staged = index.entries.get(path);
    if (staged) files.set(path, staged);
    else files.delete(path);
  }
  if (paths.some((path) => files.has(path) && ancestorsOf(path).some((above) => files.has(above)))) {
    throw unsupported("a partial commit that puts a directory in the place of a file");
  }
  return [...files].sort(([a], [b]) => (a < b ? -1 : 1));
}

export async function commit(repo: Repository): Promise<number> {
  const { git, objects } = repo;
  const { args, operands } = git;
  const worktree = await Worktree.open(repo);
  const { index } = worktree;
  const head = await repo.head();
  const merged = linesOf((await repo.read("MERGE_HEAD")) ?? "");
  if (args.has("amend") && !head.oid) throw fatal("You have nothing to amend.");
  if (args.has("amend") && merged.length > 0) throw fatal("You are in the middle of a merge -- cannot amend.");
  if (args.has("reset-author") && !args.has("amend"))
    throw fatal("--reset-author can be used only with -C, -c or --amend.");
  if (operands.length > 0 && args.has("a")) throw fatal(`paths '${operands[0]} ...' with -a does not make sense`);
  if (operands.length > 0 && merged.length > 0) throw fatal("cannot do a partial commit during a merge.");
  const amended = args.has("amend") && head.oid ? await objects.commit(head.oid) : undefined;
  let message = await messageOf(repo, amended);
  const everything = new Pathspec(repo);
  if (args.has("a")) for (const path of await changedPaths(worktree, everything)) await worktree.stage(path);
  const files = operands.length > 0 ? await partialFiles(worktree, head, new Pathspec(repo, operands)) : index.files();
  if (operands.length === 0) {
    for (const path of index.conflicts.keys()) git.print(`U\t${path}\n`);
    checkResolved(index, "Committing");
  }
  const [author, committer] = [authorOf(repo, amended), personFor(git, repo.config, "committer")];
  const parents = amended?.parents ?? [...new Set([...(head.oid ? [head.oid] : []), ...merged])];
  const before = parents[0] ? (await objects.commit(parents[0])).tree : EMPTY_TREE;
  const tree = await objects.treeOf(files, true);
  if (tree === before && parents.length < 2 && !args.has("allow-empty")) {
    if (amended) throw new Failure("You asked to amend the most recent commit, but doing so would make\nit empty.", 1);
    if (operands.length > 0) await resetIndex(worktree, head.tree, everything);
    git.print(await longStatus(repo, await statusOf(worktree, everything), true));
    return 1;
  }
  if (message === undefined) throw unsupported("an editor; give the message with -m or -F, or use --no-edit");
  if (args.has("s")) message = signedOff(message, committer);
  if (!trim(message.replace(/^Signed-off-by: .*$/gm, "")) && !args.has("allow-empty-message")) {
    throw new Failure("Aborting commit due to empty commit message.", 1);
  }

  const oid = await addCommit(repo, { tree, parents, message, author, committer });
  const withDate = args.has("date") || (args.has("amend") && !args.has("reset-author"));
  const summary = args.has("q") ? "" : await summaryOf(repo, head, oid, before, withDate);
  const kind = amended ? " (amend)" : merged.length > 0 ? " (merge)" : head.oid ? "" : " (initial)";
  await repo.refs.update(repo.changes, "HEAD", oid, `commit${kind}: ${cut(message, "\n")[0]}`);
  repo.changes.lock("index", index.checksum);
  clearMergeState(repo);
  await worktree.save();
  git.print(summary);
  return 0;
}

export async function summaryOf(repo: Repository, head: Head, oid: Oid, before: Oid, withDate: boolean) {
  const { author, committer, message, parents, tree } = await repo.objects.commit(oid);
  const place = `${head.branch ?? "detached HEAD"}${head.oid ? "" : " (root-commit)"}`;
  let text = `[${place} ${await repo.abbreviate(oid)}] ${splitMessage(message).subject}\n`;
  if (author.name !== committer.name || author.email !== committer.email)
    text += ` Author: ${author.name} <${author.email}>\n`;
  if (withDate) text += ` Date: ${dateFormatter("default")(author)}\n`;
  if (parents.length > 1) return text;
  return text + (await describeChanges(repo, before, tree, ["shortstat", "summary"]));
}

/** Made before anything is saved, since finding renames can be refused. */
export async function describeChanges(repo: Repository, from: Oid, to: Oid, forms: Form[]): Promise<string> {
  const printer = new DiffPrinter(Contents.of(repo), new Arguments([], { options: [] }), forms);
  let text = "";
  printer.print = (more) => {
    text += more;
  };
  await printer.printAll(await printer.refine(await diffTrees(repo.objects, from, to)));
  return text;
}
