import { CliError } from "../errors.ts";
import { DataFolder, storedToken } from "../runtime/data-folder.ts";
import type { Lease } from "../runtime/lock.ts";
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

/** Runs `work` on the workspace that the options name. The data folder's server is started if need be, and leased. */
export async function withClient<T>(
  options: CommonOptions,
  work: (client: Client, lease?: Lease) => Promise<T>,
): Promise<T> {
  const { url, data, workspace } = resolveTarget(options);
  const token = await givenToken(options);
  if (url === undefined) {
    const lease = await leaseServer(await DataFolder.open(data));
    const client = new Client(lease.url, workspace, token ?? lease.token);
    return using(client, () => work(client, lease)).finally(() => lease.release());
  }
  // The data folder's token never leaves this machine.
  const known = token ?? (isLoopback(url) ? await storedToken(data) : undefined);
  return using(new Client(url, workspace, known ?? ""), work).catch((error: unknown) => {
    if (known !== undefined || !(error instanceof CliError) || error.code !== "UNAUTHORIZED") throw error;
    throw new CliError(error.code, `${url} needs a token (401); set DWS_TOKEN or pass --token-file`);
  });
}
