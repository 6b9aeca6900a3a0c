/** `checkout` and `switch`. */
import { diffTreeToIndex, type FileChange, letterOf } from "../diff/changes.ts";
import { failed, fatal, unsupported } from "../errors.ts";
import { resolveAs, spellOut } from "../history/revisions.ts";
import { trackingReport } from "../history/tracking.ts";
import { clearMergeState } from "../merge/state.ts";
import { mapRef, refspecsOf } from "../remote/refspec.ts";
import type { Repository } from "../repository.ts";
import { EMPTY_TREE, type Oid, sameVersion, TREE } from "../store/formats.ts";
import { HEADS } from "../store/refs.ts";
import { carryOut, planReset, planSwitch } from "../worktree/checkout.ts";
import { Pathspec } from "../worktree/pathspec.ts";
import { Worktree } from "../worktree/worktree.ts";
import { checkNewBranch, createBranch } from "./branch.ts";
import { commitLine } from "./reset.ts";
import { checkoutPaths } from "./restore.ts";

const CREATING = ["b", "B", "c", "C", "orphan"];

/** The one remote-tracking ref of this name, if there is just one. */
async function guessRemoteBranch(repo: Repository, name: string): Promise<string | undefined> {
  const found: string[] = [];
  for (const remote of repo.config.subsections("remote")) {
    const [ref] = refspecsOf(repo.config, remote).flatMap(({ from, to }) => mapRef(HEADS + name, from, to) ?? []);
    if (ref && (await repo.refs.get(ref))) found.push(ref);
  }
  if (found.length > 1) throw fatal(`'${name}' matched multiple (${found.length}) remote tracking branches`);
  return found[0];
}

const spelled = (repo: Repository, name: string): Promise<string> => spellOut(repo, name === "-" ? "@{-1}" : name);

export async function checkout(repo: Repository): Promise<void> {
  const { git } = repo;
  const { args } = git;
  const [first, ...rest] = args.operands;
  if (git.line.paths && rest.length > 0) throw fatal(`only one reference expected, ${args.operands.length} given.`);
  if (first?.includes("...")) throw unsupported("checking out a merge base");
  const name = first && (await spelled(repo, first));
  const tree = name && (await resolveAs(repo, name, "tree"));
  if (name && !tree && git.line.paths) throw fatal(`invalid reference: ${first}`);
  if (name && !tree && rest.length === 0 && !args.has(...CREATING, "d") && (await guessRemoteBranch(repo, name))) {
    if (await git.disk.stat(git.path(name), false))
      throw fatal(`'${name}' could be both a local file and a tracking branch.`);
    return moveHead(repo, name);
  }
  const paths = [...(tree ? rest : args.operands), ...(git.line.paths ?? [])];
  if (paths.length === 0) return moveHead(repo, name);
  if (args.has(...CREATING, "d", "t"))
    throw fatal(`'${paths[0]}' is not a commit and a branch cannot be created from it`);
  await checkoutPaths(repo, tree || undefined, paths);
}

export async function switchBranch(repo: Repository): Promise<void> {
  const { args, operands } = repo.git;
  if (operands.length > 1) throw fatal("only one reference expected");
  if (operands.length === 0 && !args.has(...CREATING, "d")) throw fatal("missing branch or commit argument");
  if (operands.length > 0 && args.has("orphan")) throw fatal("'--orphan' cannot take <start-point>");
  if (repo.layout.names.has("MERGE_HEAD")) throw fatal("cannot switch branch while merging");
  await moveHead(repo, operands[0] && (await spelled(repo, operands[0])));
}

interface Destination {
  /** Undefined for a detached HEAD. */
  branch: string | undefined;
  oid: Oid | undefined;
  /** Where a new branch starts. */
  start?: string;
}

async function destinationOf(repo: Repository, name: string | undefined): Promise<Destination> {
  const { args, line } = repo.git;
  if (args.has("ours", "theirs")) throw fatal("'--ours/--theirs' cannot be used with switching branches");
  let created = args.value(...CREATING);
  if (created !== undefined && args.has("d")) throw fatal("'--detach' cannot be used with '-b/-B/--orphan'");
  if (created === undefined && args.has("t", "no-track")) {
    created = /^(?:refs\/)?(?:remotes\/)?[^/]+\/(.+)$/.exec(name ?? "")?.[1];
    if (!created) throw fatal("missing branch name; try -b");
  }
  const head = await repo.head();
  const ofBranch = name && (await repo.refs.get(HEADS + name));
  let [start, oid] = [
    name ?? "HEAD",
    name === undefined ? head.oid : ofBranch || (await resolveAs(repo, name, "commit")),
  ];
  if (name !== undefined && !oid) {
    const guess = created === undefined && !args.has("d") && (await guessRemoteBranch(repo, name));
    if (!guess) throw fatal(`invalid reference: ${name}`);
    [created, start, oid] = [name, guess, await repo.refs.get(guess)];
  }
  if (created !== undefined) {
    await checkNewBranch(repo, created, args.has("B", "C"));
    return { branch: created, oid, start };
  }
  if (!oid) throw fatal("You are on a branch yet to be born");
  if (args.has("d")) return { branch: undefined, oid };
  if (!ofBranch && line.name === "switch") throw fatal(`a branch is expected, got '${name}'`);
  return { branch: ofBranch ? name : start === "HEAD" ? head.branch : undefined, oid };
}

async function moveHead(repo: Repository, name: string | undefined): Promise<void> {
  const { git, refs } = repo;
  const { args } = git;
  const { branch, oid, start } = await destinationOf(repo, name);
  const head = await repo.head();
  const worktree = await Worktree.open(repo);
  const startsEmpty = args.has("orphan") && git.line.name === "switch";
  const tree = oid && !startsEmpty ? (await repo.objects.commit(oid)).tree : EMPTY_TREE;
  const onlyRenames =
    name === undefined &&
    !args.has("f") &&
    (git.line.name === "switch" ? !startsEmpty : git.line.words.length === 2 && args.has("b"));
  const touchesFiles = !onlyRenames && (oid !== undefined || head.oid !== undefined);
  if (touchesFiles && !args.has("f") && worktree.index.conflicts.size > 0) {
    for (const path of worktree.index.conflicts.keys()) git.print(`${path}: needs merge\n`);
    throw failed("you need to resolve your current index first");
  }
  const plan = !touchesFiles
    ? undefined
    : args.has("f")
      ? await planReset(worktree, tree)
      : await planSwitch(worktree, head.tree, tree, "checkout");
  const existed = branch !== undefined && (await refs.get(HEADS + branch)) !== undefined;
  const stays = start === undefined && (name ?? "HEAD") === "HEAD" && !args.has("d");
  let tracks = "";
  if (branch && oid && start !== undefined && !args.has("orphan"))
    tracks = await createBranch(repo, branch, start, oid);
  const message = `checkout: moving from ${head.branch ?? head.oid} to ${branch ?? name ?? "HEAD"}`;
  if (!stays && (branch || head.branch || oid !== head.oid))
    await refs.point(repo.changes, "HEAD", branch ? HEADS + branch : (oid ?? ""), message);
  clearMergeState(repo);
  if (plan) await carryOut(worktree, plan, args.has("f") ? "reset" : "checked");
  await worktree.save();
  if (args.has("q")) return;

  if (plan && !args.has("f")) await printLocalChanges(worktree, tree);
  git.print(tracks);
  if (!head.branch && head.oid && head.oid !== oid)
    git.warn(`Previous HEAD position was ${await commitLine(repo, head.oid)}`);
  if (branch && !stays) {
    const news =
      start === undefined
        ? "Switched to branch"
        : existed
          ? "Switched to and reset branch"
          : "Switched to a new branch";
    git.warn(
      `${branch === head.branch && head.oid ? (start === undefined ? "Already on" : "Reset branch") : news} '${branch}'`,
    );
  } else if (oid && !stays) git.warn(`HEAD is now at ${await commitLine(repo, oid)}`);
  if (existed) git.print(await trackingReport(repo, branch));
}

/** Unlike `diff`, this counts a file whose staged change was undone on disk. */
async function printLocalChanges(worktree: Worktree, tree: Oid): Promise<void> {
  const { repo, index } = worktree;
  const changes = new Map<string, FileChange>(
    (await diffTreeToIndex(repo.objects, tree, index)).map((one) => [one.path, one]),
  );
  for (const [{ path }, state] of await worktree.modified(new Pathspec(repo))) {
    const [committed, info] = [
      await repo.objects.entryAt(tree, path),
      state === "changed" && (await worktree.stat(path)),
    ];
    const to = info ? { mode: worktree.modeOf(path, info), oid: "" } : undefined;
    changes.set(path, { path, from: committed?.mode === TREE ? undefined : committed, to });
  }
  for (const path of [...changes.keys()].sort()) {
    const change = changes.get(path);
    if (change && !sameVersion(change.from, change.to)) repo.git.print(`${letterOf(change)}\t${repo.quote(path)}\n`);
  }
}
