import type { ForkProgress, ForkResult } from "../../../../workspace/src/index.ts";
import { warnIfBehind } from "../../client/behind.ts";
import type { Client } from "../../client/client.ts";
import { withClient } from "../../client/connect.ts";
import { serverEvents } from "../../client/server-events.ts";
import { checkName } from "../../client/target.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { CliError } from "../../errors.ts";
import { print, printJson } from "../../terminal.ts";
import { Progress } from "../../transfer/progress.ts";
import { POINT_HELP } from "./arguments.ts";

export const fork = defineCommand("fork", "copy the workspace into a new, independent one", [
  "dws fork experiment && dws -w experiment exec -- npm test",
  "dws fork retry --at before-refactor",
])
  .argument("<name>", "the new workspace")
  .option("--at <point>", "start from an earlier point")
  .addHelpText("after", POINT_HELP)
  .action(run);

async function copy(client: Client, json: object, progress: Progress): Promise<ForkResult> {
  const response = await client.send("POST", "/fork", { json, headers: { accept: "text/event-stream" } });
  for await (const { event, data } of serverEvents(client.bytes(response))) {
    if (event === "result") return data as ForkResult;
    if (event === "error") {
      const { code, message } = data as { code: string; message: string };
      throw new CliError(code, message);
    }
    ({ inodes: progress.files, bytes: progress.bytes } = data as ForkProgress);
  }
  throw new CliError("CONNECTION_LOST", "the reply ended before the fork did; run it again");
}

async function run(name: string): Promise<void> {
  const options = optionsOf<{ at?: string }>(fork);
  const json = { name: checkName(name), at: options.at };
  await withClient(options, async (client) => {
    const progress = new Progress();
    const copying = copy(client, json, progress);
    await progress.show(copying.then(() => undefined));
    warnIfBehind(await copying);
    await (options.json ? printJson(await copying) : print(`forked ${client.workspace} into ${name}`));
  });
}
