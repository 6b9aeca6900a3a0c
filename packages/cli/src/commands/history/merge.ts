import { readFile } from "node:fs/promises";
import { readText } from "../../../../core/src/text.ts";
import type { MergeConflict, MergeProgress, MergeResolution, MergeResult } from "../../../../workspace/src/index.ts";
import { warnIfBehind } from "../../client/behind.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { usageError } from "../../errors.ts";
import { paint, print, printable, printJson } from "../../terminal.ts";
import { parseCount } from "./arguments.ts";
import { changeLines, howToTakeBack, shortPath } from "./changes.ts";
import { withProgress } from "./with-progress.ts";

const TAKES = ["ours", "theirs", "markers"] as const;

interface Flags extends Partial<Record<(typeof TAKES)[number] | "path" | "use", string[]>> {
  dryRun?: boolean;
  patch?: boolean;
  ifRev?: number;
  ifFromRev?: number;
}

const repeated = (value: string, all: string[] = []): string[] => [...all, value];

export const merge = defineCommand("merge", "bring in the changes of a fork, or of the parent; exits 1 on a conflict", [
  "dws merge experiment --dry-run --patch",
  "dws merge experiment --path src",
  "dws merge experiment --theirs package-lock.json --markers src/app.ts",
  "dws -w experiment merge default",
])
  .argument("<from>", "a fork of this workspace, or its parent")
  .option("--path <path>", "only this file or folder; repeatable", repeated)
  .option("--ours <path>", "settle the conflicts at or below it with this workspace's version; repeatable", repeated)
  .option("--theirs <path>", "the same, with the other's version", repeated)
  .option("--markers <path>", "the same, by writing git's conflict markers into the file", repeated)
  .option("--use <path=file>", "settle a conflict with the text of a local file; repeatable", repeated)
  .option("--dry-run", "change nothing, and list what would change")
  .option("--patch", "with --dry-run, also print a patch")
  .option("--if-rev <rev>", "refuse if this workspace has changed since the dry run that printed this", parseCount)
  .option("--if-from-rev <rev>", "the same, for the other", parseCount)
  .action(run);

async function resolutionsOf(flags: Flags): Promise<MergeResolution[]> {
  const resolutions: MergeResolution[] = TAKES.flatMap((take) => (flags[take] ?? []).map((path) => ({ path, take })));
  for (const given of flags.use ?? []) {
    const [, path, file] = /^(.+)=([^=]+)$/s.exec(given) ?? [];
    if (!path || !file) throw usageError(`--use takes PATH=FILE, not ${JSON.stringify(given)}`);
    const read = readText(await readFile(file));
    if (!read) throw usageError(`${file} is not text; put it there after a merge with --ours ${path}`);
    resolutions.push({ path, content: read.text });
  }
  return resolutions;
}

function conflictLines({ path, kind, reason, hunks = [], moreHunks }: MergeConflict, from: string): string[] {
  const detail = hunks.length > 0 ? "" : `: ${printable(reason)}`;
  const shown = (text: string): string[] =>
    text
      .split(/\r\n?|\n/)
      .slice(0, text === "" || /[\r\n]$/.test(text) ? -1 : undefined)
      .map(printable);
  return [
    paint("red", `CONFLICT (${kind}): Merge conflict in ${shortPath(path)}${detail}`),
    ...hunks.flatMap(({ line, ours, theirs }) => [
      paint("cyan", `<<<<<<< ours, line ${line}`),
      ...shown(ours),
      paint("cyan", "======="),
      ...shown(theirs),
      paint("cyan", `>>>>>>> ${printable(from)}`),
    ]),
    ...(moreHunks ? [paint("dim", "and more hunks")] : []),
  ];
}

function closingLine(result: MergeResult): string | undefined {
  const { merged, dryRun, conflicts, rev, fromRev } = result;
  if (merged) return howToTakeBack(result);
  if (conflicts.length === 0)
    return `to do just this, give --if-rev ${rev} --if-from-rev ${fromRev} in place of --dry-run`;
  const outcome = dryRun ? "Automatic merge would fail" : "Automatic merge failed, and nothing was changed";
  return `${outcome}; settle each conflict with --ours, --theirs, --markers or --use.`;
}

async function run(from: string): Promise<void> {
  const flags = optionsOf<Flags>(merge);
  const { path: paths, dryRun, ifRev, ifFromRev } = flags;
  if (flags.patch && !dryRun) throw usageError("--patch needs --dry-run; after a merge, use dws diff --patch");
  const json = { from, paths, dryRun, ifRev, ifFromRev, resolutions: await resolutionsOf(flags) };
  const result = await withClient(flags, (client) =>
    withProgress<MergeResult, MergeProgress>(client, "merge", json, ({ files }) => files),
  );
  warnIfBehind(result);
  const { merged, changeCount, conflicts, notes = [], remaining } = result;
  if (conflicts.length > 0) process.exitCode = 1;
  if (flags.json) return printJson(result);

  const source = `${remaining ? "part of " : ""}${printable(from)}`;
  const isIdle = changeCount === 0 && conflicts.length === 0 && !result.id;
  const headline = isIdle ? `nothing to merge from ${source}` : `${dryRun ? "would merge" : "merged"} ${source}`;
  const closing = isIdle ? undefined : closingLine(result);
  await print(
    ...(merged || dryRun ? [headline, ...changeLines(result)] : []),
    ...notes.map(({ path, note }) => paint("yellow", `${shortPath(path)}: ${note}`)),
    ...conflicts.flatMap((conflict) => conflictLines(conflict, from)),
    ...(result.moreConflicts ? ["and more conflicts"] : []),
    ...(flags.patch && result.patch ? ["", result.patch.replace(/\n$/, "")] : []),
    ...(flags.patch && result.partialPatch ? [paint("yellow", "the patch stops here; see the rest with --path")] : []),
    ...(closing ? [closing] : []),
  );
}
