import { GIT_TOOLS } from "../../../git/src/index.ts";
import { SHELL_TOOLS } from "../../../interpreter/src/index.ts";
import { LANGUAGE_TOOLS } from "../../../languages/src/index.ts";
import type { Tool, Tools } from "../../../process/src/tool.ts";
import { TOOLS } from "../../../tools/src/index.ts";

const ALL: Tools = { ...SHELL_TOOLS, ...LANGUAGE_TOOLS, ...TOOLS, ...GIT_TOOLS };

/** What is in /bin, sorted by name. */
export const PROGRAMS: ReadonlyMap<string, Tool> = new Map(Object.entries(ALL).sort(([a], [b]) => (a < b ? -1 : 1)));

/** With no network there is no `curl`, so a script can ask for it with `command -v`. */
export const OFFLINE_PROGRAMS: ReadonlyMap<string, Tool> = new Map([...PROGRAMS].filter(([name]) => name !== "curl"));
