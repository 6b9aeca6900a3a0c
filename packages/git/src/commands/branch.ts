import { toText } from "../bytes.ts";
import { failed, fatal, misuse, unsupported } from "../errors.ts";
import { splitMessage } from "../history/message.ts";
import { fullRefName, resolveAs, spellOut } from "../history/revisions.ts";
import { distanceText, setUpstream, sourceOf, trackingOf, upstreamOf } from "../history/tracking.ts";
import { isAncestor } from "../history/walk.ts";
import type { Repository } from "../repository.ts";
import { NO_OID, type Oid } from "../store/formats.ts";
import { HEADS, isRefName, REMOTES, shortName } from "../store/refs.ts";
import { filterRefs, REF_FILTERS } from "./ref-filter.ts";
import { detachedText } from "./status.ts";

export async function checkNewBranch(repo: Repository, name: string, force: boolean): Promise<void> {
  if (name === "HEAD" || name.startsWith("-") || !isRefName(HEADS + name))
    throw fatal(`'${name}' is not a valid branch name`);
  if (!force && (await repo.refs.get(HEADS + name))) throw fatal(`a branch named '${name}' already exists`);
}

/** What a branch that follows `start` has as its upstream. A local branch counts only if it is `asked` for. */
async function upstreamFor(repo: Repository, start: string, asked: boolean): Promise<[string, string] | undefined> {
  const ref = await fullRefName(repo, start);
  const { name = "" } = ref ? await repo.refs.resolve(ref) : {};
  const source = sourceOf(repo, name) ?? (asked && name.startsWith(HEADS) ? [".", name] : undefined);
  if (asked && !source) throw fatal(`cannot set up tracking information; starting point '${start}' is not a branch`);
  return source;
}

/** Resolves to what is to be printed about its upstream. */
export async function createBranch(repo: Repository, name: string, start: string, oid: Oid): Promise<string> {
  const { args } = repo.git;
  const source = args.has("no-track") ? undefined : await upstreamFor(repo, start, args.has("t"));
  const how = (await repo.refs.get(HEADS + name)) ? "Reset to" : "Created from";
  await repo.refs.update(repo.changes, HEADS + name, oid, `branch: ${how} ${start}`);
  return source ? setUpstream(repo, name, source) : "";
}

export async function branch(repo: Repository): Promise<number | undefined> {
  const { git } = repo;
  const { args, operands } = git;
  const head = await repo.head();
  if (args.has("show-current")) return void git.print(head.branch ? `${head.branch}\n` : "");
  if (args.has("d", "D")) return remove(repo);
  if (args.has("l", ...REF_FILTERS) || (operands.length === 0 && !args.has("m", "M", "u", "unset-upstream"))) {
    return void (await list(repo));
  }
  if (operands.length > (args.has("u", "unset-upstream") ? 1 : 2))
    throw misuse("branch [<options>] <branch-name> [<start-point>]");
  const [name = head.branch, start] = operands;
  let report = "";
  if (args.has("m", "M")) await rename(repo, start === undefined ? head.branch : name, operands.at(-1));
  else if (name === undefined) throw fatal("HEAD does not point to any branch.");
  else if (args.has("unset-upstream")) {
    if (!repo.config.get(`branch.${name}.merge`)) throw fatal(`Branch '${name}' has no upstream information`);
    (await repo.configText()).unset(`branch.${name}.remote`).unset(`branch.${name}.merge`);
  } else if (args.has("u")) {
    if (!(await repo.refs.get(HEADS + name))) throw fatal(`branch '${name}' does not exist`);
    const source = await upstreamFor(repo, args.value("u") ?? "", true);
    if (source?.join() === `.,${HEADS}${name}`) git.warn(`warning: not setting branch '${name}' as its own upstream`);
    else if (source) report = await setUpstream(repo, name, source);
  } else {
    if (args.has("a", "r")) throw fatal("The -a, and -r, options to 'git branch' do not take a branch name.");
    await checkNewBranch(repo, name, args.has("f"));
    if (name === head.branch && head.oid && repo.layout.root)
      throw fatal(`cannot force update the branch '${name}' checked out at '${repo.root}'`);
    const oid = start === undefined ? head.oid : await resolveAs(repo, start, "commit");
    if (!oid) throw fatal(`not a valid object name: '${start ?? head.branch}'`);
    report = await createBranch(repo, name, start ?? head.branch ?? "HEAD", oid);
  }
  await repo.save();
  git.print(report);
  return 0;
}

async function rename(repo: Repository, from: string | undefined, to: string | undefined): Promise<void> {
  const { refs, changes } = repo;
  if (to === undefined) throw fatal("branch name required");
  if (from === undefined) throw fatal("cannot rename the current branch while not on any.");
  const head = await repo.head();
  if (from !== head.branch && !(await refs.get(HEADS + from))) throw fatal(`No branch named '${from}'.`);
  await checkNewBranch(repo, to, from === to || repo.git.args.has("M", "f"));
  if (from !== to && to === head.branch) throw fatal(`cannot force update the branch '${to}', which is checked out`);
  const message = `Branch: renamed ${HEADS}${from} to ${HEADS}${to}`;
  await refs.rename(changes, HEADS + from, HEADS + to, message);
  if (from === head.branch) {
    // Git logs the old name's removal, and then the new one.
    if (head.oid) refs.record(changes, "HEAD", head.oid, NO_OID, message);
    await refs.point(changes, "HEAD", HEADS + to, message);
  }
  if (repo.config.subsections("branch").includes(from))
    (await repo.configText()).renameSection(`branch.${from}`, `branch.${to}`);
}

async function remove(repo: Repository): Promise<number> {
  const { git, refs } = repo;
  const isRemote = git.args.has("r");
  if (git.operands.length === 0) throw fatal("branch name required");
  const head = await repo.head();
  const deleted: string[] = [];
  for (const operand of git.operands) {
    const name = await spellOut(repo, operand);
    const ref = (isRemote ? REMOTES : HEADS) + name;
    const [oid, upstream] = [await refs.get(ref), upstreamOf(repo, name)];
    const into = (upstream && (await refs.get(upstream))) || head.oid;
    const label = `${isRemote ? "remote-tracking " : ""}branch`;
    if (ref === head.name && repo.layout.root)
      git.warn(`error: Cannot delete branch '${name}' checked out at '${repo.root}'`);
    else if (!oid) git.warn(`error: ${label} '${name}' not found.`);
    else if (!isRemote && !git.args.has("D", "f") && !(into && (await isAncestor(repo.objects, oid, into)))) {
      git.warn(
        failed(
          `The branch '${name}' is not fully merged.\nIf you are sure you want to delete it, run 'git branch -D ${name}'.`,
        ).message,
      );
    } else {
      await refs.remove(repo.changes, ref);
      if (!isRemote && repo.config.subsections("branch").includes(name))
        (await repo.configText()).renameSection(`branch.${name}`);
      deleted.push(`Deleted ${label} ${name} (was ${await repo.abbreviate(oid)}).`);
    }
  }
  await repo.save();
  for (const line of deleted) git.say(line);
  return deleted.length < git.operands.length ? 1 : 0;
}

async function list(repo: Repository): Promise<void> {
  const { git, refs } = repo;
  const { args } = git;
  const head = await repo.head();
  const local = args.last("a", "r") === "r" ? [] : await refs.list(HEADS);
  if (!head.branch && head.oid && args.last("a", "r") !== "r") local.unshift(["HEAD", head.oid]);
  const listed = await filterRefs(repo, [...local, ...(args.has("a", "r") ? await refs.list(REMOTES) : [])]);
  const detached = `(${(!head.branch && (await detachedText(repo, head))) || "no branch"})`;
  const labelOf = (ref: string): string =>
    ref === "HEAD"
      ? detached
      : ref.startsWith(REMOTES) && args.last("a", "r") === "a"
        ? ref.slice("refs/".length)
        : shortName(ref);
  const width = listed.reduce((most, [ref]) => Math.max(most, toText(labelOf(ref)).length), 0);
  const [format, verbosity] = [args.value("format"), args.given.filter(([key]) => key === "v").length];
  if (format?.replace(/%\((refname|objectname)(:short)?\)/g, "").includes("%"))
    throw unsupported(`the format ${format}`);
  for (const [ref, oid] of listed) {
    const [label, { name: target }] = [labelOf(ref), await refs.resolve(ref)];
    let line = `${ref === head.name ? "*" : " "} ${label}${verbosity > 0 ? " ".repeat(width - toText(label).length) : ""}`;
    if (format !== undefined) {
      const names =
        ref === "HEAD" ? [label, label] : [ref, ref.endsWith("/HEAD") ? shortName(ref) : await refs.shorten(ref)];
      const values = { refname: names, objectname: [oid, await repo.abbreviate(oid)] };
      line = format.replace(
        /%\((\w+)(:short)?\)/g,
        (_, key: keyof typeof values, short) => values[key][short ? 1 : 0] ?? "",
      );
    } else if (target !== ref) line += ` -> ${await refs.shorten(target)}`;
    else if (verbosity > 0) {
      const tracking = ref.startsWith(HEADS) ? await trackingOf(repo, shortName(ref)) : undefined;
      const note = tracking ? [verbosity > 1 && tracking.name, distanceText(tracking)].filter(Boolean).join(": ") : "";
      line += ` ${await repo.abbreviate(oid)} ${note && `[${note}] `}${splitMessage((await repo.objects.commit(oid)).message).subject}`;
    }
    git.print(`${line}\n`);
  }
}
