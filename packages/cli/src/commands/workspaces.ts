import { createInterface } from "node:readline/promises";
import { withClient } from "../client/connect.ts";
import { checkName } from "../client/target.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { CliError, usageError } from "../errors.ts";
import { formatTime, print, printJson, table } from "../terminal.ts";
import type { CatalogEntry } from "../worker/catalog.ts";

const list = defineCommand("list", "list the workspaces of a `dws serve`", ["dws workspaces list"])
  .alias("ls")
  .action(runList);

const remove = defineCommand("delete", "delete a workspace and its history, for good", ["dws workspaces delete old"])
  .alias("rm")
  .argument("<name>", "the workspace")
  .option("-y, --yes", "do not ask first; needed where there is no terminal")
  .option("--permanent", "never let the name be used again; it then answers 410")
  .action(runDelete);

export const workspaces = defineCommand("workspaces", "list or delete workspaces", [
  "dws workspaces",
  "dws workspaces delete old --yes",
])
  .addCommand(list, { isDefault: true })
  .addCommand(remove);

async function runList(): Promise<void> {
  const options = optionsOf(list);
  const reply = await withClient(options, (client) => client.serverJson<{ workspaces: CatalogEntry[] }>("/workspaces"));
  if (options.json) return printJson(reply);
  const rows = reply.workspaces.map(({ name, createdMs }) => [name, formatTime(createdMs)]);
  await print(...table([["NAME", "CREATED"], ...rows]));
}

async function confirm(name: string): Promise<void> {
  if (!process.stdin.isTTY) throw usageError(`deleting '${name}' cannot be undone; pass --yes to go on`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const answer = await new Promise<string>((resolve, reject) => {
    terminal.once("close", () => resolve(""));
    terminal.question(`Delete '${name}' and its history, for good? [y/N] `).then(resolve, reject);
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new CliError("ECANCELED", "nothing was deleted");
}

async function runDelete(name: string): Promise<void> {
  const options = { ...optionsOf<{ yes?: boolean; permanent?: boolean }>(remove), workspace: checkName(name) };
  if (!options.yes) await confirm(name);
  const query = { permanent: options.permanent };
  const reply = await withClient(options, (client) => client.json<{ permanent?: true }>("DELETE", "", { query }));
  if (options.permanent && !reply.permanent) {
    const fix = "upgrade the server, or have its Worker pass the query on, and delete it again";
    throw new CliError("ENOTSUP", `'${name}' was deleted, but the name can be used again; ${fix}`);
  }
  await (options.json ? printJson({ deleted: name }) : print(`deleted ${name}`));
}
