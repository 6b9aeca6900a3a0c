import { expect, onTestFinished, test } from "vitest";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer } from "../harness/server.ts";

test.runIf(needs(hasFuse, "FUSE"))("dws verify sees the object hibernate under its daemon, and wake", async () => {
  const server = await startServer();
  onTestFinished(() => server.stop());
  const { code, stdout } = await server.workspace().dws(["verify"]);
  console.log(stdout);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^ok +hibernation: the object left memory/m)]);
});
