import { withClient } from "../client/connect.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { formatBytes, paint, plural, print, printable, printJson, table } from "../terminal.ts";

interface Status {
  rev: number;
  databaseBytes: number;
  maxBytes?: number;
  replicas: { backend?: string; host: string; driver: string; lag: number }[];
  conflicts: { path: string; kept?: string }[];
}

export const status = defineCommand("status", "show the workspace's size, replicas and conflicts", [
  "dws status",
  "dws -w my-project status --json",
]).action(run);

function replicaLines({ replicas }: Status): string[] {
  if (replicas.length === 0) return ["no replica is attached"];
  const rows = replicas.map(({ backend = "(mount only)", host, driver, lag }) => {
    return [backend, host, driver, lag === 0 ? "up to date" : `${plural(lag, "revision")} behind`];
  });
  return table([["REPLICA", "HOST", "DRIVER", "LAG"], ...rows]);
}

function conflictLines({ conflicts }: Status): string[] {
  if (conflicts.length === 0) return [];
  const lines = conflicts.map(({ path, kept }) => printable(`  ${path}${kept ? `, see ${kept}` : ""}`));
  return ["", paint("yellow", "recent conflicts"), ...lines];
}

async function run(): Promise<void> {
  const options = optionsOf(status);
  await withClient(options, async (client) => {
    const reply = await client.json<Status>("GET", "/status");
    if (options.json) return printJson(reply);
    await print(
      `workspace  ${client.workspace}`,
      `url        ${client.url}`,
      `revision   ${reply.rev}`,
      `stored     ${formatBytes(reply.databaseBytes)}${reply.maxBytes ? ` of ${formatBytes(reply.maxBytes)}` : ""}`,
      "",
      ...replicaLines(reply),
      ...conflictLines(reply),
    );
  });
}
