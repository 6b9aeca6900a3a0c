import type { Command } from "commander";
import { diff } from "./diff.ts";
import { fork, forks } from "./fork.ts";
import { log } from "./log.ts";
import { merge } from "./merge.ts";
import { restore, undo } from "./revert.ts";
import { snapshot } from "./snapshot.ts";
import { fsck, gc } from "./upkeep.ts";

export const historyCommands: Command[] = [log, diff, snapshot, restore, undo, fork, forks, merge, gc, fsck];
