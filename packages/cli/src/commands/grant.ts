import type { Grant, IssuedGrant } from "../../../workspace/src/index.ts";
import { type Client, segment } from "../client/client.ts";
import { withClient } from "../client/connect.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { parseDuration } from "../duration.ts";
import { usageError } from "../errors.ts";
import { formatTime, print, printable, printJson, table } from "../terminal.ts";

interface Options {
  path?: string[];
  actor?: string;
  ttl?: number;
  revoke?: string;
}

const DEFAULT_TTL_MS = 3_600_000;

export const grant = defineCommand("grant", "print a token with fewer rights, or list or revoke such grants", [
  "dws grant read --path docs --ttl 24h",
  "dws grant read write exec --actor reviewer",
  "dws grant",
  "dws grant --revoke 3f2a9c1d5e7b8a60",
])
  .argument("[rights...]", "read, write, exec, merge or admin; with none, the grants are listed")
  .option("-p, --path <path>", "only this file or directory; repeatable", (path, all: string[] = []) => [...all, path])
  .option("--actor <name>", "mark all that is done with it")
  .option("--ttl <time>", "how long it holds: 30, 10m, 2h (1h)", parseDuration)
  .option("--revoke <id>", "end this grant, and those that it made")
  .action(run);

async function list(client: Client, json: boolean | undefined): Promise<void> {
  const { grants } = await client.json<{ grants: Grant[] }>("GET", "/grants");
  if (json) return printJson({ grants });
  const rows = grants.map(({ id, can, paths = ["all"], actor = "", expiresAt }) => {
    return [id, can.join(","), paths.join(" "), actor, formatTime(expiresAt)];
  });
  await print(...table([["ID", "RIGHTS", "PATHS", "ACTOR", "EXPIRES"], ...rows]));
}

async function run(words: string[]): Promise<void> {
  const options = optionsOf<Options>(grant);
  const { path: paths, actor, ttl, revoke, json } = options;
  const can = words.flatMap((word) => word.split(","));
  if (can.length === 0 && (paths ?? actor ?? ttl) !== undefined) throw usageError("name the rights, such as read");
  if (can.length > 0 && revoke !== undefined) throw usageError("--revoke takes no rights");
  await withClient(options, async (client) => {
    if (revoke !== undefined) {
      const reply = await client.json("DELETE", `/grants/${segment(revoke)}`);
      return json ? printJson(reply) : print(`revoked grant ${printable(revoke)}`);
    }
    if (can.length === 0) return list(client, json);
    const request = { can, paths, actor, ttlMs: ttl ?? DEFAULT_TTL_MS };
    const issued = await client.json<IssuedGrant>("POST", "/grants", { json: request });
    return json ? printJson(issued) : print(issued.token);
  });
}
