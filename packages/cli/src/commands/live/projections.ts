import { type Client, segment } from "../../client/client.ts";
import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { messageOf, usageError } from "../../errors.ts";
import { failAfterResult, print, printable, printJson, table } from "../../terminal.ts";

interface Options {
  fold?: string;
  initial?: string;
  kind?: string[];
  per?: string;
  scope?: string;
  object?: string;
  reset?: boolean;
  remove?: boolean;
}

interface Info {
  name: string;
  version: number;
  source: string;
  seq: number;
  error?: string;
  partial: boolean;
}

export const projections = defineCommand("projections", "list, read and define values folded from the event log", [
  "dws projections",
  "dws projections usage",
  "dws projections edits --kind commit --initial 0 --fold '$value + data.changeCount'",
])
  .argument("[name]", "the projection to print")
  .option("--fold <jsonata>", "register it with this expression")
  .option("--initial <json>", "with --fold, the first value (default: null)")
  .option("--kind <kind>", "with --fold, a kind of event to fold; repeat it for more", addKind)
  .option("--per <field>", "with --fold, keep a value for each scope or each object")
  .option("--scope <scope>", "print this scope's value; with --fold, fold only this scope")
  .option("--object <id>", "the same for an object")
  .option("--reset", "fold it again")
  .option("--remove", "remove it")
  .action(run);

function addKind(kind: string, kinds: string[] = []): string[] {
  return [...kinds, kind];
}

function parseInitial(text = "null"): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw usageError(`--initial is not JSON (${messageOf(error)})`);
  }
}

async function list(client: Client, asJson: boolean | undefined): Promise<void> {
  const reply = await client.json<{ projections: Info[] }>("GET", "/projections");
  if (asJson) return printJson(reply);
  const rows = reply.projections.map(({ name, version, source, seq, error, partial }) => {
    const state = error === undefined ? (partial ? "lacks archived events" : "ok") : `stopped: ${error}`;
    return [name, String(version), source, String(seq), state];
  });
  await print(...table([["NAME", "VERSION", "SOURCE", "SEQ", "STATE"], ...rows]));
}

function request(route: string, options: Options): Parameters<Client["json"]> {
  const { fold, initial, kind, per, scope, object, reset, remove } = options;
  if (fold !== undefined) {
    return ["PUT", route, { json: { fold, initial: parseInitial(initial), kinds: kind, per, scope, object } }];
  }
  if (reset) return ["POST", `${route}/reset`];
  return remove ? ["DELETE", route] : ["GET", route, { query: { scope, object } }];
}

async function run(name: string | undefined): Promise<void> {
  const options = optionsOf<Options>(projections);
  const actions = [options.fold !== undefined, options.reset, options.remove].filter(Boolean).length;
  if (actions > (name === undefined ? 0 : 1)) {
    throw usageError("give a projection's name, and one of --fold, --reset and --remove");
  }
  if (options.fold === undefined && (options.initial !== undefined || options.kind || options.per !== undefined)) {
    throw usageError("--initial and --kind go with --fold, as does --per");
  }
  if ((options.scope ?? options.object) !== undefined && (name === undefined || options.reset || options.remove)) {
    throw usageError("--scope and --object go with a projection's name, to print it or with --fold");
  }
  await withClient(options, async (client) => {
    if (name === undefined) return list(client, options.json);
    const route = `/projections/${segment(name)}`;
    const reply = await client.json<{ value?: unknown; error?: string }>(...request(route, options));
    if (options.json) await printJson(reply);
    else if (!options.remove) await print(...JSON.stringify(reply.value, null, 2).split("\n").map(printable));
    if (reply.error !== undefined) failAfterResult(`"${name}" is stopped: ${reply.error}`);
  });
}
