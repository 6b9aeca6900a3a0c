import { constants } from "node:os";
import { InvalidArgumentError } from "commander";
import type { Client } from "../client/client.ts";
import { withClient } from "../client/connect.ts";
import { RemoteCommand } from "../client/remote-command.ts";
import { inputFor } from "../client/stdin.ts";
import type { CommonOptions } from "../client/target.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { parseDuration } from "../duration.ts";
import { CliError, codeOf, ExitCode, messageOf } from "../errors.ts";
import { onStopSignal } from "../signals.ts";
import { printJson, warn, write } from "../terminal.ts";

interface Options extends CommonOptions {
  backend?: string;
  cwd?: string;
  env?: Record<string, string>;
  timeout?: number;
  id?: string;
  session?: string;
  stdin?: boolean;
}

function addVariable(text: string, env: Record<string, string> = {}): Record<string, string> {
  const [, name = "", value = process.env[name]] = /^([^=]+)(?:=(.*))?$/s.exec(text) ?? [];
  if (value === undefined) throw new InvalidArgumentError("Write NAME=VALUE, or the name of a variable that is set.");
  return { ...env, [name]: value };
}

export const exec = defineCommand("exec", "run a command in the workspace, and exit with its code", [
  "dws exec 'grep -rn TODO src | head'",
  "dws exec -b sandbox -- git commit -m 'Fix the build'",
  "dws exec -- jq .name < package.json",
])
  .argument("<command...>", "one argument is a bash script; several are a program and its arguments")
  .option("-b, --backend <id>", "where to run it: worker (the default), sandbox, an attached daemon's id, or auto")
  .option("-C, --cwd <dir>", "the working directory (/workspace)")
  .option("-e, --env <name[=value]>", "set a variable, or pass on one of yours; repeatable", addVariable)
  .option("-t, --timeout <time>", "end the command after this long: 30, 500ms, 10m", parseDuration)
  .option("--id <id>", "name the command, so that a retry runs it only once")
  .option("-s, --session <name>", "share the working directory and exported variables with commands of this name")
  .option("-i, --stdin", "send the input, even from a terminal")
  .option("-n, --no-stdin", "send no input")
  .passThroughOptions()
  .action(async (words: string[]) => {
    const options = optionsOf<Options>(exec);
    process.exitCode = await withClient(options, (client) => run(client, words, options)).catch((error: unknown) => {
      if (error instanceof CliError && error.exitCode === ExitCode.usage) throw error;
      throw new CliError(codeOf(error) ?? "INTERNAL", messageOf(error), ExitCode.execFailure);
    });
  });

/** The first signal is passed on, the second kills the command, and the third gives up on it. */
function forwardSignals(command: RemoteCommand): () => void {
  return onStopSignal((signal, count) => {
    if (count > 2) process.exit(128 + constants.signals[signal]);
    command.kill(count === 1 ? signal : "SIGKILL").catch((error) => warn(`no signal was sent: ${messageOf(error)}`));
  });
}

async function run(client: Client, words: string[], options: Options): Promise<number> {
  const { backend, cwd, env, id, session, timeout: timeoutMs, json } = options;
  const input = await inputFor(options);
  const what = words.length === 1 ? { command: words[0] } : { argv: words };
  const command = new RemoteCommand(client, { ...what, backend, cwd, env, id, session, timeoutMs, openStdin: !!input });

  const kept = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const finished = command.result(async (name, bytes) => {
    if (json) kept[name].push(bytes);
    else await write(process[name], bytes);
  });
  // A command that missed part of its input has failed, but one that is over needs no more of it.
  const fed = input ? command.feed(input).then(() => finished) : finished;
  const restoreSignals = forwardSignals(command);
  const result = await Promise.race([finished, fed])
    .catch(async (error: unknown) => {
      await Promise.allSettled([command.kill("SIGTERM")]);
      throw error;
    })
    .finally(restoreSignals);

  if (json) {
    const text = (pieces: Buffer[]) => Buffer.concat(pieces).toString();
    await printJson({ ...result, stdout: text(kept.stdout), stderr: text(kept.stderr) });
    return result.exitCode;
  }
  if (result.timedOut) warn("the command ran out of time");
  if (result.uncertain) warn("the backend cannot tell which changes were this command's, so it cannot be undone");
  for (const { path, kept } of result.conflicts) warn(`conflict at ${path}; see ${kept}`);
  return result.exitCode;
}
