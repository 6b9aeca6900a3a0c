import type { LogEntry } from "../../../../workspace/src/index.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { formatTime, paint, print, printable, printJson } from "../../terminal.ts";
import { parseCount } from "./arguments.ts";
import { changeLine } from "./changes.ts";

const PAGE = 100;

export const log = defineCommand("log", "list the commands that ran, the latest first, and what each changed", [
  "dws log",
  "dws log -n 100 --oneline",
])
  .option("-n, --limit <count>", "how many entries", parseCount, 20)
  .option("--oneline", "one line for each")
  .action(run);

function outcomeOf({ exitCode, error }: LogEntry): string[] {
  if (error !== undefined) return [paint("red", `failed: ${printable(error)}`)];
  return exitCode === undefined ? [] : [paint(exitCode === 0 ? "green" : "red", `exit ${exitCode}`)];
}

function oneLine(entry: LogEntry): string[] {
  const { id, summary, changeCount } = entry;
  const changed = changeCount ? [`${changeCount} changed`] : [];
  const named = id === undefined ? [] : [paint("yellow", printable(id))];
  return [[...named, ...outcomeOf(entry), ...changed, printable(summary)].join("  ")];
}

function inFull(entry: LogEntry): string[] {
  const { type, id = "", time, actor, label, summary, changes, changeCount = changes.length } = entry;
  const more = changeCount - changes.length;
  const changed = changes.map(changeLine);
  if (more > 0) changed.push(paint("dim", changes.length > 0 ? `and ${more} more` : `${more} changed`));
  if (entry.moreChanges && more <= 0) changed.push(paint("dim", "and more"));
  const blocks = type === "snapshot" ? [] : [summary.split("\n").map(printable), changed];
  return [
    [paint("yellow", printable(`${type} ${id}`.trim())), ...outcomeOf(entry)].join("  "),
    ...(actor === undefined ? [] : [`Actor: ${printable(actor)}`]),
    ...(label === undefined ? [] : [`Label: ${printable(label)}`]),
    `Date:  ${formatTime(time)}`,
    "",
    ...blocks.flatMap((lines) => (lines.length > 0 ? [...lines.map((line) => `    ${line}`), ""] : [])),
  ];
}

async function run(): Promise<void> {
  const options = optionsOf<{ limit: number; oneline?: boolean }>(log);
  const entries: LogEntry[] = [];
  await withClient(options, async (client) => {
    for (let more = true; more && entries.length < options.limit; ) {
      const query = { before: entries.at(-1)?.seq, limit: Math.min(PAGE, options.limit - entries.length) };
      const page = await client.json<{ entries: LogEntry[] }>("GET", "/log", { query });
      entries.push(...page.entries);
      more = page.entries.length === query.limit;
    }
  });
  if (options.json) return printJson({ entries });
  for (const entry of entries) await print(...(options.oneline ? oneLine : inFull)(entry));
}
