import type { Command } from "commander";
import { mcp } from "./mcp.ts";

export const agentCommands: Command[] = [mcp];
