import { CliError } from "../errors.ts";
import { DataFolder, storedToken } from "../runtime/data-folder.ts";
import { leaseServer } from "../runtime/temporary-server.ts";
import { Client } from "./client.ts";
import { type CommonOptions, givenToken, isLoopback, resolveTarget } from "./target.ts";

async function using<T>(client: Client, work: (client: Client) => Promise<T>): Promise<T> {
  try {
    return await work(client);
  } finally {
    client.close();
  }
}

/** Runs `work` on the workspace that the options name, with a server started for it if need be. */
export async function withClient<T>(options: CommonOptions, work: (client: Client) => Promise<T>): Promise<T> {
  const { url, data, workspace } = resolveTarget(options);
  const token = await givenToken(options);
  if (url === undefined) {
    const lease = await leaseServer(await DataFolder.open(data));
    return using(new Client(lease.url, workspace, token ?? lease.token), work).finally(() => lease.release());
  }
  // The data folder's token never leaves this machine.
  const known = token ?? (isLoopback(url) ? await storedToken(data) : undefined);
  return using(new Client(url, workspace, known ?? ""), work).catch((error: unknown) => {
    if (known !== undefined || !(error instanceof CliError) || error.code !== "UNAUTHORIZED") throw error;
    throw new CliError(error.code, `${url} needs a token (401); set DWS_TOKEN or pass --token-file`);
  });
}
