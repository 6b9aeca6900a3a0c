import type { Buffer } from "node:buffer";
import { relativeTo } from "../bytes.ts";
import { Contents } from "../diff/contents.ts";
import { wholeNumber } from "../diff/printer.ts";
import { fatal, unsupported } from "../errors.ts";
import { lineMatcher } from "../history/patterns.ts";
import { demand, revisionsAndPaths } from "../history/revisions.ts";
import type { Repository } from "../repository.ts";
import { isRegular, type Version } from "../store/formats.ts";
import { Pathspec } from "../worktree/pathspec.ts";
import { Worktree } from "../worktree/worktree.ts";

export async function grep(repo: Repository): Promise<number> {
  const { git } = repo;
  const { args } = git;
  const operands = [...args.operands];
  const patterns = args.has("e") ? args.values("e") : operands.splice(0, 1);
  if (patterns.length === 0 && git.line.paths?.length) throw unsupported("a pattern after --; use -e");
  if (patterns.length === 0) throw fatal("no pattern given");
  const matches = lineMatcher(
    git,
    patterns.flatMap((pattern) => pattern.split("\n")),
  );
  const { revisions, paths } = await revisionsAndPaths(repo, operands);
  if (revisions.length > 0 && args.has("cached")) throw fatal("both --cached and trees are given");
  const pathspec = new Pathspec(repo, paths.length > 0 ? paths : ["."]);
  const worktree = await Worktree.open(repo);
  const contents = new Contents(worktree);
  worktree.wantsAll = pathspec.isEverything;
  let exitCode = 1;
  const [before, after] = ["B", "A"].map((key) => wholeNumber(args.value(key, "C"), `-${key}`) ?? 0) as [
    number,
    number,
  ];
  if (before + after > 0 && args.has("q", "l", "c", "h")) throw unsupported("lines of context with -c, -h, -l or -q");
  let shownAny = false;

  const search = async (lead: string, path: string, data: Buffer): Promise<void> => {
    const name = lead + repo.quote(relativeTo(repo.prefix, path));
    const binary = await contents.isBinary(path, data);
    const text = binary && args.has("I") ? "" : data.toString("latin1");
    const label = (sign: string): string => (args.has("h") ? "" : name + sign);
    let [count, lastMatch, lastShown] = [0, -Infinity, -Infinity];
    const show = (line: string, number: number, sign: string): void => {
      if (before + after > 0 && shownAny && number > lastShown + 1) git.say("--");
      git.say(`${label(sign)}${args.has("n") ? number + sign : ""}${line}`);
      [shownAny, lastShown] = [true, number];
    };
    const held = new Map<number, string>();
    for (let [at, number] = [0, 1]; at < text.length; number++) {
      const end = text.indexOf("\n", at) + 1 || text.length + 1;
      const line = text.slice(at, end - 1);
      at = end;
      if (repo.disk.due(30 + line.length)) await repo.disk.rest();
      if (matches(line) === args.has("v")) {
        if (number <= lastMatch + after) show(line, number, "-");
        else if (before > 0) held.set(number, line).delete(number - before);
        continue;
      }
      [exitCode, count] = [0, count + 1];
      if (args.has("q", "l")) return git.say(name);
      if (args.has("c")) continue;
      if (binary && before + after > 0)
        throw unsupported(`lines of context where ${path}, a binary file, matches; use -I`);
      if (binary) return git.say(`Binary file ${name} matches`);
      for (const [earlier, content] of held) show(content, earlier, "-");
      held.clear();
      show(line, number, ":");
      lastMatch = number;
    }
    if (count > 0 && args.has("c")) git.say(label(":") + count);
  };
  const searchAll = async (lead: string, files: Map<string, Version>, onDisk: boolean): Promise<void> => {
    for (const path of await pathspec.filter(files.keys())) {
      const [version, info] = [files.get(path), onDisk ? await worktree.stat(path) : undefined];
      if (!version || !isRegular(version.mode) || (onDisk && !isRegular(info?.mode ?? 0))) continue;
      await search(lead, path, await (info ? worktree.bytes(path, info) : repo.objects.blob(version.oid)));
    }
  };
  for (const { written } of revisions) {
    if (written.includes(":")) throw unsupported(`git grep in ${written}`);
    await searchAll(`${written}:`, await repo.objects.files(await demand(repo, written, "tree")), false);
  }
  const entries = worktree.index.sorted().filter(({ stage }) => stage === 0 || !args.has("cached"));
  if (revisions.length === 0)
    await searchAll("", new Map(entries.map((entry) => [entry.path, entry])), !args.has("cached"));
  return exitCode;
}
