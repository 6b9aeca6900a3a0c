import { withClient } from "../client/connect.ts";
import { dataPath } from "../client/target.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { DataFolder } from "../runtime/data-folder.ts";
import { onStopSignal } from "../signals.ts";
import { paint, print, printJson } from "../terminal.ts";

export const open = defineCommand("open", "print a link that signs in to the inspector page", [
  "dws open",
  "dws -w my-project open --url https://files.example.com",
]).action(run);

function note(text: string): void {
  process.stderr.write(`${paint("dim", text, process.stderr)}\n`);
}

async function run(): Promise<void> {
  const options = optionsOf(open);
  await withClient(options, async (client, lease) => {
    if (lease) await (await DataFolder.open(dataPath(options))).setPagePort(new URL(lease.url).port);
    const { code, expiresAt } = await client.json<{ code: string; expiresAt: number }>("POST", "/sign-in-codes");
    // A browser never sends the fragment, so no log holds the code.
    const url = `${client.url}/#code=${code}`;
    const stopped = lease?.temporary && new Promise((resolve) => onStopSignal(resolve));
    await (options.json ? printJson({ url, expiresAt }) : print(url));
    if (process.stderr.isTTY) note("The link signs in once, within five minutes.");
    if (stopped) note("No dws serve is running, so this command keeps a server up. Press Ctrl-C to stop.");
    await stopped;
  });
}
