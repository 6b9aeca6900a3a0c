/** Which tools a grant can use. The workspace would refuse the others, so a model is not shown them. */
import { type Allowed, hasRight, type Right } from "../../core/src/rights.ts";
import type { ToolDefinition } from "./tool.ts";

interface Needs {
  all: Right[];
  /** It works on more than files, so a grant with paths cannot use it. */
  whole?: true;
}

/** The tools that do more than read files, or read and write them. */
const NEEDS: Record<string, Needs> = {
  exec: { all: ["exec"] },
  logs: { all: ["exec"] },
  kill: { all: ["exec"] },
  snapshot: { all: ["write"], whole: true },
  memory: { all: ["read"], whole: true },
  fork: { all: ["admin"], whole: true },
  merge: { all: ["merge"], whole: true },
};

export function mayUse(allowed: Allowed, { name, access }: ToolDefinition): boolean {
  const { all, whole }: Needs = NEEDS[name] ?? { all: access === "read" ? ["read"] : ["read", "write"] };
  return all.every((right) => hasRight(allowed, right)) && !(whole && allowed.paths);
}

export const mayLog = (allowed: Allowed): boolean => hasRight(allowed, "write") && !allowed.paths;
