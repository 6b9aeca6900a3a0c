import type { Command } from "commander";
import { events } from "./events.ts";
import { exportCommand } from "./export.ts";
import { importCommand } from "./import.ts";
import { objects } from "./objects.ts";
import { values } from "./values.ts";

export const archiveCommands: Command[] = [importCommand, exportCommand, events, objects, values];
