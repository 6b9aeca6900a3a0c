import type { Command } from "commander";

export const liveCommands: Command[] = [];
