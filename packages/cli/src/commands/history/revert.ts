import type { RevertResult, UndoResult } from "../../../../workspace/src/index.ts";
import type { Client } from "../../client/client.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { CliError, codeOf, messageOf, usageError } from "../../errors.ts";
import { paint, print, printable, printJson } from "../../terminal.ts";
import { POINT_HELP, parseCount } from "./arguments.ts";
import { changeLines, howToTakeBack, shortPath } from "./changes.ts";

const DRY_RUN_HELP = "change nothing, and list what would change";

export const restore = defineCommand("restore", "put the whole tree, or one path, back as it was", [
  "dws restore before-refactor",
  "dws restore before-refactor src/app.ts",
  "dws restore before-refactor --dry-run",
])
  .argument("<point>", "what to go back to")
  .argument("[path]", "only this file or folder")
  .option("--dry-run", DRY_RUN_HELP)
  .option("--if-rev <rev>", "refuse if the tree has changed since the dry run that printed this", parseCount)
  .addHelpText("after", POINT_HELP)
  .action(runRestore);

export const undo = defineCommand("undo", "take back one command or label, and keep all other work", [
  "dws undo",
  "dws undo --label turn-7",
  "dws undo --path src --path package.json --dry-run",
])
  .argument("[id]", "from `dws log`; by default the last command that changed something and is not undone yet")
  .option("--label <label>", "all the writes and commands under this label")
  .option("--path <path>", "only this file or folder; repeatable", (path, all: string[] = []) => [...all, path])
  .option("--merge", "in a text file that was edited since, take back just this work's lines")
  .option("--dry-run", DRY_RUN_HELP)
  .action(runUndo);

function report(headline: string, result: RevertResult, next: string | undefined): Promise<void> {
  const lines = result.conflicts.map(
    ({ path, kept, reason }) => `  ${shortPath(path)}: ${reason}${kept === path ? "" : `, see ${shortPath(kept)}`}`,
  );
  if (result.moreConflicts) lines.push("  and more");
  if (lines.length > 0) lines.unshift(paint("yellow", "conflicts, left as they are:"));
  return print(printable(headline), ...changeLines(result), ...lines, ...(next ? [paint("dim", next)] : []));
}

/** A second `dws undo` would take back one more command, so a lost reply must not read as "try again". */
async function revert<Result>(client: Client, kind: "restore" | "undo", json: { dryRun?: boolean }): Promise<Result> {
  try {
    return await client.json<Result>("POST", `/${kind}`, { json });
  } catch (error) {
    if (json.dryRun || codeOf(error) !== "CONNECTION_LOST") throw error;
    const advice = `if the ${kind} began, it will finish by itself; see dws log before you run it again`;
    throw new CliError("CONNECTION_LOST", `${messageOf(error)}; ${advice}`);
  }
}

async function runRestore(to: string, path: string | undefined): Promise<void> {
  const options = optionsOf<{ dryRun?: boolean; ifRev?: number }>(restore);
  const { dryRun, ifRev } = options;
  const json = { to, path, dryRun, ifRev };
  const result = await withClient(options, (client) => revert<RevertResult>(client, "restore", json));
  if (options.json) return printJson(result);
  const headline = `${dryRun ? "would restore" : "restored"} ${path ?? "the tree"} to ${to}`;
  const next = dryRun
    ? `to do just this, run it again with --if-rev ${result.rev} in place of --dry-run`
    : howToTakeBack(result);
  await report(result.changeCount > 0 ? headline : `${headline}: no changes`, result, next);
}

async function runUndo(exec: string | undefined): Promise<void> {
  const options = optionsOf<{ label?: string; path?: string[]; dryRun?: boolean; merge?: boolean }>(undo);
  const { label, path: paths, dryRun, merge } = options;
  if (exec !== undefined && label !== undefined) throw usageError("give a command's id or --label, not both");
  const json = { exec, label, paths, dryRun, merge };
  const result = await withClient(options, (client) => revert<UndoResult>(client, "undo", json));
  if (options.json) return printJson(result);
  const { undone, changeCount, conflicts } = result;
  const work = "exec" in undone ? undone.exec : `the label ${undone.label}`;
  if (changeCount === 0) {
    const next =
      conflicts.length > 0 ? "settle these conflicts, as by undoing the later changes, and try again" : undefined;
    return report(`nothing ${dryRun ? "would be" : "was"} taken back from ${work}`, result, next);
  }
  const share = result.remaining || conflicts.length > 0 ? "part of " : "";
  await report(`${dryRun ? "would undo" : "undid"} ${share}${work}`, result, howToTakeBack(result));
}
