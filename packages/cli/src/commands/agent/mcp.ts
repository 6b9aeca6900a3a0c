import { withClient } from "../../client/connect.ts";
import { defineCommand, optionsOf } from "../../command.ts";
import type { RelayOptions } from "./relay.ts";

export const mcp = defineCommand("mcp", "serve the agent tools to an MCP client on stdio", [
  "dws mcp --data ~/.dws -w my-project",
  "dws mcp --read-only --url https://files.example.com",
])
  .option("--read-only", "leave out all tools that write")
  .option("--session <name>", "let the exec tool keep its working folder and exported variables")
  .option("--actor <name>", 'who the event log says did the work (default: "mcp")')
  .option("--label <label>", "group the work, for diff, undo and memory")
  .action(run);

async function run(): Promise<void> {
  const options = optionsOf<RelayOptions>(mcp);
  // Loading the MCP SDK would slow the start of every other command.
  const { relay } = await import("./relay.ts");
  await withClient(options, (client) => relay(client, options));
}
