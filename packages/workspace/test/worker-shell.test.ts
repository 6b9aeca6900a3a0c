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
  ["echo 'a: [1, 2]' | yq '.a[1]'", "2\n"],
  [`echo '"aa0"' | jq 'test("(a)\\\\1(?=0)")'`, "true\n"],
  ["echo 6 | node -p 'require(\"fs\").readFileSync(0) * 7'", "42\n"],
  ["git init -q && touch f && git status --short", "?? f\n"],
  ["printf 'a,b\\n1,2\\n' | xan select b", "b\n2\n"],
  ["echo '<h1>Hi</h1>' | html-to-markdown", "# Hi\n"],
  ["echo é | iconv -t utf-16le | iconv -f utf-16le | gzip | zcat | rg -o '\\p{Ll}'", "é\n"],
  ["echo a > f; tar czf t f; tar xOf t | diff - f && file -b f", "ASCII text\n"],
  ["TZ=Asia/Tokyo date -d @0 +%R", "09:00\n"],
])("what loads on first use works on workerd: %s", async (script, expected) => {
  expect(await objects.open().sh(script)).toBe(expected);
});
