import { segment } from "../../client/client.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { print, printJson } from "../../terminal.ts";
import { jsonArgument } from "./options.ts";

const put = defineCommand("put", "store JSON, and print its hash", ["dws values put - < report.json"])
  .argument("<value>", "JSON, or - for the input")
  .action(runPut);

const get = defineCommand("get", "print the JSON that has this hash", ["dws values get 9b1d42…"])
  .argument("<hash>")
  .action(runGet);

export const values = defineCommand("values", "store and read JSON by its hash", [`dws values put '{"ok":true}'`])
  .addCommand(put)
  .addCommand(get);

async function runPut(given: string): Promise<void> {
  const common = optionsOf(put);
  const json = { value: await jsonArgument(given) };
  await withClient(common, async (client) => {
    const reply = await client.json<{ hash: string }>("POST", "/values", { json });
    await (common.json ? printJson(reply) : print(reply.hash));
  });
}

async function runGet(hash: string): Promise<void> {
  const common = optionsOf(get);
  await withClient(common, async (client) => {
    const reply = await client.json<{ value: unknown }>("GET", `/values/${segment(hash)}`);
    await (common.json ? printJson(reply) : print(JSON.stringify(reply.value)));
  });
}
