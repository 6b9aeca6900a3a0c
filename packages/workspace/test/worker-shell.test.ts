import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { startObjects } from "./worker-backend/client.ts";
import { SCRIPTS, SETUP } from "./worker-backend/scripts.ts";

const hasTools = process.platform === "linux" && spawnSync("jq", ["--version"]).status === 0;

function onDisk(script) {
  const cwd = mkdtempSync(join(tmpdir(), "dws-bash-"));
  try {
    const env = { PATH: process.env.PATH, LC_ALL: "C.UTF-8", TZ: "UTC" };
    return spawnSync("bash", ["--norc", "-c", `umask 022\n${SETUP}\n${script}`], {
      cwd,
      env,
      stdio: ["ignore", "pipe", "pipe"],
    });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

describe.runIf(needs(hasTools, "GNU tools and jq"))("the worker shell prints the same bytes as bash for", () => {
  let objects;
  beforeAll(async () => {
    objects = await startObjects();
  });
  afterAll(() => objects.stop());

  test.each(SCRIPTS.map((script) => [script]))("%s", async (script) => {
    const expected = onDisk(script);
    const { bytes, exitCode, stderr } = await objects.open().run(`${SETUP}\n${script}`);
    expect({ stdout: bytes.toString("latin1"), exitCode, complained: stderr !== "" }, stderr).toEqual({
      stdout: expected.stdout.toString("latin1"),
      exitCode: expected.status,
      complained: expected.stderr.length > 0,
    });
  });
});
