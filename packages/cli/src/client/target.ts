/** Which server, workspace and token a command means, from its flags and the environment. */
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { CliError, codeOf, usageError } from "../errors.ts";
import { isWorkspaceName, NAME_RULE } from "../workspace-name.ts";

export interface CommonOptions {
  url?: string;
  data?: string;
  workspace?: string;
  tokenFile?: string;
  json?: boolean;
}

export interface Target {
  /** With no trailing slash. Without one, the server is the data folder's. */
  url?: string;
  data: string;
  workspace: string;
}

/** An empty variable counts as unset. */
const fromEnv = (name: string): string | undefined => process.env[name]?.trim() || undefined;

export const dataPath = (options: CommonOptions): string => resolve(options.data ?? fromEnv("DWS_DATA") ?? ".dws");

export const isLoopback = (url: string): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);

/** Takes `host:port`, `ws://`, a trailing slash, and a workspace's own URL. */
function parseUrl(text: string): { url: string; workspace?: string } {
  const typed = text.trim();
  const full = typed.includes("://") ? typed.replace(/^ws(s?):/i, "http$1:") : `http://${typed}`;
  try {
    const { protocol, origin, pathname } = new URL(full);
    if (protocol !== "http:" && protocol !== "https:") throw new TypeError(protocol);
    const path = pathname.replace(/\/+$/, "");
    const [, prefix = path, name] = /^(.*)\/c\/([^/]+)(?:\/sync)?$/.exec(path) ?? [];
    return { url: origin + prefix, workspace: name && decodeURIComponent(name) };
  } catch {
    throw usageError(`'${typed}' is not a server's URL; write it like http://127.0.0.1:8787`);
  }
}

export function checkName(name: string): string {
  if (!isWorkspaceName(name)) throw usageError(NAME_RULE);
  return name;
}

export function resolveTarget(options: CommonOptions): Target {
  // A flag outranks a variable, so --data sets DWS_URL aside.
  const typed = options.url ?? (options.data === undefined ? fromEnv("DWS_URL") : undefined);
  const parsed = typed === undefined ? undefined : parseUrl(typed);
  const workspace = options.workspace ?? parsed?.workspace ?? fromEnv("DWS_WORKSPACE") ?? "default";
  return { url: parsed?.url, data: dataPath(options), workspace: checkName(workspace) };
}

async function readTokenFile(path: string): Promise<string> {
  const text = await readFile(path, "utf8").catch((error: unknown) => {
    const code = codeOf(error) ?? "EIO";
    throw new CliError(code, `cannot read the token file ${path} (${code})`);
  });
  if (text.trim() === "") throw usageError(`the token file ${path} is empty`);
  return text.trim();
}

export async function givenToken({ tokenFile }: CommonOptions): Promise<string | undefined> {
  const token = tokenFile === undefined ? fromEnv("DWS_TOKEN") : await readTokenFile(tokenFile);
  if (token !== undefined && !/^[ -~]+$/.test(token)) throw usageError("a token is one line of printable ASCII");
  return token;
}
