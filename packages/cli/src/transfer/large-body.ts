/** Cloudflare refuses a request's body past 100 MB on most plans. A connection sends a stream as many small requests. */
import { Readable } from "node:stream";
import { connect, type RemoteWorkspace } from "../../../inspector/src/client/index.ts";
import type { Client } from "../client/client.ts";
import { unless } from "../errors.ts";

const MAX_BODY_BYTES = 64 * 1024 * 1024;

export interface Ways<T> {
  whole(body: Readable): Promise<T>;
  inParts(workspace: RemoteWorkspace, pieces: AsyncIterable<Uint8Array>): Promise<T>;
}

/** Sends `source` in one request if it is known to be small, and otherwise in parts. Either way, all of it counts or none. */
export async function sendBody<T>(
  client: Client,
  source: AsyncIterable<Uint8Array>,
  size: number | undefined,
  ways: Ways<T>,
): Promise<T> {
  const isSmall = size !== undefined && size <= MAX_BODY_BYTES;
  // A server from before `connect` has only the one way.
  const workspace = isSmall ? undefined : await connectTo(client);
  if (workspace) return ways.inParts(workspace, source).finally(() => workspace.close());
  const body = Readable.from(source, { objectMode: false });
  return ways.whole(body).finally(() => body.destroy());
}

async function connectTo(client: Client): Promise<RemoteWorkspace | undefined> {
  // So that a wrong address or token is told in the same words as by any other command.
  await client.check();
  return connect({ url: client.url, token: client.token }).catch(unless("NO_ROUTE"));
}
