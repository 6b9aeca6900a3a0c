/** `ls-files` and `ls-tree`. */
import { childOf, relativeTo } from "../bytes.ts";
import { fatal, misuse, unsupported } from "../errors.ts";
import { demand } from "../history/revisions.ts";
import type { Repository } from "../repository.ts";
import { modeText, type Oid, TREE, typeOfMode, type Version } from "../store/formats.ts";
import { coversPath, Pathspec, unmatchedPathspec } from "../worktree/pathspec.ts";
import { findUntracked } from "../worktree/untracked.ts";
import { Worktree } from "../worktree/worktree.ts";

export const treeLine = ({ mode, oid }: Version): string => `${modeText(mode)} ${typeOfMode(mode)} ${oid}`;

function printPath(repo: Repository, lead: string, path: string): void {
  const { args } = repo.git;
  const seen = args.has("full-name", "full-tree") ? path : relativeTo(repo.prefix, path);
  repo.git.print(args.has("z") ? `${lead}${seen}\0` : `${lead}${repo.quote(seen)}\n`);
}

export async function lsFiles(repo: Repository): Promise<void> {
  const { args, operands } = repo.git;
  if (args.has("i") && !(args.has("o", "c") && args.has("exclude-standard"))) {
    throw fatal("ls-files -i must be used with either -o or -c, and needs some exclude pattern");
  }
  const worktree = new Worktree(repo, await repo.readIndex());
  const pathspec = new Pathspec(repo, operands.length > 0 ? operands : ["."]);
  if (args.has("o")) {
    const rules = args.has("i") ? "list" : args.has("exclude-standard") ? "skip" : "none";
    const found = await findUntracked(worktree, pathspec, { ignored: rules });
    const listed = args.has("i") ? found.ignored : found.untracked;
    for (const item of pathspec.items) item.matched = false;
    for (const path of await pathspec.filter(listed)) printPath(repo, "", path);
  }
  const cached = args.has("c", "s", "u") || !args.has("o", "m", "d");
  for (const entry of worktree.index.sorted()) {
    const { path, mode, oid, stage } = entry;
    if (repo.disk.due(100 + pathspec.cost)) await repo.disk.rest();
    if (args.has("i") && !(await worktree.ignores.verdict(path, false))?.ignores) continue;
    const state = args.has("m", "d") ? await worktree.stateOf(entry) : "same";
    const reasons = [
      cached && (stage > 0 || !args.has("u")),
      args.has("d") && !(await worktree.stat(path)),
      args.has("m") && state !== "same",
    ];
    for (const _ of reasons.filter(Boolean)) {
      if (pathspec.matches(path))
        printPath(repo, args.has("s", "u") ? `${modeText(mode)} ${oid} ${stage}\t` : "", path);
    }
  }
  if (args.has("error-unmatch") && operands.length > 0 && pathspec.unmatched) throw unmatchedPathspec(pathspec);
}

export async function lsTree(repo: Repository): Promise<void> {
  const { git, objects } = repo;
  const { args } = git;
  const [name, ...operands] = git.operands;
  if (name === undefined) throw misuse("ls-tree [<options>] <tree-ish> [<path>...]");
  if (operands.some((operand) => operand.startsWith(":"))) throw unsupported("pathspec magic in git ls-tree");
  const magic = args.has("full-tree") ? ":(top,literal)" : ":(literal)";
  const { items } = new Pathspec(
    repo,
    (operands.length > 0 ? operands : ["."]).map((operand) => magic + operand),
  );
  const list = async (tree: Oid, directory: string): Promise<void> => {
    for (const entry of await objects.tree(tree)) {
      const path = childOf(directory, entry.name);
      const covered = items.some((item) => coversPath(item, path));
      const leads = items.some((item) => item.path.startsWith(`${path}/`));
      if (entry.mode === TREE && (leads || (covered && args.has("r")))) await list(entry.oid, path);
      else if (covered) {
        const size = args.has("l") && typeOfMode(entry.mode) === "blob" ? (await objects.blob(entry.oid)).length : "-";
        const details = `${treeLine(entry)}${args.has("l") ? ` ${String(size).padStart(7)}` : ""}\t`;
        printPath(repo, args.has("name-only") ? "" : details, path);
      }
    }
  };
  await list(await demand(repo, name, "tree"), "");
}
