import { failed, fatal, unsupported } from "../errors.ts";
import { fullRefName, resolve } from "../history/revisions.ts";
import { setUpstream } from "../history/tracking.ts";
import { isAncestor, listCommits } from "../history/walk.ts";
import { withoutCredentials } from "../remote/address.ts";
import { connect, defaultRemote } from "../remote/connect.ts";
import type { Peer, RefChange } from "../remote/peer.ts";
import { commitsAmong } from "../remote/reachable.ts";
import { mapRef, parseRefspec, type Refspec, refspecsOf } from "../remote/refspec.ts";
import type { Repository } from "../repository.ts";
import { expansionsOf, HEADS, isRefName, shortName, TAGS } from "../store/refs.ts";

interface Push extends RefChange {
  /** As the report names it, and the full name if it is a ref. */
  written: string;
  source: string | undefined;
  force: boolean;
}

/** What a plain `git push` sends. */
async function defaultRefspec(repo: Repository, remote: string): Promise<string> {
  const { config } = repo;
  const { branch, name } = await repo.head();
  if (!branch) throw fatal("You are not currently on a branch.");
  const mode = config.get("push.default") ?? "simple";
  const isOwnRemote = remote === (await defaultRemote(repo));
  const merge = config.get(`branch.${branch}.merge`);
  if (mode === "upstream" && !isOwnRemote)
    throw fatal(`You are pushing to remote '${remote}', which is not the upstream of '${branch}'.`);
  if (mode === "current" || !isOwnRemote || (!merge && config.flag("push.autosetupremote"))) return `${name}:${name}`;
  if (!merge) {
    throw fatal(
      `The current branch ${branch} has no upstream branch.\nTo push the current branch and set the remote as upstream, use\n\n` +
        `    git push --set-upstream ${remote} ${branch}\n`,
    );
  }
  if (mode === "simple" && merge !== name)
    throw fatal("The upstream branch of your current branch does not match\nthe name of your current branch.");
  return `${name}:${merge}`;
}

async function expand(repo: Repository, peer: Peer, { from, to, force }: Refspec): Promise<Push[]> {
  const push = (name: string, written: string, source: string | undefined, oid: string | undefined): Push => {
    return { name, written, source, force, from: peer.refs.get(name), to: oid };
  };
  if (from.includes("*")) {
    return (await repo.refs.list()).flatMap(([ref, oid]) => {
      const name = mapRef(ref, from, to ?? from);
      return name ? push(name, ref, ref, oid) : [];
    });
  }
  if ((await repo.refs.get(HEADS + from)) && (await repo.refs.get(TAGS + from)))
    throw failed(`src refspec ${from} matches more than one`);
  const [oid, ref] = from ? [await resolve(repo, from), await fullRefName(repo, from)] : [];
  if (from && !oid) throw failed(`src refspec ${from} does not match any`);
  const source = ref && (await repo.refs.resolve(ref)).name;
  const wanted = to ?? source ?? from;
  const [existing, other] = expansionsOf(wanted).filter((name) => name.startsWith("refs/") && peer.refs.has(name));
  if (other) throw failed(`dst refspec ${wanted} matches more than one`);
  const prefix = [HEADS, TAGS].find((one) => source?.startsWith(one));
  const name = existing ?? (wanted.startsWith("refs/") ? wanted : prefix && to && prefix + to);
  if (!name && !from) throw failed(`unable to delete '${to}': remote ref does not exist`);
  if (!name) throw failed('The destination you provided is not a full refname (i.e., starting with "refs/").');
  if (!isRefName(name)) throw fatal(`invalid refspec '${from}:${to}'`);
  return [push(name, from, source, oid)];
}

/** Why the push cannot go ahead without force. */
async function obstacleTo({ objects }: Repository, { name, from, to }: Push): Promise<string | undefined> {
  if (!from || !to) return undefined;
  if (name.startsWith(TAGS)) return "already exists";
  if (!(await objects.has(from))) return "fetch first";
  const [old, next] = [await objects.peel(from, "commit"), await objects.peel(to, "commit")];
  return !old || !next ? "needs force" : (await isAncestor(objects, old, next)) ? undefined : "non-fast-forward";
}

/** Annotated tags that the remote lacks, and whose commits it will have. */
async function followingTags(repo: Repository, peer: Peer, pushes: Push[]): Promise<Push[]> {
  const { objects } = repo;
  const tips = await commitsAmong(objects, [...peer.refs.values(), ...pushes.flatMap(({ to }) => to ?? [])]);
  const found: Push[] = [];
  for (const tag of await expand(repo, peer, parseRefspec(`${TAGS}*`))) {
    const commit = !tag.from && tag.to && (await objects.peel(tag.to, "commit"));
    if (!commit || commit === tag.to) continue;
    if ((await listCommits(objects, { include: [commit], exclude: tips })).length === 0) found.push(tag);
  }
  return found;
}

export async function push(repo: Repository): Promise<number> {
  const { git, config, refs } = repo;
  const { args } = git;
  const [named, ...written] = git.operands;
  const { branch } = await repo.head();
  const remote =
    named ??
    config.get(`branch.${branch}.pushremote`) ??
    config.get("remote.pushdefault") ??
    (await defaultRemote(repo));
  if (named === undefined && !config.get(`remote.${remote}.url`)) throw fatal("No configured push destination.");
  if (args.has("d") && (written.length === 0 || written.some((one) => one.includes(":"))))
    throw fatal("--delete only accepts plain target ref names");
  if (args.has("all") && (written.length > 0 || args.has("tags")))
    throw fatal("--all can't be combined with refspecs or --tags");
  if (written.includes("tag")) throw unsupported("`tag NAME` as a refspec; write refs/tags/NAME");
  const specs = [
    ...written.map((one) => (args.has("d") ? `:${one}` : one)),
    ...(args.has("all") ? [`${HEADS}*`] : []),
    ...(args.has("tags") ? [`${TAGS}*`] : []),
  ];
  const setsUpstream =
    args.has("u") ||
    (specs.length === 0 && config.flag("push.autosetupremote") && !config.get(`branch.${branch}.merge`));
  if (specs.length === 0) specs.push(await defaultRefspec(repo, remote));
  const parsed = specs.map(parseRefspec);
  const peer = await connect(git, repo, remote, true);
  const all: Push[] = [];
  for (const spec of parsed) for (const one of await expand(repo, peer, spec)) all.push(one);
  if (args.has("follow-tags") || config.flag("push.followtags"))
    for (const tag of await followingTags(repo, peer, all)) all.push(tag);
  const pushes = [...new Map(all.map((one) => [one.name, one])).values()];
  const trackingRef = (name: string) =>
    refspecsOf(config, remote).flatMap(({ from, to }) => mapRef(name, from, to) ?? [])[0];

  const [problems, forced] = [new Map<string, string>(), new Set<string>()];
  const changes = pushes.filter(({ from, to }) => from !== to);
  for (const one of changes) {
    const obstacle = await obstacleTo(repo, one);
    if (obstacle) forced.add(one.name);
    if (one.force || args.has("f")) continue;
    const isStale = one.from !== (await refs.get(trackingRef(one.name) ?? ""));
    const problem = args.has("force-with-lease") ? isStale && "stale info" : obstacle;
    if (problem) problems.set(one.name, problem);
  }
  const sent = changes.filter(({ name }) => !problems.has(name));
  const declined = sent.length > 0 && !args.has("n") ? await peer.push(repo, sent) : new Map<string, string>();

  const report: string[] = [];
  let notes = "";
  for (const { name, written: label, source, from, to } of pushes) {
    const names = to ? `${shortName(label)} -> ${shortName(name)}` : shortName(name);
    const tell = (sign: string, summary: string, note?: string): unknown =>
      report.push(` ${sign} ${summary.padEnd(17)} ${names}${note ? ` (${note})` : ""}`);
    const problem = problems.get(name) ?? declined.get(name);
    if (problem) {
      tell("!", declined.has(name) ? "[remote rejected]" : "[rejected]", problem);
      continue;
    }
    if (from && to && from !== to) {
      const range = [await repo.abbreviate(from), await repo.abbreviate(to)];
      if (forced.has(name)) tell("+", range.join("..."), "forced update");
      else tell(" ", range.join(".."));
    } else if (from !== to)
      tell(
        to ? "*" : "-",
        !to
          ? "[deleted]"
          : name.startsWith(TAGS)
            ? "[new tag]"
            : name.startsWith(HEADS)
              ? "[new branch]"
              : "[new reference]",
      );
    const tracking = trackingRef(name);
    if (tracking)
      await (to ? refs.update(repo.changes, tracking, to, "update by push") : refs.remove(repo.changes, tracking));
    if (!setsUpstream || !source?.startsWith(HEADS) || !name.startsWith(HEADS)) continue;
    if (args.has("n"))
      notes += `Would set upstream of '${shortName(source)}' to '${shortName(name)}' of '${withoutCredentials(remote)}'\n`;
    else notes += await setUpstream(repo, shortName(source), [withoutCredentials(remote), name]);
  }
  if (!args.has("n")) await repo.save();
  const text = report.length > 0 ? `To ${peer.url}\n${report.join("\n")}` : "Everything up-to-date";
  const hasFailed = problems.size + declined.size > 0;
  if (hasFailed) git.warn(`${text}\nerror: failed to push some refs to '${peer.url}'`);
  else git.note(text);
  git.print(notes);
  return hasFailed ? 1 : 0;
}
