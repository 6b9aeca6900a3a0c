import { once } from "node:events";
import { InvalidArgumentError, Option } from "commander";
import { dataPath, givenToken } from "../client/target.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { CliError, codeOf, ExitCode } from "../errors.ts";
import { DataFolder } from "../runtime/data-folder.ts";
import { ServerLock } from "../runtime/lock.ts";
import { readPolicy, readSecrets } from "../runtime/policy-file.ts";
import { startServer } from "../runtime/server.ts";
import { onStopSignal } from "../signals.ts";
import { print, printJson } from "../terminal.ts";

interface Options {
  host: string;
  port: number;
  r2?: boolean;
  maxBytes?: number;
  cors?: string[];
  network?: string;
  redact?: string;
  temporary?: boolean;
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("A port is 0 to 65535.");
  return Number(text);
}

function parseSize(text: string): number {
  const [, digits, unit = ""] = /^(\d+)(?:([KMG])(?:iB)?)?$/i.exec(text) ?? [];
  const bytes = Number(digits) * 1024 ** ["", "K", "M", "G"].indexOf(unit.toUpperCase());
  if (Number.isSafeInteger(bytes) && bytes > 0) return bytes;
  throw new InvalidArgumentError("A size is a number of bytes, or one such as 500M or 2G.");
}

function addOrigin(text: string, earlier: string[] = []): string[] {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (text === "*") return [...earlier, text];
  if (url?.host && !text.includes("*") && url.pathname.length <= 1) return [...earlier, `${url.protocol}//${url.host}`];
  throw new InvalidArgumentError("An origin is like http://localhost:5173.");
}

export const serve = defineCommand("serve", "run workspaces on local workerd, with no account and no network", [
  "dws serve",
  "DWS_TOKEN=secret dws serve --data /var/lib/dws --host 0.0.0.0",
])
  .option("--host <host>", "the address to listen on", "127.0.0.1")
  .option("--port <port>", "the port; 0 picks a free one", parsePort, 8787)
  .option("--r2", "keep large chunks in a local R2 bucket; once given, it stays on for this data folder")
  .option("--max-bytes <size>", "the most that each workspace's database may hold, such as 500M", parseSize)
  .option("--cors <origin>", "let pages of this origin call with a token; repeatable", addOrigin)
  .option("--network <file>", "JSON with the hosts that commands may reach, and the credentials to add")
  .option("--redact <file>", "values to mask in commands and their output, one on each line")
  .addOption(new Option("--temporary", "stop once the input has ended and no command holds a lease").hideHelp())
  .action(run);

async function run(): Promise<void> {
  const options = optionsOf<Options>(serve);
  const given = await givenToken(options);
  const network = options.network === undefined ? undefined : await readPolicy(options.network);
  const redact = options.redact === undefined ? undefined : await readSecrets(options.redact);
  const data = await DataFolder.open(dataPath(options));
  const lock = new ServerLock(data);
  const holder = await lock.take();
  if (holder && options.temporary) return;
  if (holder) {
    throw new CliError("EBUSY", `a server already runs on ${data.path}, at ${holder.url} (process ${holder.pid})`);
  }
  process.once("exit", () => lock.removeFiles());

  const stopped = new AbortController();
  const stop = () => {
    lock.stopping();
    stopped.abort();
  };
  // npm passes on a Ctrl-C that the terminal has delivered already, so only a third signal means impatience.
  onStopSignal((_, count) => (count < 3 ? stop() : process.exit(ExitCode.failure)));

  const token = given ?? (await data.token());
  const host = options.host.replace(/^\[(.*)\]$/, "$1");
  const log = (line: string) => void process.stderr.write(`${line}\n`);
  const { port, r2, maxBytes, cors } = options;
  const start = (port: number) => startServer({ data, host, port, token, r2, maxBytes, cors, network, redact, log });
  const pagePort = options.temporary ? await data.pagePort() : undefined;
  const server = await start(pagePort ?? port).catch((error: unknown) => {
    if (pagePort !== undefined && ["EADDRINUSE", "EACCES"].includes(codeOf(error) ?? "")) return start(port);
    throw error;
  });

  const stopIfUnused = () => {
    if (options.temporary && process.stdin.readableEnded && lock.leases === 0) stop();
  };
  lock.open({ url: server.localUrl, token, pid: process.pid, temporary: options.temporary }, stopIfUnused);
  if (options.temporary) process.stdin.once("end", stopIfUnused).resume();

  const tokenFile = given === undefined ? data.tokenFile : undefined;
  if (options.json)
    await printJson({ message: `listening on ${server.url}`, url: server.url, data: data.path, tokenFile });
  else await print(`listening on ${server.url}`, `data   ${data.path}`, `token  ${tokenFile ?? "as given"}`);

  if (!stopped.signal.aborted) await once(stopped.signal, "abort");
  await server.stop();
}
