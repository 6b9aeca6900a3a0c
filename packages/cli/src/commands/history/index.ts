import type { Command } from "commander";
import { diff } from "./diff.ts";
import { fork } from "./fork.ts";
import { log } from "./log.ts";
import { restore, undo } from "./revert.ts";
import { snapshot } from "./snapshot.ts";
import { fsck, gc } from "./upkeep.ts";

export const historyCommands: Command[] = [log, diff, snapshot, restore, undo, fork, gc, fsck];
