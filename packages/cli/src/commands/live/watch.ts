import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/client.ts";
import { withClient } from "../../client/connect.ts";
import { remotePath } from "../../client/files.ts";
import { serverEvents } from "../../client/server-events.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import { CliError, codeOf } from "../../errors.ts";
import { paint, print, printable, printJson, warn } from "../../terminal.ts";

const RETRY_MS = 500;
const COLOURS = { added: "green", modified: "yellow", deleted: "red", renamed: "cyan" } as const;

interface Change {
  seq: number;
  changes: { path: string; type: keyof typeof COLOURS; from?: string }[];
}

export const watch = defineCommand("watch", "print changes to files as they happen", [
  "dws watch",
  "dws watch src --after 120 --json",
])
  .argument("[path]", "a file or folder", ".")
  .option("--after <seq>", "start after this sequence number, not now")
  .option("--no-recursive", "leave out what is below the folder's own entries")
  .action(run);

function linesOf({ seq, changes }: Change): string[] {
  return changes.map(({ path, type, from }) => {
    const paths = printable(from === undefined ? path : `${from} -> ${path}`);
    return `${paint("dim", String(seq))}  ${paint(COLOURS[type], type.padEnd(8))}  ${paths}`;
  });
}

async function run(path: string): Promise<void> {
  const options = optionsOf<{ after?: string; recursive: boolean }>(watch);
  const query = { path: remotePath(path), recursive: options.recursive, after: options.after };
  let state: "new" | "connected" | "lost" = "new";

  async function follow(client: Client): Promise<void> {
    for await (const { event, data } of serverEvents(client.bytes(await client.send("GET", "/watch", { query })))) {
      if (event === "error") {
        const { code, message } = data as { code: string; message: string };
        throw new CliError(code, message);
      }
      query.after = String((data as Change).seq);
      if (state !== "connected") process.stderr.write(`watching ${printable(query.path)} after ${query.after}\n`);
      state = "connected";
      if (event === "change") await (options.json ? printJson(data) : print(...linesOf(data as Change)));
    }
  }

  await withClient(options, async (client) => {
    for (; ; await sleep(RETRY_MS)) {
      await follow(client).catch((error) => {
        if (state === "new" || !["CONNECTION_LOST", "UNREACHABLE", "CLOSED"].includes(codeOf(error) ?? "")) throw error;
      });
      if (state === "connected") warn(`lost the connection to ${client.serverUrl}; trying again`);
      state = "lost";
    }
  });
}
