/** The command line of `wsd`. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import packageJson from "../../../package.json" with { type: "json" };
import { DRIVER_NAMES, type DriverName } from "./drivers.ts";
import { LOG_LEVELS, type LogLevel } from "./log.ts";
import { StartError } from "./start-error.ts";

export interface Options {
  /** The workspace's sync socket. */
  url: string;
  token: string;
  mount: string;
  cache: string;
  backend: string | undefined;
  driver: DriverName | "auto";
  /** For the log. */
  name: string | undefined;
  /** Unless given, these two follow from the machine. */
  maxCacheBytes: number | undefined;
  maxPendingBytes: number | undefined;
  commitDelayMs: number | undefined;
  local: string[];
  timeoutMs: number;
  dialTimeoutMs: number;
  drainMs: number;
  logLevel: LogLevel;
}

interface Flags {
  url: string;
  mount: string;
  cache: string;
  backend?: string;
  driver: Options["driver"];
  tokenFile?: string;
  name?: string;
  maxCache?: number;
  maxPending?: number;
  commitDelay?: number;
  local?: string[];
  timeout: number;
  dialTimeout: number;
  drain: number;
  logLevel: LogLevel;
}

const MIB = 1024 * 1024;
const UNITS = "KMGT";

const EXAMPLE = `
The token comes from DWS_TOKEN or --token-file. SIGTERM lets commands finish, sends what is pending and unmounts.
SIGINT does so without waiting for commands. SIGUSR2 logs counters.

Example:
  DWS_TOKEN=secret wsd --url http://127.0.0.1:8787/c/default --mount /workspace --cache /var/cache/wsd --backend sandbox`;

export function parseOptions(argv: string[]): Options {
  const wait = (flags: string, description: string, variable: string, seconds: number): Option =>
    new Option(flags, description)
      .argParser((text) => (text === "0" ? 0 : parseSeconds(text)))
      .env(variable)
      .default(seconds);
  const flags = new Command("wsd")
    .description("Mounts a Durable Workspace, keeps it in sync, and runs its commands.")
    .version(packageJson.version)
    .requiredOption("--url <url>", "the workspace, such as http://HOST:PORT/c/NAME", parseUrl)
    .requiredOption("--mount <dir>", "where to mount the workspace's /workspace")
    .requiredOption("--cache <dir>", "a folder for cached data and unsent changes")
    .option("--backend <id>", "run the commands that are sent to this backend")
    .addOption(new Option("--driver <name>", "how to mount").choices(["auto", ...DRIVER_NAMES]).default("auto"))
    .option("--local <glob>", "keep matching paths on this machine and out of sync; can be repeated", addGlob)
    .option("--token-file <file>", "read the token from this file")
    .option("--max-cache <size>", "the most disk for data that can be fetched again (default: up to 4G)", parseSize)
    .option("--max-pending <size>", "the most unsent data before writes wait or fail (default: up to 1G)", parseSize)
    .option("--commit-delay <seconds>", "how long changes gather before they are sent (default: 0.25)", parseSeconds)
    .option("--timeout <seconds>", "how long a call waits for the workspace before it fails", parseSeconds, 30)
    .addOption(
      wait("--dial-timeout <seconds>", "how long it tries to reach the workspace at first", "WSD_DIAL_TIMEOUT", 10),
    )
    .addOption(wait("--drain <seconds>", "how long commands may go on after SIGTERM", "WSD_DRAIN", 20))
    .addOption(new Option("--name <name>", "the workspace's name in the log (default: from the URL)").env("WSD_NAME"))
    .addOption(
      new Option("--log-level <level>", "the least that is logged")
        .choices(LOG_LEVELS)
        .default("info")
        .env("WSD_LOG_LEVEL"),
    )
    .addHelpText("after", EXAMPLE)
    .parse(argv)
    .opts<Flags>();
  return {
    url: flags.url,
    token: readToken(flags.tokenFile),
    mount: resolve(flags.mount),
    cache: resolve(flags.cache),
    backend: flags.backend,
    driver: flags.driver,
    name: flags.name || /\/c\/([^/]+)/.exec(flags.url)?.[1],
    maxCacheBytes: flags.maxCache,
    maxPendingBytes: flags.maxPending,
    commitDelayMs: flags.commitDelay && Math.ceil(flags.commitDelay * 1000),
    local: flags.local ?? [],
    timeoutMs: flags.timeout * 1000,
    dialTimeoutMs: flags.dialTimeout * 1000,
    drainMs: flags.drain * 1000,
    logLevel: flags.logLevel,
  };
}

function parseUrl(text: string): string {
  const typed = text.trim();
  const address = (typed.includes("://") ? typed : `http://${typed}`).replace(/^http/i, "ws");
  if (!URL.canParse(address) || !/^wss?:/i.test(address)) {
    throw new InvalidArgumentError("It must look like http://HOST:PORT/c/NAME.");
  }
  const url = new URL(address);
  const path = url.pathname.replace(/\/+$/, "");
  // A workspace may itself be named "sync".
  url.pathname = /(?<!\/c)\/sync$/.test(path) ? path : `${path}/sync`;
  url.hash = "";
  return url.href;
}

function parseSize(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([kmgt])?i?b?$/i.exec(text.trim()) ?? [];
  const bytes = Number(amount) * 1024 ** (unit ? UNITS.indexOf(unit.toUpperCase()) + 1 : 0);
  if (!(bytes >= MIB)) throw new InvalidArgumentError("It must be a size of 1M or more, such as 512M or 4G.");
  return Math.floor(bytes);
}

function addGlob(glob: string, earlier: string[] = []): string[] {
  if (/^(\/workspace)?[./\s]*$/.test(glob))
    throw new InvalidArgumentError("It must name something within the workspace.");
  return [...earlier, glob];
}

function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (!(seconds > 0 && seconds <= 86_400)) throw new InvalidArgumentError("It must be seconds, up to a day.");
  return seconds;
}

function readToken(file: string | undefined): string {
  let token = process.env.DWS_TOKEN;
  try {
    if (file !== undefined) token = readFileSync(file, "utf8");
  } catch (error) {
    throw new StartError(`cannot read the token file ${file}: ${(error as NodeJS.ErrnoException).code}`);
  }
  token = token?.trim();
  if (!token)
    throw new StartError(file ? `the token file ${file} is empty` : "no token: set DWS_TOKEN or pass --token-file");
  if (/[^\x20-\x7e]/.test(token)) throw new StartError("the token must be one line of ASCII");
  return token;
}
