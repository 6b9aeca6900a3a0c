/** `add`, `rm` and `mv`. */
import { isDirectory, isSymlink } from "../../../dofs/src/model.ts";
import { ancestorsOf, childOf, nameOf, parentOf, trimEnd } from "../bytes.ts";
import { failed, fatal, misuse, unsupported } from "../errors.ts";
import type { Repository } from "../repository.ts";
import { EMPTY_BLOB, EXECUTABLE, FILE, GITLINK, isRegular, sameVersion, textObject } from "../store/formats.ts";
import { indexEntry } from "../store/index-file.ts";
import { removeFiles } from "../worktree/checkout.ts";
import { matchesItem, Pathspec, pathInRepository } from "../worktree/pathspec.ts";
import { findUntracked } from "../worktree/untracked.ts";
import { Worktree } from "../worktree/worktree.ts";

/** The tracked paths that `add` would look at again. */
export async function changedPaths(worktree: Worktree, pathspec: Pathspec): Promise<string[]> {
  const conflicts = [...worktree.index.conflicts.keys()].filter((path) => pathspec.matches(path));
  return [...(await worktree.modified(pathspec, true)).map(([{ path }]) => path), ...conflicts].sort();
}

export async function add(repo: Repository): Promise<number> {
  const { git } = repo;
  const { args, operands } = git;
  const chmod = args.value("chmod");
  if (args.has("A") && args.has("u")) throw fatal("options '-A' and '-u' cannot be used together");
  if (chmod !== undefined && !/^[+-]x$/.test(chmod)) throw fatal(`--chmod param '${chmod}' must be either -x or +x`);
  const worktree = await Worktree.open(repo);
  const { index, ignores } = worktree;
  if (operands.length === 0 && !args.has("A", "u")) {
    git.warn("Nothing specified, nothing added.\nhint: Maybe you wanted to say 'git add .'?");
    return 0;
  }
  const pathspec = new Pathspec(repo, operands);
  const changed = await changedPaths(worktree, pathspec);
  const added = args.has("u")
    ? []
    : (await findUntracked(worktree, pathspec, { ignored: args.has("f") ? "none" : "skip" })).untracked;
  const nested = added.find((path) => path.endsWith("/"));
  if (nested) throw unsupported(`adding a repository within another, as ${nested} is; ignore it, or remove its .git`);
  const ignored = new Set<string>();
  for (const item of pathspec.items) {
    const path = trimEnd(item.path, "/");
    if (!path) continue;
    for (const above of ancestorsOf(item.path)) {
      const info = await worktree.stat(above);
      if (info && isSymlink(info)) throw fatal(`pathspec '${item.written}' is beyond a symbolic link`);
    }
    const info = await worktree.stat(path);
    if (!info && !item.matched) throw fatal(`pathspec '${item.written}' did not match any files`);
    const verdict = info && !args.has("f", "u") ? await ignores.verdict(path, isDirectory(info)) : undefined;
    if (verdict?.ignores && !index.has(verdict.path)) ignored.add(verdict.path);
  }

  for (const path of [...changed, ...added]) {
    const [before, info] = [index.entries.get(path), await worktree.stat(path)];
    if (!args.has("N") || !info) await worktree.stage(path, args.has("n"));
    else if (!index.has(path)) {
      await repo.objects.add(textObject("blob", ""));
      index.put({ ...indexEntry(path, { mode: worktree.modeOf(path, info), oid: EMPTY_BLOB }), intentToAdd: true });
    }
    const after = index.entries.get(path);
    if (args.has("n", "v") && !(after && sameVersion(before, after)))
      git.print(`${after ? "add" : "remove"} '${path}'\n`);
  }
  for (const entry of chmod && operands.length > 0 ? index.entries.values() : []) {
    if (!pathspec.matches(entry.path)) continue;
    if (!isRegular(entry.mode)) throw unsupported(`--chmod for ${entry.path}, which is no regular file`);
    index.put({ ...entry, mode: chmod === "+x" ? EXECUTABLE : FILE, verified: false });
  }
  if (!args.has("n")) await worktree.save();
  if (ignored.size === 0) return 0;
  git.warn(`The following paths are ignored by one of your .gitignore files:\n${[...ignored].sort().join("\n")}`);
  git.warn("hint: Use -f if you really want to add them.");
  return 1;
}

async function checkRemovable(worktree: Worktree, paths: string[], keepsFiles: boolean): Promise<void> {
  const { repo, index } = worktree;
  const { tree } = await repo.head();
  const problems = new Map<string, string[]>();
  for (const path of paths) {
    const entry = index.entries.get(path);
    const state = entry && (await worktree.stateOf(entry));
    if (!entry || state === "missing") continue;
    const [local, staged] = [state === "changed", !sameVersion(entry, await repo.objects.entryAt(tree, path))];
    let problem = keepsFiles ? "" : staged ? "changes staged in the index" : local ? "local modifications" : "";
    if (local && staged && !(keepsFiles && entry.intentToAdd))
      problem = "staged content different from both the\nfile and the HEAD";
    if (problem && !problems.get(problem)?.push(path)) problems.set(problem, [path]);
  }
  const messages = [...problems].map(([problem, files]) => {
    const hint = problem.startsWith("staged") ? "-f" : "--cached to keep the file, or -f";
    return `the following ${files.length > 1 ? "files have" : "file has"} ${problem}:\n    ${files.join("\n    ")}\n(use ${hint} to force removal)`;
  });
  if (messages.length > 0) throw failed(messages.join("\nerror: "));
}

export async function rm(repo: Repository): Promise<void> {
  const { git } = repo;
  const { args } = git;
  if (git.operands.length === 0) throw fatal("No pathspec was given. Which files should I remove?");
  const worktree = await Worktree.openToChange(repo);
  const { index } = worktree;
  const pathspec = new Pathspec(repo, git.operands);
  const paths = await pathspec.filter(index.paths());
  for (const item of pathspec.items) {
    if (!item.matched && !args.has("ignore-unmatch")) throw fatal(`pathspec '${item.written}' did not match any files`);
    const namesFiles = index.has(item.path) || (item.glob && paths.some((path) => matchesItem(item, path)));
    if (item.matched && !namesFiles && !args.has("r"))
      throw fatal(`not removing '${item.written}' recursively without -r`);
  }
  const onDisk: string[] = [];
  for (const path of args.has("cached") ? [] : paths) {
    if (index.entries.get(path)?.mode === GITLINK) throw unsupported(`removing a submodule, as ${path} is`);
    if (await worktree.isDirectory(path))
      throw unsupported(`removing ${path}, which has become a directory; use --cached`);
    if ((await worktree.stat(path)) || (await worktree.isDirectory(parentOf(path)))) onDisk.push(path);
  }
  if (!args.has("f")) await checkRemovable(worktree, paths, args.has("cached"));
  for (const path of paths) {
    git.say(`rm '${path}'`);
    index.remove(path);
  }
  if (args.has("n")) return;
  await removeFiles(worktree, onDisk);
  await worktree.save();
}

export async function mv(repo: Repository): Promise<void> {
  const { git } = repo;
  if (git.operands.length < 2) throw misuse("mv [<options>] <source>... <destination>");
  const worktree = await Worktree.openToChange(repo);
  const { index } = worktree;
  const sources = git.operands.map((operand) => pathInRepository(repo, operand));
  const target = sources.pop() ?? "";
  const intoDirectory = await worktree.isDirectory(target);
  if (!intoDirectory && sources.length > 1) throw fatal(`destination '${target}' is not a directory`);
  const moves = new Map<string, { from: string; tracked: string[] }>();
  for (const from of sources) {
    const to = intoDirectory ? childOf(target, nameOf(from)) : target;
    const bad = (reason: string): Error => fatal(`${reason}, source=${from}, destination=${to}`);
    const [folder, present] = [await worktree.isDirectory(from), await worktree.stat(to)];
    const tracked = folder ? index.paths().filter((path) => `${path}/`.startsWith(`${from}/`)) : [from];
    if (!(await worktree.stat(from))) throw bad("bad source");
    if (`${to}/`.startsWith(`${from}/`)) throw bad("can not move directory into itself");
    if (folder && present) throw bad("cannot move directory over file");
    if (tracked.length === 0) throw bad("source directory is empty");
    if (tracked.some((path) => !index.has(path))) throw bad("not under version control");
    if (tracked.some((path) => index.conflicts.has(path))) throw bad("conflicted");
    if (tracked.some((path) => index.entries.get(path)?.mode === GITLINK)) throw unsupported("moving a submodule");
    if (present && (!git.args.has("f") || isDirectory(present))) throw bad("destination exists");
    if (moves.has(to)) throw bad("multiple sources for the same target");
    if (!folder && !intoDirectory && git.operands.at(-1)?.endsWith("/"))
      throw bad("destination directory does not exist");
    if (!(await worktree.isDirectory(parentOf(to))))
      throw fatal(`renaming '${from}' failed: No such file or directory`);
    if (sources.some((other) => from.startsWith(`${other}/`)))
      throw unsupported("moving a directory together with a part of it");
    moves.set(to, { from, tracked });
  }
  for (const [to, { from, tracked }] of moves) {
    for (const path of new Set([from, ...tracked])) {
      const [entry, moved] = [index.entries.get(path), to + path.slice(from.length)];
      if (git.args.has("v")) git.print(`Renaming ${path} to ${moved}\n`);
      index.remove(path);
      if (entry) index.put({ ...indexEntry(moved, entry), intentToAdd: entry.intentToAdd });
    }
  }
  for (const [to, { from }] of moves) await repo.disk.rename(worktree.absolute(from), worktree.absolute(to));
  await worktree.save();
}
