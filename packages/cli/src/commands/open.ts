import { withClient } from "../client/connect.ts";
import { type CommonOptions, resolveTarget } from "../client/target.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { DataFolder } from "../runtime/data-folder.ts";
import { findServer } from "../runtime/lock.ts";
import { onStopSignal } from "../signals.ts";
import { paint, print, printJson } from "../terminal.ts";

export const open = defineCommand("open", "print a link that signs in to the inspector page", [
  "dws open",
  "dws -w my-project open --url https://files.example.com",
]).action(run);

async function hasServer(options: CommonOptions): Promise<boolean> {
  const { url, data } = resolveTarget(options);
  if (url !== undefined) return true;
  const lease = await findServer(await DataFolder.open(data));
  await lease?.release();
  return lease !== undefined;
}

function note(text: string): void {
  process.stderr.write(`${paint("dim", text, process.stderr)}\n`);
}

async function run(): Promise<void> {
  const options = optionsOf(open);
  const served = await hasServer(options);
  await withClient(options, async (client) => {
    const { code, expiresAt } = await client.json<{ code: string; expiresAt: number }>("POST", "/sign-in-codes");
    // A browser never sends the fragment, so no log holds the code.
    const url = `${client.url}/#code=${code}`;
    const stopped = served || new Promise((resolve) => onStopSignal(resolve));
    await (options.json ? printJson({ url, expiresAt }) : print(url));
    if (process.stderr.isTTY) note("The link signs in once, within five minutes.");
    if (!served) note("No server was running, so this command runs one. Press Ctrl-C to stop.");
    await stopped;
  });
}
