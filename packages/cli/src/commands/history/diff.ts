import type { Checkpoint, DiffChange, DiffResult, LogEntry } from "../../../../workspace/src/index.ts";
import type { Client } from "../../client/client.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { usageError } from "../../errors.ts";
import { paint, print, printable, printJson, write } from "../../terminal.ts";
import { POINT_HELP } from "./arguments.ts";
import { changeLine } from "./changes.ts";

interface Options {
  exec?: string;
  label?: string;
  own?: boolean;
  path?: string;
  exclude?: string[];
  gitignore?: boolean;
  patch?: boolean;
}

const COLOURS: Record<string, Parameters<typeof paint>[0]> = { "+": "green", "-": "red", "@": "cyan", d: "bold" };

export const diff = defineCommand("diff", "show what changed between two points, or in the last command", [
  "dws diff",
  "dws diff --label turn-7 --own",
  "dws diff before-refactor --gitignore",
  "dws diff before-refactor --patch > work.patch",
])
  .argument("[from]", "a point")
  .argument("[to]", "a point; now by default")
  .option("--exec <id>", "what one command changed")
  .option("--label <label>", "what changed under one label")
  .option("--own", "leave out what others wrote while that command or label was at work")
  .option("--path <path>", "only this file or folder")
  .option("-x, --exclude <glob>", "leave out these paths; repeatable", (glob, all: string[] = []) => [...all, glob])
  .option("--gitignore", "leave out .git and what git ignores")
  .option("-p, --patch", "print a patch for `git apply`")
  .addHelpText("after", POINT_HELP)
  .action(run);

/** A write with an id of its own, as the agent tools make, has a checkpoint but no entry in the log. */
async function lastChange(client: Client): Promise<string> {
  const read = <T>(route: string, query = {}): Promise<T> => client.json<T>("GET", route, { query });
  const { entries } = await read<{ entries: LogEntry[] }>("/log", { limit: 100 });
  const logged = entries.find(({ changes, changeCount }) => changeCount || changes.length > 0);
  const { checkpoints } = await read<{ checkpoints: Checkpoint[] }>("/checkpoints");
  const { execs: running } = await read<{ execs: { id: string }[] }>("/exec");
  const commands = new Set([...entries, ...running].map(({ id }) => id));
  for (const { work, after } of checkpoints) {
    if (!("exec" in work) || commands.has(work.exec) || after < (logged?.seq ?? 0)) continue;
    const { changes, cursor } = await read<DiffResult>("/diff", { ...work, limit: 1 });
    if (changes.length > 0 || cursor) return work.exec;
  }
  if (logged?.id === undefined) throw usageError("no recent command changed anything; name a point to compare with");
  return logged.id;
}

/** On a terminal the files' text must not steer it. Anywhere else the patch is exact. */
function shown(patch: string): string {
  if (!process.stdout.isTTY) return patch;
  return patch.replace(/[^\n]+/g, (line) => {
    const [colour, text] = [COLOURS[line.charAt(0)], line.replace(/[^\t]+/g, printable)];
    return colour ? paint(colour, text) : text;
  });
}

async function run(from: string | undefined, to: string | undefined): Promise<void> {
  const options = optionsOf<Options>(diff);
  const { label, own, path, exclude, gitignore, patch } = options;
  if (own && from !== undefined) throw usageError("--own goes with --exec or --label, not with a point");
  await withClient(options, async (client) => {
    const exec = options.exec ?? (from === undefined && label === undefined ? await lastChange(client) : undefined);
    const changes: DiffChange[] = [];
    let text = "";
    let cursor: string | undefined;
    do {
      const query = { from, to, exec, label, own, path, exclude, gitignore, patch, cursor };
      const page: DiffResult = await client.json("GET", "/diff", { query });
      changes.push(...page.changes);
      if (options.json) text += page.patch ?? "";
      else if (page.patch) await write(process.stdout, shown(page.patch));
      cursor = page.cursor;
    } while (cursor);
    changes.sort((a, b) => Number(a.path > b.path) - Number(a.path < b.path));
    if (options.json) await printJson({ changes, patch: patch && text });
    else if (!patch && changes.length > 0) await print(changes.map(changeLine).join("\n"));
  });
}
