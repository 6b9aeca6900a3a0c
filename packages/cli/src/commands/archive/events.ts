import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { usageError } from "../../errors.ts";
import { formatTime, plural, print, printJson, table } from "../../terminal.ts";
import { duration, jsonArgument, moment, wholeNumber } from "./options.ts";

const PAGE = 1000;
const SHOWN_DATA = 100;

interface LoggedEvent {
  seq: number;
  time: number;
  kind: string;
  key?: string;
  actor?: string;
  data: unknown;
}

interface Options {
  kind?: string;
  key?: string;
  scope?: string;
  object?: string;
  after?: number;
  before?: number;
  since?: number;
  until?: number;
  limit: number;
  dataVersion?: number;
  keepLast?: number;
  every?: number;
}

const append = defineCommand("append", "add an event of your own", [`dws events append deploy '{"ok":true}' --key web`])
  .argument("<kind>")
  .argument("[data]", "JSON, or - for the input", "null")
  .option("--key <key>", "what the event is about")
  .option("--scope <scope>", "the scope to put it in, such as a conversation")
  .option("--object <id>", "the object that it names")
  .option("--data-version <number>", "the version of the data's shape (1)", wholeNumber)
  .action(runAppend);

const archive = defineCommand("archive", "drop or downsample old events, for good", [
  "dws events archive --until 30d",
  "dws events archive --kind metric --until 1d --every 1h",
])
  .option("--kind <kind>", "only this kind")
  .option("--key <key>", "only this key")
  .option("--scope <scope>", "only this scope")
  .option("--object <id>", "only this object")
  .option("--before <seq>", "only before this sequence number", wholeNumber)
  .option("--until <time>", "only before an ISO date, or older than an age like 7d", moment)
  .option("--keep-last <count>", "spare this many of the latest", wholeNumber)
  .option("--every <period>", "keep the last event of each kind and key in each period, like 1h", duration)
  .action(runArchive);

export const events = defineCommand("events", "show the latest events of the log, oldest first", [
  "dws events --kind exec -n 5",
  "dws events --after 0 -n 100000 --json",
])
  .option("--kind <kind>", "only this kind")
  .option("--key <key>", "only this key")
  .option("--scope <scope>", "only this scope")
  .option("--object <id>", "only this object")
  .option("--data-version <number>", "only this version", wholeNumber)
  .option("--after <seq>", "the first ones after this sequence number, and not the latest", wholeNumber)
  .option("--before <seq>", "only before this sequence number", wholeNumber)
  .option("--since <time>", "only from an ISO date on, or within an age like 2h", moment)
  .option("--until <time>", "only before that", moment)
  .option("-n, --limit <count>", "how many", wholeNumber, 20)
  .addCommand(append)
  .addCommand(archive)
  .action(runList);

function rowOf({ seq, time, kind, key = "", actor = "", data }: LoggedEvent): string[] {
  const json = JSON.stringify(data);
  const shown = json.length > SHOWN_DATA ? `${json.slice(0, SHOWN_DATA - 1)}…` : json;
  return [String(seq), formatTime(time), kind, key, actor, shown];
}

async function runList(): Promise<void> {
  const {
    kind,
    key,
    scope,
    object,
    dataVersion: version,
    after,
    before,
    since,
    until,
    limit,
    ...common
  } = optionsOf<Options>(events);
  const reverse = after === undefined;
  const found: LoggedEvent[] = [];
  await withClient(common, async (client) => {
    const query = { kind, key, scope, object, version, after, before, since, until, reverse };
    while (found.length < limit) {
      const call = { query: { ...query, limit: Math.min(PAGE, limit - found.length) } };
      const page = await client.json<{ events: LoggedEvent[]; next?: number }>("GET", "/events", call);
      found.push(...page.events);
      if (page.next === undefined) break;
      query[reverse ? "before" : "after"] = page.next;
    }
  });
  if (reverse) found.reverse();
  if (common.json) return printJson({ events: found });
  const heading = ["SEQ", "TIME", "KIND", "KEY", "ACTOR", "DATA"];
  await print(found.length === 0 ? "no events" : table([heading, ...found.map(rowOf)]).join("\n"));
}

async function runAppend(kind: string, given: string): Promise<void> {
  const { key, scope, object, dataVersion: version, ...common } = optionsOf<Options>(append);
  const data = await jsonArgument(given);
  await withClient(common, async (client) => {
    const receipt = await client.json<{ seq: number }>("POST", "/events", {
      json: { kind, key, scope, object, version, data },
    });
    await (common.json ? printJson(receipt) : print(`appended event ${receipt.seq}`));
  });
}

async function runArchive(): Promise<void> {
  const { kind, key, scope, object, before, until, keepLast, every: everyMs, ...common } = optionsOf<Options>(archive);
  if ((before ?? until ?? keepLast) === undefined) {
    throw usageError("say which events are old, with --until, --before or --keep-last");
  }
  await withClient(common, async (client) => {
    const json = { kind, key, scope, object, before, until, keepLast, everyMs };
    const reply = await client.json<{ archived: number }>("POST", "/events/archive", { json });
    await (common.json ? printJson(reply) : print(`archived ${plural(reply.archived, "event")}`));
  });
}
