import { describe, test } from "vitest";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer } from "../harness/server.ts";
import { costsFollowTheChange, forksShareChunks, storageComesBack, undoesRemoval } from "../history-checks.ts";

const CHECKS = [
  ["undo brings back 10,000 removed files", undoesRemoval, 10_000],
  ["collection returns to the live tree's size", storageComesBack, 2000],
  ["costs follow the change at 100,000 files", costsFollowTheChange, 100_000],
  ["a fork of 1 GiB copies no object", forksShareChunks, 1024],
] as const;

describe.runIf(needs(hasFuse, "FUSE")).concurrent("at full size", { timeout: 900_000 }, () => {
  for (const [name, check, size] of CHECKS) {
    test(name, async () => {
      const server = await startServer({ args: ["--r2"] });
      try {
        console.log(name, JSON.stringify(await check(server, size)));
      } finally {
        await server.stop();
      }
    });
  }
});
