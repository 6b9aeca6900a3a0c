import { segment } from "../../client/client.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { print, printable, printJson, table } from "../../terminal.ts";
import { jsonArgument, wholeNumber } from "./options.ts";

const PAGE = 1000;

interface ListedObject {
  id: string;
  type: string;
  externalId?: string;
}

const create = defineCommand("create", "create an object and print its id; the same external id gives the same one", [
  `dws objects create ticket '{"title":"Slow login"}' --external-id T-12`,
])
  .argument("<type>")
  .argument("[data]", "JSON, or - for the input")
  .option("--external-id <id>", "your own id for it")
  .option("--data-version <number>", "the version of its type (the latest)", wholeNumber)
  .action(runCreate);

const get = defineCommand("get", "print an object", ["dws objects get 5f0c9e…"]).argument("<id>").action(runGet);

export const objects = defineCommand("objects", "list the objects that events can name, oldest first", [
  "dws objects --type ticket",
])
  .option("--type <type>", "only this type")
  .addCommand(create)
  .addCommand(get)
  .action(runList);

async function runList(): Promise<void> {
  const { type, ...common } = optionsOf<{ type?: string }>(objects);
  const found: ListedObject[] = [];
  await withClient(common, async (client) => {
    for (let after: number | undefined = 0; after !== undefined; ) {
      const query: Record<string, string | number | undefined> = { type, after, limit: PAGE };
      const page = await client.json<{ objects: ListedObject[]; next?: number }>("GET", "/objects", { query });
      found.push(...page.objects);
      after = page.next;
    }
  });
  if (common.json) return printJson({ objects: found });
  const rows = found.map(({ id, type, externalId = "" }) => [id, type, externalId]);
  await print(found.length === 0 ? "no objects" : table([["ID", "TYPE", "EXTERNAL ID"], ...rows]).join("\n"));
}

async function runCreate(type: string, given: string | undefined): Promise<void> {
  const {
    externalId,
    dataVersion: version,
    ...common
  } = optionsOf<{ externalId?: string; dataVersion?: number }>(create);
  const json = { type, externalId, version, data: given === undefined ? undefined : await jsonArgument(given) };
  await withClient(common, async (client) => {
    const object = await client.json<ListedObject>("POST", "/objects", { json });
    await (common.json ? printJson(object) : print(object.id));
  });
}

async function runGet(id: string): Promise<void> {
  const common = optionsOf(get);
  await withClient(common, async (client) => {
    const object = await client.json<ListedObject>("GET", `/objects/${segment(id)}`);
    await (common.json ? printJson(object) : print(...JSON.stringify(object, null, 2).split("\n").map(printable)));
  });
}
