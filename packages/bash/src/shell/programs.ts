import { SHELL_TOOLS } from "../../../interpreter/src/index.ts";
import type { Tool, Tools } from "../../../process/src/tool.ts";
import { TOOLS } from "../../../tools/src/index.ts";

const ALL: Tools = { ...SHELL_TOOLS, ...TOOLS };

/** What is in /bin, sorted by name. */
export const PROGRAMS: ReadonlyMap<string, Tool> = new Map(Object.entries(ALL).sort(([a], [b]) => (a < b ? -1 : 1)));
