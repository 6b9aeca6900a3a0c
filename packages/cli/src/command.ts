/** What every command shares. */
import { Command } from "commander";
import type { CommonOptions } from "./client/target.ts";

/** These are taken before the command's name as well as after it. */
export function withCommonOptions(command: Command): Command {
  return command
    .optionsGroup("Common options:")
    .option("-w, --workspace <name>", 'the workspace (DWS_WORKSPACE, or "default")')
    .option("--url <url>", "the server (DWS_URL); without one, the server of the data folder")
    .option("--data <dir>", "the local server's data folder (DWS_DATA, or .dws)")
    .option("--token-file <file>", "a file that holds the token (or set DWS_TOKEN)")
    .option("--json", "print JSON")
    .optionsGroup("Options:");
}

export function defineCommand(name: string, description: string, examples: string[]): Command {
  const command = new Command(name).description(description);
  command.addHelpText("after", `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`);
  return withCommonOptions(command);
}

/** A command's own options and the common ones. The one given last on the line wins. */
export function optionsOf<T = object>(command: Command): T & CommonOptions {
  return { ...(command.parent ? optionsOf(command.parent) : {}), ...command.opts() } as T & CommonOptions;
}
