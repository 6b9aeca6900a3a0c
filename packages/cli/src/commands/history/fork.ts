import type { ForkList, ForkProgress, ForkResult } from "../../../../workspace/src/index.ts";
import { warnIfBehind } from "../../client/behind.ts";
import { withClient } from "../../client/connect.ts";
import { checkName } from "../../client/target.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { paint, print, printable, printJson } from "../../terminal.ts";
import { POINT_HELP } from "./arguments.ts";
import { withProgress } from "./with-progress.ts";

export const fork = defineCommand("fork", "copy the workspace into a new one, which can be merged back", [
  "dws fork experiment && dws -w experiment exec -- npm test",
  "dws fork retry --at before-refactor",
])
  .argument("<name>", "the new workspace")
  .option("--at <point>", "start from an earlier point")
  .addHelpText("after", POINT_HELP)
  .action(run);

export const forks = defineCommand("forks", "list this workspace's forks, and name its parent", [
  "dws forks",
  "dws forks --detach experiment",
])
  .option("--detach <name>", "give up merging with this fork or parent, so that their common base can be collected")
  .action(runForks);

async function run(name: string): Promise<void> {
  const options = optionsOf<{ at?: string }>(fork);
  const json = { name: checkName(name), at: options.at };
  await withClient(options, async (client) => {
    const result = await withProgress<ForkResult, ForkProgress>(client, "fork", json, ({ inodes }) => inodes);
    warnIfBehind(result);
    await (options.json ? printJson(result) : print(`forked ${client.workspace} into ${name}`));
  });
}

async function runForks(): Promise<void> {
  const options = optionsOf<{ detach?: string }>(forks);
  await withClient(options, async (client) => {
    if (options.detach !== undefined) {
      const result = await client.json("DELETE", `/forks/${encodeURIComponent(options.detach)}`);
      return options.json ? printJson(result) : print(`detached ${printable(options.detach)} from ${client.workspace}`);
    }
    const { next: first, ...all } = await client.json<ForkList>("GET", "/forks");
    for (let after = first; after !== undefined; ) {
      const page = await client.json<ForkList>("GET", `/forks?after=${encodeURIComponent(after)}`);
      all.forks.push(...page.forks);
      after = page.next;
    }
    if (options.json) return printJson(all);
    const lines = all.forks.map(
      ({ name, rev, time }) =>
        `${printable(name)}  ${paint("dim", `from revision ${rev}, ${new Date(time).toISOString()}`)}`,
    );
    if (all.parent !== undefined) lines.unshift(`${client.workspace} is a fork of ${printable(all.parent)}`);
    return print(...lines, ...(all.forks.length === 0 ? [`${client.workspace} has no forks`] : []));
  });
}
