import type { Command } from "commander";

export const archiveCommands: Command[] = [];
