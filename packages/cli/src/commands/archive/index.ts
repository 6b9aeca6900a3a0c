import type { Command } from "commander";
import { events } from "./events.ts";
import { exportCommand } from "./export.ts";
import { importCommand } from "./import.ts";

export const archiveCommands: Command[] = [importCommand, exportCommand, events];
