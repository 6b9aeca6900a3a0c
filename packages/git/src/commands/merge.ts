/** `merge` and `pull`. */
import { linesOf } from "../bytes.ts";
import { diffTreeToIndex, diffTreeToWorktree } from "../diff/changes.ts";
import { Contents } from "../diff/contents.ts";
import { Failure, fatal, unsupported } from "../errors.ts";
import { givenMessage, tidy } from "../history/message.ts";
import { Pretty } from "../history/pretty.ts";
import { fullRefName, resolve, spellOut } from "../history/revisions.ts";
import { upstreamOf } from "../history/tracking.ts";
import { isAncestor, listCommits, mergeBases } from "../history/walk.ts";
import { personFor } from "../identity.ts";
import { checkResolved, clearMergeState } from "../merge/state.ts";
import { mergedTree, mergeTrees, recordConflicts } from "../merge/trees.ts";
import { defaultRemote } from "../remote/connect.ts";
import type { Head, Repository } from "../repository.ts";
import { parseBoolean } from "../store/config.ts";
import { EMPTY_TREE, type Oid, parseFields, TREE } from "../store/formats.ts";
import { HEADS, REMOTES, shortName, TAGS } from "../store/refs.ts";
import { carryOut, checkPlan, type Plan, planSwitch } from "../worktree/checkout.ts";
import { Pathspec } from "../worktree/pathspec.ts";
import { Worktree } from "../worktree/worktree.ts";
import { addCommit, describeChanges } from "./commit.ts";
import { actionOf, describeFetched, fetchFrom } from "./fetch.ts";

interface Incoming {
  /** It may be a tag's. */
  oid: Oid;
  /** For the conflict markers. */
  label: string;
  /** Such as `branch 'topic'`. */
  description: string;
  /** For the reflog. */
  action: string;
  /** "only", "never", or undefined for "where possible". */
  fastForward: string | undefined;
}

function fastForwardOf(repo: Repository, key: string): string | undefined {
  const option = repo.git.args.last("ff", "no-ff", "ff-only");
  const value = option ? ({ ff: "true", "no-ff": "false" }[option] ?? "only") : repo.config.get(key);
  return value === undefined || value === "only" ? value : parseBoolean(value) ? "possible" : "never";
}

async function openForMerge(repo: Repository, doing: string): Promise<Worktree> {
  const worktree = await Worktree.open(repo);
  checkResolved(worktree.index, doing);
  if (repo.layout.names.has("MERGE_HEAD")) throw fatal("You have not concluded your merge (MERGE_HEAD exists).");
  return worktree;
}

async function incomingFrom(repo: Repository, written: string): Promise<Omit<Incoming, "fastForward">> {
  const name = written === "-" ? "@{-1}" : written;
  if (name === "FETCH_HEAD") {
    const [line, other] = linesOf((await repo.read(name)) ?? "").filter((one) => one.includes("\t\t"));
    if (!line || other) throw unsupported("merging FETCH_HEAD unless it names one commit to merge");
    const oid = line.slice(0, 40);
    return { oid, label: oid, description: line.slice(42), action: `merge ${oid}` };
  }
  const [oid, ref] = [await resolve(repo, name), await fullRefName(repo, name)];
  if (!oid || !(await repo.objects.peel(oid, "commit")))
    throw new Failure(`merge: ${name} - not something we can merge`, 1);
  const { name: full = "" } = ref ? await repo.refs.resolve(ref) : {};
  const kind = full.startsWith(HEADS)
    ? "branch"
    : full.startsWith(TAGS)
      ? "tag"
      : full.startsWith(REMOTES)
        ? "remote-tracking branch"
        : "commit";
  const [, stem = "", steps = ""] = /^([^~^]+)(\^+|~\d*)$/.exec(name) ?? [];
  const shown = name.includes("@{") && ref ? shortName(await spellOut(repo, name)) : name;
  const description = (await repo.refs.get(HEADS + stem))
    ? `branch '${stem}'${/^~0+$/.test(steps) ? "" : " (early part)"}`
    : `${kind} '${shown}'`;
  return { oid, label: name, description, action: `merge ${name}` };
}

export async function merge(repo: Repository): Promise<number> {
  const { git } = repo;
  if (git.args.has("abort")) return abort(repo);
  const worktree = await openForMerge(repo, "Merging");
  if (git.operands.length > 1) throw unsupported("merging several commits at once");
  const name = git.operands[0] ?? upstreamOf(repo, (await repo.head()).branch ?? "");
  if (name === undefined) throw fatal("No remote for the current branch.");
  return mergeIn(worktree, { ...(await incomingFrom(repo, name)), fastForward: fastForwardOf(repo, "merge.ff") });
}

export async function pull(repo: Repository): Promise<number> {
  const { git, config, objects } = repo;
  const worktree = await openForMerge(repo, "Pulling");
  const head = await repo.head();
  const option = git.args.last("r", "no-rebase");
  const setting = config.get(`branch.${head.branch}.rebase`) ?? config.get("pull.rebase");
  const rebases = option ? option === "r" : setting === undefined ? undefined : parseBoolean(setting) !== false;
  if (rebases && head.oid && (await diffTreeToWorktree(worktree, head.tree, new Pathspec(repo))).length > 0) {
    if (config.flag("rebase.autostash")) throw unsupported("the setting rebase.autostash");
    throw new Failure(
      "error: cannot pull with rebase: You have unstaged changes.\nerror: please commit or stash them.",
      128,
    );
  }
  const [remote = await defaultRemote(repo), ...refspecs] = git.operands;
  if (refspecs.length > 1) throw unsupported("merging several commits at once");
  const { rejected, toMerge, url, save } = await fetchFrom(repo, remote, refspecs).catch((error: unknown) => {
    throw error instanceof Failure ? new Failure(error.message, 1) : error;
  });
  const [fetched, other] = toMerge;
  if (other) throw unsupported("merging several commits at once");
  if (rejected || !fetched) await save();
  if (rejected) return 1;
  if (!fetched)
    throw new Failure(
      "There is no tracking information for the current branch.\nPlease specify which branch you want to merge with.",
      1,
    );
  const theirs = (await objects.peel(fetched.oid, "commit")) ?? fetched.oid;
  const advances = !head.oid || (await isAncestor(objects, head.oid, theirs));
  const diverged = head.oid && !advances && !(await isAncestor(objects, theirs, head.oid));
  let fastForward = fastForwardOf(repo, "pull.ff");
  if (option && fastForward === "only" && !git.args.has("ff-only")) fastForward = "possible";
  if (rebases && !advances && fastForward !== "only") throw unsupported("rebasing; --no-rebase would merge");
  await save();
  if (diverged && fastForward === undefined && rebases === undefined) {
    git.warn("hint: You have divergent branches. Pass --no-rebase to merge them, or set pull.rebase to false.");
    throw fatal("Need to specify how to reconcile divergent branches.");
  }

  fastForward = rebases ? "only" : (fastForward ?? fastForwardOf(repo, "merge.ff"));
  const description = describeFetched(fetched, url).replace(/ of \.$/, "");
  return mergeIn(worktree, { oid: fetched.oid, label: fetched.oid, description, action: actionOf(git), fastForward });
}

async function messageFor(repo: Repository, head: Head, { oid, description }: Incoming): Promise<string> {
  const given = await givenMessage(repo.git);
  if (given !== undefined) return given;
  const into = head.branch === "master" || head.branch === "main" ? "" : ` into ${head.branch ?? "HEAD"}`;
  const { type, data } = await repo.objects.read(oid);
  return `Merge ${description}${into}${type === "tag" ? `\n\n${parseFields(data).message.replace(/\n$/, "")}` : ""}`;
}

async function squashMessage(repo: Repository, ours: Oid, theirs: Oid): Promise<string> {
  const pretty = new Pretty(repo);
  let text = "Squashed commit of the following:\n";
  for (const { oid } of await listCommits(repo.objects, { include: [theirs], exclude: [ours] })) {
    text += `\n${await pretty.text(await repo.objects.commit(oid))}`;
  }
  return text;
}

/** Several merge bases are first merged with each other, as git does. */
async function baseTree(contents: Contents, bases: Oid[]): Promise<Oid> {
  const { objects } = contents.repo;
  const [newer, older, third] = bases;
  if (!newer || !older) return newer ? (await objects.commit(newer)).tree : EMPTY_TREE;
  const [ours, theirs] = [(await objects.commit(older)).tree, (await objects.commit(newer)).tree];
  const base = await baseTree(contents, await mergeBases(objects, older, newer));
  const merged = await mergeTrees(contents, [base, ours, theirs], { labels: ["", "", ""] });
  if (third || merged.conflicts.size > 0)
    throw unsupported("a merge whose several bases conflict, or that has over two");
  return mergedTree(objects, ours, merged.plan, false);
}

async function mergeIn(worktree: Worktree, incoming: Incoming): Promise<number> {
  const { repo, index } = worktree;
  const { git, objects, refs, changes, config } = repo;
  const { args } = git;
  const { action, fastForward } = incoming;
  const squashes = args.has("squash");
  if (squashes && args.has("no-ff")) throw fatal("options '--squash' and '--no-ff.' cannot be used together");
  const favour = args.value("X");
  if (favour !== undefined && favour !== "ours" && favour !== "theirs")
    throw unsupported(`the strategy option ${favour}`);
  const head = await repo.head();
  const theirs = await objects.commit((await objects.peel(incoming.oid, "commit")) ?? incoming.oid);
  const bases = head.oid ? await mergeBases(objects, head.oid, theirs.oid) : [];
  const statistics = async (tree: Oid): Promise<string> =>
    args.has("q", "n") || !config.flag("merge.stat", true)
      ? ""
      : describeChanges(repo, head.tree, tree, ["stat", "summary"]);
  if (!head.oid) {
    if (squashes || fastForward === "never") throw fatal("Only a fast-forward makes sense into an empty head");
    await refs.update(changes, "HEAD", theirs.oid, "initial pull");
    await carryOut(worktree, await planSwitch(worktree, EMPTY_TREE, theirs.tree, "merge"), "checked");
    await worktree.save();
    return 0;
  }
  if (bases.length === 0 && !args.has("allow-unrelated-histories"))
    throw fatal("refusing to merge unrelated histories");
  changes.write("ORIG_HEAD", `${head.oid}\n`);
  if (bases.includes(theirs.oid)) {
    await repo.save();
    git.say(squashes ? "Already up to date. (nothing to squash)" : "Already up to date.");
    return 0;
  }
  if (theirs.oid !== incoming.oid) {
    const { one, message } = parseFields((await objects.read(incoming.oid)).data);
    const isPlain = (await refs.get(TAGS + one("tag"))) === incoming.oid && !message.includes("-----BEGIN ");
    if (!isPlain && fastForward !== "only") throw unsupported("merging a tag that is signed, or is not in refs/tags");
  }
  if (squashes) changes.write("SQUASH_MSG", await squashMessage(repo, head.oid, theirs.oid));
  const squashNote = squashes ? "Squash commit -- not updating HEAD\n" : "";
  if (bases.includes(head.oid) && fastForward !== "never") {
    git.say(`Updating ${await repo.abbreviate(head.oid)}..${await repo.abbreviate(theirs.oid)}`);
    const [plan, stat] = [await planSwitch(worktree, head.tree, theirs.tree, "merge"), await statistics(theirs.tree)];
    const news = `Fast-forward${args.has("m") ? " (no commit created; -m option ignored)" : ""}`;
    if (!squashes) await refs.update(changes, "HEAD", theirs.oid, `${action}: ${news}`);
    await carryOut(worktree, plan, "checked");
    await worktree.save();
    git.say(news);
    git.print(squashNote + stat);
    return 0;
  }
  if (fastForward === "only") throw fatal("Not possible to fast-forward, aborting.");

  personFor(git, config, "committer");
  const contents = new Contents(worktree);
  const baseLabel =
    bases.length > 1 ? "merged common ancestors" : bases[0] ? await repo.abbreviate(bases[0]) : "empty tree";
  const options = {
    labels: [baseLabel, "HEAD", incoming.label] as [string, string, string],
    showBase: config.get("merge.conflictstyle") === "diff3",
    favour,
  } as const;
  const result = await mergeTrees(contents, [await baseTree(contents, bases), head.tree, theirs.tree], options);
  const staged = (await diffTreeToIndex(objects, head.tree, index)).map(({ path }) => path);
  await checkPlan(worktree, result.plan, "merge", staged).catch((error: unknown) => {
    throw error instanceof Failure ? new Failure(`${error.message}\nMerge with strategy ort failed.`, 2) : error;
  });
  const message = await messageFor(repo, head, incoming);
  const isClean = result.conflicts.size === 0;
  let ending = "";
  if (isClean && !squashes && !args.has("no-commit")) {
    if (!tidy(message)) throw unsupported("a merge with an empty message");
    const tree = await mergedTree(objects, head.tree, result.plan, true);
    const oid = await addCommit(repo, { tree, parents: [head.oid, theirs.oid], message: tidy(message) });
    await refs.update(changes, "HEAD", oid, `${action}: Merge made by the 'ort' strategy.`);
    ending = args.has("q") ? "" : `Merge made by the 'ort' strategy.\n${await statistics(tree)}`;
    clearMergeState(repo);
  } else {
    const list = isClean
      ? ""
      : `\n# Conflicts:\n${[...result.conflicts.keys()].map((path) => `#\t${path}\n`).join("")}`;
    if (!squashes)
      changes.write("MERGE_HEAD", `${incoming.oid}\n`).write("MERGE_MODE", fastForward === "never" ? "no-ff" : "");
    if (!squashes || !isClean) changes.write("MERGE_MSG", squashes ? list : `${message}\n${list}`);
    ending = squashNote + (isClean ? "" : "Automatic merge failed; fix conflicts and then commit the result.\n");
  }
  await carryOut(worktree, result.plan, "checked");
  recordConflicts(index, result);
  await worktree.save();
  git.print(result.messages.map((line) => `${line}\n`).join("") + ending);
  if (isClean && (squashes || args.has("no-commit")))
    git.warn("Automatic merge went well; stopped before committing as requested");
  return isClean ? 0 : 1;
}

/** Undoes what the merge staged, and keeps changes to other files. */
async function abort(repo: Repository): Promise<number> {
  if (!repo.layout.names.has("MERGE_HEAD")) throw fatal("There is no merge to abort (MERGE_HEAD missing).");
  const worktree = await Worktree.open(repo);
  const head = await repo.head();
  const plan: Plan = new Map();
  for (const { path } of await diffTreeToIndex(repo.objects, head.tree, worktree.index)) {
    const version = await repo.objects.entryAt(head.tree, path);
    plan.set(path, version?.mode === TREE ? undefined : version);
  }
  await checkPlan(worktree, plan, "merge").catch((error: unknown) => {
    throw error instanceof Failure
      ? new Failure(`${error.message}\nfatal: Could not reset index file to revision 'HEAD'.`, 128)
      : error;
  });
  clearMergeState(repo);
  if (head.oid)
    await repo.refs.update(repo.changes.write("ORIG_HEAD", `${head.oid}\n`), "HEAD", head.oid, "reset: moving to HEAD");
  await carryOut(worktree, plan, "checked");
  await worktree.save();
  return 0;
}
