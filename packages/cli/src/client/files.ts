/** The file routes. */
import { posix } from "node:path";
import { CliError } from "../errors.ts";
import type { Client } from "./client.ts";

export interface Entry {
  name: string;
  path: string;
  type: string;
  size: number;
  mode: number;
  mtimeMs: number;
  target?: string;
}

export const remotePath = (typed: string): string => posix.resolve("/workspace", typed);

const encodePath = (path: string): string => path.split("/").map(encodeURIComponent).join("/");

export const fileRoute = (path: string): string => `/file${encodePath(path)}`;

export async function stat(client: Client, path: string, { follow = true } = {}): Promise<Entry> {
  const route = `/stat${encodePath(path)}`;
  const { type, size, mode, mtimeMs, target } = await client.json<Entry>("GET", route, { query: { follow } });
  return { name: posix.basename(path), path, type, size, mode, mtimeMs, target };
}

/** A folder's entries, a page at a time. */
export async function* list(client: Client, path: string, { recursive = false } = {}): AsyncGenerator<Entry[]> {
  let cursor: string | undefined;
  do {
    const query = { cursor, recursive };
    const page: { entries: Entry[]; cursor?: string } = await client.json("GET", fileRoute(path), { query });
    yield page.entries;
    cursor = page.cursor;
  } while (cursor);
}

export async function* read(client: Client, path: string): AsyncGenerator<Buffer> {
  const response = await client.send("GET", fileRoute(path));
  if (response.headers["x-file-type"] === "directory") {
    response.destroy();
    throw new CliError("EISDIR", `EISDIR: '${path}' is a directory`);
  }
  yield* client.bytes(response);
}
