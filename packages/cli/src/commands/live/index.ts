import type { Command } from "commander";
import { projections } from "./projections.ts";
import { watch } from "./watch.ts";

export const liveCommands: Command[] = [watch, projections];
