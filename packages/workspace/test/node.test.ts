import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { root } from "../../../script/build/root.mjs";
import { run } from "../../../test/harness/child.ts";
import { needs } from "../../../test/harness/needs.ts";
import { Workspace } from "../src/node/workspace.ts";
import { localFs } from "./local-workspace.ts";
import { DRIVERS, newNode } from "./node/runtimes.ts";

const dir = mkdtempSync(join(tmpdir(), "dws-node-"));
afterAll(() => rmSync(dir, { recursive: true }));

const program = (name) => join(root, "packages/workspace/test/node", name);

async function expectToWork(runtime, script, driver) {
  const { fs } = localFs();
  await fs.writeFile("a.txt", "héllo\n".repeat(200_000));
  const { stdout, stderr } = await run(runtime, [script, join(mkdtempSync(join(dir, "db-")), "new/ws.db")]);
  expect(stdout, stderr).toBe(`${driver} ${(await fs.stat("a.txt")).etag}\n`);
}

for (const [driver, runtime, missing] of DRIVERS.filter(([name]) => name !== "node:sqlite")) {
  test.runIf(needs(runtime !== undefined, missing))(`the built library picks ${driver} and works on it`, () =>
    expectToWork(runtime, program("use-workspace.mjs"), driver),
  );
}

const hasNewNode = needs(newNode !== undefined, "Node 22.13 or later, on PATH or in DWS_TEST_NODE");

test.runIf(hasNewNode)(
  "with better-sqlite3 unbuilt and no native hasher, it works on node:sqlite and wasm",
  async () => {
    const copy = join(dir, "installed");
    mkdirSync(join(copy, "node_modules"), { recursive: true });
    for (const path of [
      "package.json",
      "dist/node.js",
      "dist/node",
      "node_modules/better-sqlite3/package.json",
      "node_modules/better-sqlite3/lib",
    ]) {
      cpSync(join(root, path), join(copy, path), { recursive: true });
    }
    for (const name of readdirSync(join(root, "node_modules"))) {
      if (/^(better-sqlite3|@napi-rs|just-bash|blake3-wasm)$/.test(name)) continue;
      symlinkSync(join(root, "node_modules", name), join(copy, "node_modules", name));
    }
    cpSync(program("use-workspace.mjs"), join(copy, "main.mjs"));
    await expectToWork(newNode, join(copy, "main.mjs"), "node:sqlite");
  },
);

test.runIf(hasNewNode)("Node code requires, imports, reads and writes through the vfs provider", async () => {
  const { stdout, stderr } = await run(newNode, [program("use-vfs.mjs")]);
  expect(stdout, stderr).toBe("done\n");
});

test("a file that is not a database, an unknown driver and no file each give a clear error", () => {
  const file = join(dir, "notes.txt");
  writeFileSync(file, "not a database ".repeat(100));
  expect(() => new Workspace({ file })).toThrow(/cannot open .*notes.txt \(file is not a database\)/);
  expect(() => new Workspace({ file, driver: "postgres" })).toThrow("unknown driver");
  expect(() => new Workspace({})).toThrow("say where the workspace is stored");
});
