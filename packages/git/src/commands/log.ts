/** `log`, `rev-list` and `reflog`. */
import { linesOf } from "../bytes.ts";
import { diffTrees, type FileChange } from "../diff/changes.ts";
import { type DiffPrinter, wholeNumber } from "../diff/printer.ts";
import { findRenames } from "../diff/renames.ts";
import { fatal, misuse, unsupported } from "../errors.ts";
import { Graph } from "../history/graph.ts";
import { LogPrinter } from "../history/log-printer.ts";
import { lineMatcher } from "../history/patterns.ts";
import { Pretty } from "../history/pretty.ts";
import { type Revision, revisionsAndPaths, unknownRevision } from "../history/revisions.ts";
import { listCommits, type Range, sortTopologically, type Visit, walk } from "../history/walk.ts";
import { parseMoment } from "../identity.ts";
import { commitsAmong } from "../remote/reachable.ts";
import type { Repository } from "../repository.ts";
import { type Commit, EMPTY_TREE, NO_OID } from "../store/formats.ts";
import { HEADS, REMOTES, TAGS } from "../store/refs.ts";
import { Pathspec } from "../worktree/pathspec.ts";

const REF_GROUPS: Record<string, string> = { all: "refs/", branches: HEADS, tags: TAGS, remotes: REMOTES };
const FILTERS = ["author", "committer", "grep", "merges", "no-merges", "since", "until", "skip", "S"];
const SECONDS: Record<string, number> = { second: 1, minute: 60, hour: 3600, day: 86_400, week: 604_800 };

async function rangeOf(repo: Repository, revisions: Revision[]): Promise<Range> {
  const { args } = repo.git;
  const head = await repo.head();
  const include = revisions.flatMap((revision) => revision.include);
  const groups = args.given.flatMap(([key]) => REF_GROUPS[key] ?? []);
  for (const prefix of groups) for (const [, oid] of await repo.refs.list(prefix)) include.push(oid);
  const isDefault = revisions.length + groups.length === 0;
  if (isDefault && !head.oid) throw fatal(`your current branch '${head.branch}' does not have any commits yet`);
  if (head.oid && (isDefault || args.has("all"))) include.push(head.oid);
  const exclude = revisions.flatMap((revision) => revision.exclude);
  for (const oid of [...include, ...exclude]) await repo.objects.read(oid);
  return { include: await commitsAmong(repo.objects, include), exclude: await commitsAmong(repo.objects, exclude) };
}

function secondsOf(repo: Repository, option: string): number | undefined {
  const text = repo.git.args.value(option);
  if (text === undefined) return undefined;
  const now = Math.floor(Date.now() / 1000);
  const [, count, unit = ""] = /^(\d+)[ .](second|minute|hour|day|week)s?([ .]ago)?$/.exec(text) ?? [];
  if (count) return now - Number(count) * (SECONDS[unit] ?? 0);
  // To git, a day alone means the present time on that day.
  const clock = /^\d{4}-\d\d-\d\d$/.test(text) && !repo.git.env("TZ") ? new Date().toISOString().slice(10, 19) : "";
  return parseMoment(text + clock, repo.git.env("TZ")).seconds;
}

function filterOf(repo: Repository): (commit: Commit) => Promise<boolean> {
  const { git } = repo;
  const { args } = git;
  const matcherOf = (option: string) => (args.has(option) ? lineMatcher(git, args.values(option)) : undefined);
  const people = { author: matcherOf("author"), committer: matcherOf("committer") };
  const [inMessage, until, pretty] = [matcherOf("grep"), secondsOf(repo, "until") ?? Infinity, new Pretty(repo)];
  return async (commit) => {
    if (args.has(commit.parents.length > 1 ? "no-merges" : "merges") || commit.committer.seconds > until) return false;
    for (const role of ["author", "committer"] as const) {
      const person = people[role] && git.line.name === "log" ? await pretty.canonical(commit[role]) : commit[role];
      if (people[role]?.(`${person.name} <${person.email}>`) === false) return false;
    }
    return !inMessage || linesOf(commit.message).some(inMessage);
  };
}

/** The commits that the options select, in the order in which they are printed. `keep` has the last word. */
async function* select(
  repo: Repository,
  range: Range,
  pathspec?: Pathspec,
  keep?: (commit: Commit) => Promise<boolean>,
) {
  const { args } = repo.git;
  const options = { firstParent: args.has("first-parent"), pathspec, since: secondsOf(repo, "since") };
  const order = args.last("topo-order", "date-order") ?? (args.has("graph") && "topo-order");
  if (order && pathspec) throw unsupported("--graph or an order together with paths");
  const visits: AsyncIterable<Visit> | Visit[] = order
    ? sortTopologically(await listCommits(repo.objects, range, options), order === "date-order")
    : walk(repo.objects, range, options);
  const all = Array.isArray(visits) ? new Set(visits.map(({ oid }) => oid)) : undefined;
  const passes = filterOf(repo);
  let [skip, left] = [wholeNumber(args.value("skip"), "--skip") ?? 0, wholeNumber(args.value("n"), "-n") ?? Infinity];
  const held: Visit[] = [];
  for await (const visit of left > 0 ? visits : []) {
    const commit = await repo.objects.commit(visit.oid);
    if (!(await passes(commit)) || skip-- > 0 || (keep && !(await keep(commit)))) continue;
    if (args.has("reverse")) held.push(visit);
    else yield { ...visit, parents: visit.parents.filter((oid) => all?.has(oid)) };
    if (--left === 0) break;
  }
  yield* held.reverse();
}

/** Against the first parent. */
export async function changesIn(
  diffs: DiffPrinter,
  commit: Commit,
  pathspec: Pathspec | undefined,
): Promise<FileChange[]> {
  const { objects } = diffs.contents.repo;
  const [parent] = commit.parents;
  const before = parent ? (await objects.commit(parent)).tree : EMPTY_TREE;
  return diffs.refine(await diffTrees(objects, before, commit.tree, pathspec));
}

/** The changes in which a text occurs more or less often than before. */
async function pickaxe({ contents }: DiffPrinter, changes: FileChange[], text: string): Promise<FileChange[]> {
  const picked: FileChange[] = [];
  for (const change of changes) {
    let balance = 0;
    for (const [side, sign] of [
      [change.from, -1],
      [change.to, 1],
    ] as const) {
      const data = await contents.load(change.path, side);
      for (let at = data.indexOf(text, 0, "latin1"); at >= 0; at = data.indexOf(text, at + text.length, "latin1")) {
        balance += sign;
        if (contents.repo.disk.due(30)) await contents.repo.disk.rest();
      }
    }
    if (balance !== 0) picked.push(change);
  }
  return picked;
}

export async function log(repo: Repository): Promise<void> {
  const { args } = repo.git;
  const { revisions, paths } = await revisionsAndPaths(repo);
  const graph = args.has("graph") ? new Graph() : undefined;
  if (graph && args.has("reverse", "diff-filter", ...FILTERS)) throw unsupported("--graph together with a filter");
  const [follows, text] = [args.has("follow"), args.value("S")];
  const filtersByDiff = follows || text !== undefined || args.has("diff-filter");
  if (text === "" || (text && args.has("i")) || (filtersByDiff && args.has("reverse")))
    throw unsupported("these options of git log together");
  if (follows && paths.length !== 1) throw fatal("--follow requires exactly one pathspec");
  const printer = new LogPrinter(repo, [], graph);
  await printer.checkRefs();
  const { diffs } = printer;
  let pathspec = paths.length > 0 ? new Pathspec(repo, paths) : undefined;
  let changes: FileChange[] = [];
  const compare = async (commit: Commit): Promise<boolean> => {
    changes = commit.parents.length > 1 && !args.has("first-parent") ? [] : await changesIn(diffs, commit, pathspec);
    const added = follows && changes.length === 1 && commit.parents.length > 0 && !changes[0]?.from && changes[0]?.path;
    const renamed = added ? (await changesIn(diffs, commit, undefined)).find(({ path }) => path === added) : undefined;
    if (renamed && !renamed.oldPath && (await mayBeCopy(diffs, commit, renamed)))
      throw unsupported("--follow past what may be a copy");
    if (renamed?.oldPath) [changes, pathspec] = [[renamed], new Pathspec(repo, [`:(top,literal)${renamed.oldPath}`])];
    if (text) changes = await pickaxe(diffs, changes, text);
    return changes.length > 0;
  };
  const range = await rangeOf(repo, revisions);
  for await (const { oid, parents } of select(
    repo,
    range,
    follows ? undefined : pathspec,
    filtersByDiff ? compare : undefined,
  )) {
    const commit = await repo.objects.commit(oid);
    if (!filtersByDiff && diffs.forms.size > 0) await compare(commit);
    graph?.add(oid, parents);
    await printer.print(commit, changes);
  }
}

/** Under `--follow`, git takes any file of the parent as a possible source, also one that stays. */
async function mayBeCopy({ contents }: DiffPrinter, { parents }: Commit, added: FileChange): Promise<boolean> {
  const { objects } = contents.repo;
  const sources = await diffTrees(objects, (await objects.commit(parents[0] ?? "")).tree, EMPTY_TREE);
  return (await findRenames(contents, [...sources, added])).some(({ oldPath }) => oldPath);
}

export async function revList(repo: Repository): Promise<void> {
  const { git } = repo;
  const { args } = git;
  const { revisions, paths } = await revisionsAndPaths(repo);
  if (revisions.length === 0 && !args.has(...Object.keys(REF_GROUPS)))
    throw misuse("rev-list [<options>] <commit>... [--] [<path>...]");
  const range = await rangeOf(repo, revisions);
  const lefts = args.has("left-right")
    ? revisions.flatMap(({ symmetric, include }) => (symmetric ? include.slice(0, 1) : []))
    : [];
  const onLeft = new Set(
    (await listCommits(repo.objects, { include: lefts, exclude: range.exclude })).map(({ oid }) => oid),
  );
  const counts = { "<": 0, ">": 0 };
  for await (const { oid } of select(repo, range, paths.length > 0 ? new Pathspec(repo, paths) : undefined)) {
    const side = onLeft.has(oid) ? "<" : ">";
    counts[side]++;
    if (!args.has("count")) git.print(`${args.has("left-right") ? side : ""}${oid}\n`);
  }
  if (args.has("count")) git.print(`${args.has("left-right") ? `${counts["<"]}\t` : ""}${counts[">"]}\n`);
}

export async function reflog(repo: Repository): Promise<void> {
  const { git, refs } = repo;
  const [name = "HEAD", surplus] = git.operands.slice(git.operands[0] === "show" ? 1 : 0);
  if (surplus !== undefined || /^(expire|delete|exists)$|@/.test(name)) throw unsupported("this use of git reflog");
  const ref = await refs.expand(name);
  if (!ref) throw unknownRevision(name);
  const entries = [...(await refs.log(ref)).reverse().entries()].filter(([, { to }]) => to !== NO_OID);
  for (const [i, { to, message }] of entries.slice(0, wholeNumber(git.args.value("n"), "-n"))) {
    git.print(`${await repo.abbreviate(to)} ${name}@{${i}}: ${message}\n`);
    if (repo.disk.due(500)) await repo.disk.rest();
  }
}
