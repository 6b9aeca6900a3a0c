#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { Command, CommanderError } from "commander";
import { builtFile } from "./built-files.ts";
import { optionsOf, withCommonOptions } from "./command.ts";
import { commands } from "./commands/index.ts";
import { CliError, codeOf, ExitCode, messageOf } from "./errors.ts";
import { printJson, warn, write } from "./terminal.ts";

const EXAMPLES = `
Examples:
  dws put ./my-project/. .
  dws exec 'grep -rn TODO src | head'
  dws exec -b sandbox -- npm test
  dws get dist .

With no --url, a command uses the server that runs on the data folder, or starts
one for as long as it needs. \`dws help COMMAND\` says more.`;

const { version } = JSON.parse(readFileSync(builtFile("../package.json"), "utf8")) as { version: string };

const program = withCommonOptions(new Command("dws"))
  .description("A filesystem for AI agents that lives in a Durable Object")
  .version(version)
  .enablePositionalOptions()
  .addHelpText("after", EXAMPLES);
for (const command of commands) program.addCommand(command);

function configure(command: Command): void {
  command.exitOverride().configureOutput({
    outputError: (text) =>
      warn(
        text
          .replace(/^error: /, "")
          .trim()
          .replaceAll("\n", " "),
      ),
  });
  command.commands.forEach(configure);
}
configure(program);

let running = program;
program.hook("preAction", (_, command) => {
  running = command;
});

async function report(error: unknown): Promise<number> {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : ExitCode.usage;
  // The reader has gone, as after `| head`.
  if (codeOf(error) === "EPIPE") return 128 + constants.signals.SIGPIPE;
  const message = messageOf(error);
  warn(message.replaceAll("\n", " "));
  if (process.env.DWS_DEBUG) console.error(error);
  if (optionsOf(running).json && process.stdout.writable) {
    await printJson({ error: { code: codeOf(error) ?? "INTERNAL", message } });
  }
  return error instanceof CliError ? error.exitCode : ExitCode.failure;
}

// A failed write is reported to its own callback, so the event would only say it twice.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = await report(error);
}
// An input that is still open would keep the process alive.
await Promise.allSettled([write(process.stdout, ""), write(process.stderr, "")]);
process.exit();
