/** `fetch` and `ls-remote`. */
import { maskCredentials } from "../../../exec/src/shell/credentials.ts";
import { Glob } from "../../../regex/src/glob.ts";
import { trimEnd } from "../bytes.ts";
import { wholeNumber } from "../diff/printer.ts";
import { fatal, unsupported } from "../errors.ts";
import { isAncestor } from "../history/walk.ts";
import type { Invocation } from "../invocation.ts";
import { withoutCredentials } from "../remote/address.ts";
import { connect, defaultRemote } from "../remote/connect.ts";
import type { Peer } from "../remote/peer.ts";
import { mapRef, parseRefspec, type Refspec, refspecsOf } from "../remote/refspec.ts";
import { Repository } from "../repository.ts";
import { isOid, type Oid } from "../store/formats.ts";
import { findLayout } from "../store/layout.ts";
import { expansionsOf, HEADS, REMOTES, shortName, TAGS } from "../store/refs.ts";

/** The depth that stands for all of history. */
const UNSHALLOW = 2 ** 31 - 1;

export interface Fetched {
  from: string;
  to: string | undefined;
  oid: Oid;
  force: boolean;
  /** Whether `pull` merges it. Undefined keeps it out of FETCH_HEAD. */
  forMerge: boolean | undefined;
}

export function depthOf(git: Invocation): number | undefined {
  const depth = wholeNumber(git.args.value("depth"), "--depth");
  if (depth === 0) throw fatal("depth 0 is not a positive number");
  return git.args.has("unshallow") ? UNSHALLOW : depth;
}

export function matchRefs(peer: Peer, { from, to, force }: Refspec, forMerge: boolean | undefined): Fetched[] {
  if (from.includes("*")) {
    return [...peer.refs].flatMap(([name, oid]) =>
      mapRef(name, from, from) && !name.endsWith("^{}")
        ? { from: name, to: mapRef(name, from, to), oid, force, forMerge }
        : [],
    );
  }
  const name = isOid(from) ? from : expansionsOf(from || "HEAD").find((one) => peer.refs.has(one));
  if (!name) throw fatal(`couldn't find remote ref ${from}`);
  const local = to && (to.startsWith("refs/") ? to : /^(heads|tags|remotes)\//.test(to) ? `refs/${to}` : HEADS + to);
  return [{ from: name, to: local, oid: peer.refs.get(name) ?? name, force, forMerge }];
}

/** Stores the objects of these refs. Resolves to the tags that point into what is here then, if `followTags`. */
export async function download(
  repo: Repository,
  peer: Peer,
  wanted: Fetched[],
  depth: number | undefined,
  followTags: boolean,
) {
  const { objects, refs } = repo;
  const before = [...objects.shallow].sort().join("\n");
  // An object that no ref reaches may be left from a fetch that was cut short, and lack its history.
  const whole = new Set((await refs.list()).map(([, oid]) => oid));
  const wants = [...new Set(wanted.map(({ oid }) => oid))].filter((oid) => depth !== undefined || !whole.has(oid));
  if (wants.length > 0) await peer.fetch(repo, wants, depth);
  const [tags, missing] = [[] as Fetched[], [] as Oid[]];
  const taken = new Set(wanted.map(({ to }) => to));
  for (const tag of followTags ? matchRefs(peer, parseRefspec(`${TAGS}*:${TAGS}*`), false) : []) {
    if (
      taken.has(tag.to) ||
      (await refs.get(tag.from)) ||
      !(await objects.has(peer.refs.get(`${tag.from}^{}`) ?? tag.oid))
    )
      continue;
    tags.push(tag);
    if (!(await objects.has(tag.oid))) missing.push(tag.oid);
  }
  if (missing.length > 0) await peer.fetch(repo, missing, undefined, wants);
  const after = [...objects.shallow].sort().join("\n");
  if (after !== before) repo.changes.lock("shallow", await repo.read("shallow"));
  if (after !== before && after) repo.changes.write("shallow", `${after}\n`);
  else if (after !== before) repo.changes.remove("shallow");
  return tags;
}

/** As in FETCH_HEAD and in the message of a merge. */
export function describeFetched({ from }: Fetched, url: string): string {
  const place = trimEnd(url, "/").replace(/(?<=.)\.git$/, "");
  const kind = from.startsWith(HEADS)
    ? "branch "
    : from.startsWith(TAGS)
      ? "tag "
      : from.startsWith(REMOTES)
        ? "remote-tracking branch "
        : "";
  return from === "HEAD" ? place : `${kind}'${shortName(from)}' of ${place}`;
}

async function chooseRefs(repo: Repository, peer: Peer, remote: string, written: Refspec[]): Promise<Fetched[]> {
  const configured = refspecsOf(repo.config, remote);
  const { branch } = await repo.head();
  const wanted = written.flatMap((spec) => matchRefs(peer, spec, true));
  for (const one of [...wanted]) {
    for (const { from, to, force } of configured) {
      const tracking = mapRef(one.from, from, to);
      if (tracking && tracking !== one.to) wanted.push({ ...one, to: tracking, force, forMerge: undefined });
    }
  }
  if (written.length === 0) {
    const merges =
      repo.config.get(`branch.${branch}.remote`) === remote ? repo.config.all(`branch.${branch}.merge`) : [];
    const hasUpstream = repo.config.get(`branch.${branch}.merge`) !== undefined;
    for (const [i, spec] of configured.entries()) {
      for (const one of matchRefs(peer, spec, i === 0 && !hasUpstream && !spec.from.includes("*"))) {
        wanted.push({ ...one, forMerge: one.forMerge || merges.includes(one.from) });
      }
    }
    for (const from of configured.length + merges.length === 0 ? ["HEAD"] : merges) {
      const isNew = !wanted.some((one) => one.from === from) && (from === "HEAD" || peer.refs.has(from));
      if (isNew) wanted.push(...matchRefs(peer, parseRefspec(from), true));
    }
  }
  return repo.git.args.has("t") ? [...wanted, ...matchRefs(peer, parseRefspec(`${TAGS}*:${TAGS}*`), false)] : wanted;
}

/** The words of the command for a reflog, with no credentials. */
export const actionOf = ({ line }: Invocation): string =>
  maskCredentials([line.name, ...line.words.map(withoutCredentials)].join(" "));

/** No ref moves until the result's `save` is called. */
export async function fetchFrom(repo: Repository, remote: string, refspecs: string[], appends = false) {
  const { git, refs, objects, config } = repo;
  const { args } = git;
  if (args.has("unshallow") && objects.shallow.size === 0)
    throw fatal("--unshallow on a complete repository does not make sense");
  if (refspecs.includes("tag")) throw unsupported("`tag NAME` as a refspec; write refs/tags/NAME:refs/tags/NAME");
  const written = refspecs.map(parseRefspec);
  const peer = await connect(git, repo, remote);
  const wanted = await chooseRefs(repo, peer, remote, written);
  const head = await repo.head();
  if (repo.layout.root && wanted.some(({ to }) => to === head.name)) {
    if (git.line.name === "pull") throw unsupported("pulling into the current branch by a refspec");
    throw fatal(`refusing to fetch into branch '${head.name}' checked out at '${repo.root}'`);
  }
  const specs = written.length > 0 ? written : refspecsOf(config, remote);
  const followTags =
    !args.has("no-tags") && config.get(`remote.${remote}.tagopt`) !== "--no-tags" && specs.some(({ to }) => to);
  const fetched = [...wanted, ...(await download(repo, peer, wanted, depthOf(git), followTags))];

  const report: string[] = [];
  const tell = (sign: string, summary: string, from: string, to: string, note = ""): unknown =>
    report.push(
      ` ${sign} ${summary.padEnd(17)} ${shortName(from).padEnd(10)} -> ${shortName(to)}${note && `  (${note})`}`,
    );
  const prunes = args.has("p") || config.flag(`remote.${remote}.prune`, config.flag("fetch.prune"));
  for (const [ref] of prunes ? await refs.list() : []) {
    const sources = specs.flatMap(({ from, to }) => (to?.includes("*") && mapRef(ref, to, from)) || []);
    if (sources.length === 0 || sources.some((name) => peer.refs.has(name)) || (await refs.resolve(ref)).name !== ref)
      continue;
    await refs.remove(repo.changes, ref);
    tell("-", "[deleted]", "(none)", ref);
  }
  let rejected = false;
  for (const { from, to, oid, force } of fetched) {
    const old = to && (await refs.get(to));
    if (!to) tell("*", from.startsWith(TAGS) ? "tag" : "branch", from, "FETCH_HEAD");
    if (!to || old === oid) continue;
    const isTag = to.startsWith(TAGS);
    const advances = old && !isTag && (await isAncestor(objects, old, oid));
    if (old && !advances && !force && !args.has("f")) {
      rejected = true;
      tell("!", "[rejected]", from, to, isTag ? "would clobber existing tag" : "non-fast-forward");
      continue;
    }
    const kind = from.startsWith(TAGS) ? "tag" : from.startsWith(HEADS) ? "head" : "ref";
    await refs.update(
      repo.changes,
      to,
      oid,
      `${actionOf(git)}: ${!old ? `storing ${kind}` : advances ? "fast-forward" : "forced-update"}`,
    );
    if (!old) tell("*", `[new ${kind === "head" ? "branch" : kind}]`, from, to);
    else {
      const range = [await repo.abbreviate(old), await repo.abbreviate(oid)].join(advances ? ".." : "...");
      tell(advances ? " " : "+", range, from, to, advances ? "" : "forced update");
    }
  }
  const lines = [true, false].flatMap((forMerge) => fetched.filter((one) => one.forMerge === forMerge));
  const text = lines.map(
    (one) => `${one.oid}\t${one.forMerge ? "" : "not-for-merge"}\t${describeFetched(one, peer.url)}\n`,
  );
  repo.changes[appends ? "append" : "write"]("FETCH_HEAD", text.join(""));
  const save = async (): Promise<void> => {
    await repo.save();
    if (report.length > 0) git.note(`From ${peer.url}\n${report.join("\n")}`);
  };
  return { rejected, toMerge: fetched.filter(({ forMerge }) => forMerge), url: peer.url, save };
}

export async function fetch(repo: Repository): Promise<number> {
  const { git } = repo;
  const [named, ...refspecs] = git.operands;
  if (git.args.has("all") && named !== undefined) throw fatal("fetch --all does not take a repository argument");
  const known = repo.config.subsections("remote");
  const remotes =
    git.args.has("all") || (named === undefined && known.length === 0) ? known : [named ?? (await defaultRemote(repo))];
  let exitCode = 0;
  for (const [i, remote] of remotes.entries()) {
    if (remotes.length > 1) git.say(`Fetching ${remote}`);
    const { rejected, save } = await fetchFrom(repo, remote, refspecs, i > 0);
    await save();
    if (rejected) exitCode = 1;
  }
  return exitCode;
}

export async function lsRemote(git: Invocation): Promise<void> {
  const repo = (await findLayout(git.disk, git.cwd)) && (await Repository.open(git));
  const [named, ...patterns] = git.operands;
  const remote = named ?? (repo && (await defaultRemote(repo)));
  if (remote === undefined) throw fatal("No remote configured to list refs from.");
  const peer = await connect(git, repo, remote);
  if (named === undefined) git.note(`From ${peer.url}`);
  const globs = patterns.map((pattern) => new Glob(`*/${pattern}`));
  const prefixes = git.args.has("h", "t") ? [git.args.has("h") && HEADS, git.args.has("t") && TAGS] : [""];
  for (const [name, oid] of peer.refs) {
    const isWanted = prefixes.some((prefix) => prefix !== false && name.startsWith(prefix));
    if (isWanted && (globs.length === 0 || globs.some((glob) => glob.test(`/${name}`)))) git.print(`${oid}\t${name}\n`);
    if (git.disk.due(100 + 100 * globs.length)) await git.disk.rest();
  }
}
