import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { spawnDws } from "../harness/child.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer } from "../harness/server.ts";

test.runIf(needs(hasFuse, "FUSE"))("dws verify sees the object hibernate under its daemon, and wake", async () => {
  const server = await startServer();
  onTestFinished(() => server.stop());
  const { code, stdout } = await server.workspace().dws(["verify"]);
  console.log(stdout);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^ok +hibernation: the object left memory/m)]);
});

test("dws verify with no URL says that it tried no deployment", async () => {
  const data = mkdtempSync(join(tmpdir(), "dws-verify-"));
  onTestFinished(() => rmSync(data, { recursive: true }));
  const { code, stdout } = await spawnDws(["verify", "--quick", "--data", data]).done;
  expect([code, stdout]).toEqual([0, expect.stringMatching(/No deployment was tried: give its --url\.\n$/)]);
});
