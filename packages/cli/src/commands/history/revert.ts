import type { RevertResult, UndoResult } from "../../../../workspace/src/history/types.ts";
import type { Client } from "../../client/client.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { CliError, codeOf, messageOf, usageError } from "../../errors.ts";
import { paint, print, printable, printJson } from "../../terminal.ts";
import { POINT_HELP } from "./arguments.ts";
import { shortPath } from "./changes.ts";

export const restore = defineCommand("restore", "put the whole tree, or one path, back as it was", [
  "dws restore before-refactor",
  "dws restore before-refactor src/app.ts",
])
  .argument("<point>", "what to go back to")
  .argument("[path]", "only this file or folder")
  .addHelpText("after", POINT_HELP)
  .action(runRestore);

export const undo = defineCommand("undo", "take back one command or label, and keep all other work", [
  "dws undo",
  "dws undo --label turn-7",
])
  .argument("[id]", "from `dws log`; by default the last command that changed something and is not undone yet")
  .option("--label <label>", "all the writes and commands under this label")
  .action(runUndo);

function report(done: string, { id, conflicts, moreConflicts, partial }: RevertResult): Promise<void> {
  const lines = conflicts.map(
    ({ path, kept, reason }) => `  ${shortPath(path)}: ${reason}${kept === path ? "" : `, see ${shortPath(kept)}`}`,
  );
  if (moreConflicts) lines.push("  and more");
  if (lines.length > 0) lines.unshift(paint("yellow", "conflicts, left as they are:"));
  if (partial) lines.push(paint("yellow", "earlier work under that name had expired, and stays"));
  return print(printable(done), ...lines, paint("dim", `to take this back: dws undo ${id}`));
}

/** A second `dws undo` would take back one more command, so a lost reply must not read as "try again". */
async function revert<Result>(client: Client, kind: "restore" | "undo", json: object): Promise<Result> {
  try {
    return await client.json<Result>("POST", `/${kind}`, { json });
  } catch (error) {
    if (codeOf(error) !== "CONNECTION_LOST") throw error;
    const advice = `if the ${kind} began, it will finish by itself; see dws log before you run it again`;
    throw new CliError("CONNECTION_LOST", `${messageOf(error)}; ${advice}`);
  }
}

async function runRestore(to: string, path: string | undefined): Promise<void> {
  const options = optionsOf(restore);
  const json = { to, path };
  const result = await withClient(options, (client) => revert<RevertResult>(client, "restore", json));
  await (options.json ? printJson(result) : report(`restored ${path ?? "the tree"} to ${to}`, result));
}

async function runUndo(exec: string | undefined): Promise<void> {
  const options = optionsOf<{ label?: string }>(undo);
  if (exec !== undefined && options.label !== undefined) throw usageError("give a command's id or --label, not both");
  const json = { exec, label: options.label };
  const result = await withClient(options, (client) => revert<UndoResult>(client, "undo", json));
  const { undone } = result;
  const work = "exec" in undone ? undone.exec : `the label ${undone.label}`;
  await (options.json ? printJson(result) : report(`undid ${work}`, result));
}
