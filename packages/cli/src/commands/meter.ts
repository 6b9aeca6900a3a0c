import type { WorkspaceMeter } from "../../../workspace/src/index.ts";
import { withClient } from "../client/connect.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { formatBytes, print, printJson } from "../terminal.ts";

export const meter = defineCommand("meter", "show what the workspace has used over its life", [
  "dws meter",
  "dws -w tenant-42 meter --json",
]).action(run);

const count = (value: number): string => value.toLocaleString("en-US");

async function run(): Promise<void> {
  const options = optionsOf(meter);
  const used = await withClient(options, (client) => client.json<WorkspaceMeter>("GET", "/meter"));
  if (options.json) return printJson(used);
  await print(
    `rows written  ${count(used.rowsWritten)}`,
    `rows read     ${count(used.rowsRead)}`,
    `database      ${formatBytes(used.databaseBytes)}`,
    `bucket        ${formatBytes(used.bucketBytes)}`,
    `commands      ${count(used.commands)}`,
    `backend time  ${count(Math.round(used.backendSeconds * 10) / 10)} s`,
  );
}
