import { ancestorsOf, trimEnd } from "../bytes.ts";
import { fatal, misuse } from "../errors.ts";
import type { Invocation } from "../invocation.ts";
import { withoutCredentials } from "../remote/address.ts";
import { connect } from "../remote/connect.ts";
import { LocalPeer } from "../remote/local.ts";
import type { Peer } from "../remote/peer.ts";
import { parseRefspec } from "../remote/refspec.ts";
import { Repository } from "../repository.ts";
import { EMPTY_TREE } from "../store/formats.ts";
import { checkHooks, checkSettings, type Layout, layoutAt } from "../store/layout.ts";
import { HEADS, REMOTES, shortName, TAGS } from "../store/refs.ts";
import { carryOut, planSwitch } from "../worktree/checkout.ts";
import { Worktree } from "../worktree/worktree.ts";
import { depthOf, download, matchRefs } from "./fetch.ts";
import { createRepository, defaultBranch } from "./init.ts";
import { checkRemoteName, fetchRefspec, storeUrl } from "./remote.ts";

/** A timeout gives a clone no chance to clean up. This file, which goes last, lets the next try use the directory. */
const UNFINISHED_CLONE = "UNFINISHED_CLONE";

/** One that nobody has staged, committed or fetched in since. */
async function unfinishedClone({ disk }: Invocation, directory: string, bare: boolean): Promise<Layout | undefined> {
  const gitDir = bare ? directory : `${directory}/.git`;
  const layout = (await disk.stat(`${gitDir}/${UNFINISHED_CLONE}`)) && (await layoutAt(disk, directory));
  if (!layout || ["index", "logs", "packed-refs", "FETCH_HEAD"].some((name) => layout.names.has(name)))
    return undefined;
  for (const kind of [HEADS, TAGS])
    if ((await disk.list(`${gitDir}/${kind.slice(0, -1)}`)).length > 0) return undefined;
  return layout;
}

function directoryFor(url: string, bare: boolean): string {
  const path = trimEnd(withoutCredentials(url), "/").replace(/\/?\.git$/, "");
  const name = path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf(":")) + 1);
  if (!name) throw fatal("No directory name could be guessed.\nPlease specify a directory on the command line");
  return bare ? `${name}.git` : name;
}

export async function clone(git: Invocation): Promise<void> {
  const { args, disk } = git;
  const [url, named, surplus] = git.operands;
  if (url === undefined || surplus !== undefined) throw misuse("clone [<options>] [--] <repo> [<dir>]");
  checkSettings(git.config, ["always", "fetch"]);
  checkRemoteName(args.value("o") ?? "origin");
  const bare = args.has("bare");
  const name = named ?? directoryFor(url, bare);
  const directory = git.path(name);
  const existed = await disk.stat(directory);
  const unfinished = existed && (await unfinishedClone(git, directory, bare));
  if (existed && !unfinished && (!(await disk.isDirectory(directory)) || (await disk.list(directory)).length > 0)) {
    throw fatal(`destination path '${name}' already exists and is not an empty directory.`);
  }
  const peer = await connect(git, undefined, url);
  git.note(`Cloning into ${bare ? "bare repository " : ""}'${name}'...`);
  let outermost = directory;
  for (const above of ancestorsOf(directory)) if (!(await disk.stat(above))) outermost = above;
  if (unfinished) await disk.removeTree(`${unfinished.gitDir}/objects/pack`);
  const layout = await createRepository(git, directory, defaultBranch(git), bare, [UNFINISHED_CLONE]);
  for (const kept of unfinished?.names ?? []) layout.names.add(kept);
  try {
    const repo = await Repository.at(git, layout);
    await checkHooks(disk, layout, repo.config, git.line.hooks, git.home);
    repo.changes.remove(UNFINISHED_CLONE);
    await fill(repo, peer, url);
  } catch (error) {
    // Somebody may have put files there between the tries.
    if (unfinished) throw error;
    git.isHalfDone = false;
    const made = existed ? (await disk.list(directory)).map((entry) => `${directory}/${entry.name}`) : [outermost];
    for (const path of made) await disk.removeTree(path);
    throw error;
  }
}

/** The ref to check out: the one that was asked for, or the remote's own branch. */
function startOf(git: Invocation, peer: Peer): string | undefined {
  const asked = git.args.value("b");
  if (asked !== undefined) {
    const found = [HEADS + asked, TAGS + asked].find((ref) => peer.refs.has(ref));
    if (!found) throw fatal(`Remote branch ${asked} not found in upstream ${git.args.value("o") ?? "origin"}`);
    return found;
  }
  const oid = peer.refs.get("HEAD");
  const branches = [HEADS + defaultBranch(git), ...peer.refs.keys()].filter((ref) => ref.startsWith(HEADS));
  return peer.head ?? (oid && (branches.find((ref) => peer.refs.get(ref) === oid) ?? "HEAD"));
}

async function fill(repo: Repository, peer: Peer, written: string): Promise<void> {
  const { git, refs, objects } = repo;
  const { args } = git;
  const [remote, bare] = [args.value("o") ?? "origin", args.has("bare")];
  const byPath = peer instanceof LocalPeer && !written.startsWith("file://") ? peer.other : undefined;
  const url = byPath && !written.startsWith("/") ? `${git.cwd}/${written}` : written;
  const start = startOf(git, peer);
  const tip = start && peer.refs.get(start);
  const single =
    (args.last("single-branch", "no-single-branch") ?? (args.has("depth") && "single-branch")) === "single-branch";
  let refspec = bare ? `+${HEADS}*:${HEADS}*` : fetchRefspec(remote);
  if (single && start && tip)
    refspec = start.startsWith(HEADS) ? refspec.replaceAll("*", () => shortName(start)) : `+${start}:${start}`;
  const specs = single || args.has("no-tags") ? [refspec] : [refspec, `${TAGS}*:${TAGS}*`];
  const wanted = specs.flatMap((spec) => (spec === "+HEAD:HEAD" ? [] : matchRefs(peer, parseRefspec(spec), false)));
  if (start && tip && !wanted.some(({ from }) => from === start)) {
    wanted.push({ from: start, to: start === "HEAD" ? undefined : start, oid: tip, force: true, forMerge: false });
  }
  if (byPath && args.has("depth")) git.warn("warning: --depth is ignored in local clones; use file:// instead.");
  if (byPath) {
    // A copy shares the stored chunks, so it costs no room.
    await repo.disk.copyTree(byPath.objects.directory, objects.directory);
    for (const oid of byPath.objects.shallow) objects.shallow.add(oid);
    if (objects.shallow.size > 0) repo.changes.write("shallow", `${[...objects.shallow].join("\n")}\n`);
  }
  const tags = await download(
    repo,
    peer,
    byPath ? [] : wanted,
    byPath ? undefined : depthOf(git),
    !args.has("no-tags"),
  );
  const lines = new Map([...wanted, ...tags].flatMap(({ to, oid }) => (to ? [[to, `${oid} ${to}\n`]] : [])));
  refs.pack(
    repo.changes,
    [...lines.keys()]
      .sort()
      .map((ref) => lines.get(ref))
      .join(""),
  );

  await storeUrl(repo, remote, url);
  const config = await repo.configText();
  if (args.has("no-tags")) config.set(`remote.${remote}.tagOpt`, "--no-tags");
  if ((!bare && start !== "HEAD") || (!bare && !single)) config.set(`remote.${remote}.fetch`, refspec);
  const message = `clone: from ${withoutCredentials(url)}`;
  const remoteHead = peer.head && `${REMOTES}${remote}/${shortName(peer.head)}`;
  if (remoteHead && lines.has(remoteHead))
    await refs.point(repo.changes, `${REMOTES}${remote}/HEAD`, remoteHead, message);
  const commit = tip && (await objects.peel(tip, "commit"));
  const branch = start ?? HEADS + defaultBranch(git);
  if (branch.startsWith(HEADS)) {
    await refs.point(repo.changes, "HEAD", branch);
    if (commit) await refs.update(repo.changes, "HEAD", commit, message);
    if (!bare)
      config.set(`branch.${shortName(branch)}.remote`, remote).set(`branch.${shortName(branch)}.merge`, branch);
  } else if (commit) await refs.point(repo.changes, "HEAD", commit, message);
  if (!commit)
    git.warn(
      `warning: ${lines.size > 0 ? "remote HEAD refers to nonexistent ref, unable to checkout" : "You appear to have cloned an empty repository."}`,
    );
  if (!commit || bare || args.has("n")) return repo.save();
  // HEAD is saved last. A clone that is killed before that has no commit, and so cannot be taken for one with files deleted.
  const worktree = await Worktree.open(repo);
  await carryOut(
    worktree,
    await planSwitch(worktree, EMPTY_TREE, (await objects.commit(commit)).tree, "checkout"),
    "checked",
  );
  await worktree.save();
}
