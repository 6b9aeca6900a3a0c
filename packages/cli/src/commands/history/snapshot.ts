import type { Snapshot } from "../../../../workspace/src/index.ts";
import { type Client, segment } from "../../client/client.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { usageError } from "../../errors.ts";
import { formatTime, print, printable, printJson, table } from "../../terminal.ts";
import { POINT_HELP } from "./arguments.ts";

export const snapshot = defineCommand("snapshot", "name the present state, or list or delete snapshots", [
  "dws snapshot before-refactor",
  "dws snapshot",
  "dws snapshot --delete before-refactor",
])
  .argument("[name]", "without one, the snapshots are listed")
  .option("--at <point>", "name an earlier point")
  .option("-d, --delete", "delete the snapshot")
  .option("-l, --list", "list the snapshots")
  .addHelpText("after", POINT_HELP)
  .action(run);

async function list(client: Client, json: boolean | undefined): Promise<void> {
  const snapshots: Snapshot[] = [];
  for (let more = true; more; ) {
    const query = { after: snapshots.at(-1)?.name };
    const page = await client.json<{ snapshots: Snapshot[] }>("GET", "/snapshots", { query });
    snapshots.push(...page.snapshots);
    more = page.snapshots.length > 0;
  }
  if (json) return printJson({ snapshots });
  const rows = snapshots
    .sort((a, b) => a.time - b.time)
    .map(({ name, rev, time }) => [name, `${rev}`, formatTime(time)]);
  await print(...table([["NAME", "REVISION", "CREATED"], ...rows]));
}

async function run(name: string | undefined): Promise<void> {
  const options = optionsOf<{ at?: string; delete?: boolean; list?: boolean }>(snapshot);
  if (name === undefined && (options.delete || options.at !== undefined)) throw usageError("name the snapshot");
  if (name !== undefined && options.list) throw usageError("--list takes no name");
  await withClient(options, async (client) => {
    if (name === undefined) return list(client, options.json);
    if (options.delete) {
      const reply = await client.json("DELETE", `/snapshots/${segment(name)}`);
      return options.json ? printJson(reply) : print(`deleted snapshot ${printable(name)}`);
    }
    const reply = await client.json<Snapshot>("POST", "/snapshots", { json: { name, at: options.at } });
    return options.json ? printJson(reply) : print(`snapshot ${name} at revision ${reply.rev}`);
  });
}
