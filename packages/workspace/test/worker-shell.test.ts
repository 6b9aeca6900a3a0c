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

let objects;
beforeAll(async () => {
  objects = await startObjects();
});
afterAll(() => objects.stop());

describe.runIf(needs(hasTools, "GNU tools and jq"))("the worker shell prints the same bytes as bash for", () => {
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

test.each([
  ["back-references", String.raw`sed 's/\(a\)\1/x/' f`],
  ["back-references", String.raw`sed -E -i 's/a/b/; s/(a)\10/x/' f`],
  ["back-references", String.raw`cat f | sed -n '/\(a\)\1/!p'`],
  ["back-references", String.raw`grep '\(a\)\1' f`],
  ["back-references", String.raw`grep -P '(a)\1' f`],
  ["back-references", String.raw`awk '!/(a)\1/' f`],
  ["back-references", String.raw`awk '{ gsub(/(a)\1/, "x"); print }' f`],
  ["back-references", String.raw`awk '{ print match($0, /(a)\1/) }' f`],
  ["back-references", String.raw`jq -R 'test("(a)\\1")' f`],
  ["lookaround", `jq -R 'first(gsub("a(?=0)"; "x"))' f`],
  ["lookaround", `yq 'test("(?<!b)a")' f`],
  ["lookaround", "grep -P 'a(?!0)' f"],
])("the worker shell says that it has no %s, and where to go, for %s", async (lacked, script) => {
  const { stdout, stderr } = await objects.open().run(`echo aa0 > f; ${script} || cat f`);
  expect(stdout).toBe("aa0\n");
  expect(stderr).toMatch(
    new RegExp(`^\\w+: .*this shell has no ${lacked}, as in '.*'\nBackend "worker" has only .*\n$`),
  );
});

test("every command of the worker shell loads on workerd", async () => {
  const shell = objects.open();
  const { stdout } = await shell.run("for name in $(ls /usr/bin); do $name --help 2>&1 | head -3; done");
  expect(stdout).toContain("yq");
  expect(stdout).not.toMatch(/No such module|not part of the worker shell|is not defined/);
  expect(await shell.sh("echo 'a: [1, 2]' | yq '.a[1]'")).toBe("2\n");
});
