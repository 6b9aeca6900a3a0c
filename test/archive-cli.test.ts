import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bash } from "./harness/child.ts";
import { startServer } from "./harness/server.ts";

let server;
let cwd;
beforeAll(async () => {
  [server, cwd] = await Promise.all([startServer(), mkdtemp(join(tmpdir(), "dws-archive-"))]);
  await bash("mkdir -p p/src; head -c 3000000 /dev/urandom > p/src/big; ln -s src/big p/link; tar -czf in.tgz p", cwd);
});
afterAll(() => Promise.all([server.stop(), rm(cwd, { recursive: true })]));

test("dws imports an archive, exports it again, and can undo the import", async () => {
  const [ws, copy] = [server.workspace(), server.workspace()];
  const imported = await ws.dws(["import", "in.tgz", "app", "--strip-components", "1", "--json"], { cwd });
  const { id, ...totals } = JSON.parse(imported.stdout);
  expect(totals).toMatchObject({ entries: 3, bytes: 3_000_000 });
  expect((await copy.dws(["import"], { stdin: (await ws.dws(["export"])).bytes })).stdout).toContain(
    "imported 4 entries",
  );
  expect((await copy.dws(["export", "out.tar.gz", "app"], { cwd })).code).toBe(0);
  await bash("mkdir out; tar -C out -xzf out.tar.gz; diff -r --no-dereference p out", cwd);
  await ws.json("/undo", { exec: id });
  expect((await ws.dws(["ls"])).stdout).toBe("");
});

test("a refused import and a refused export say why and leave nothing", async () => {
  const ws = server.workspace();
  const archive = await readFile(join(cwd, "in.tgz"));
  expect(await ws.dws(["import"], { stdin: archive.subarray(0, 2_000_000) })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("cut short"),
  });
  expect((await ws.dws(["import", "p/src/big"], { cwd })).stderr).toContain("not a tar archive");
  expect((await ws.json("/status")).rev).toBe(0);
  expect((await ws.dws(["export", "none.tar", "--at", "never"], { cwd })).stderr).toContain("no snapshot");
  expect((await ws.dws(["export", "none/out.tar"], { cwd })).stderr).toMatch(/no such file or directory.* 'none'/);
  expect((await readdir(cwd)).filter((name) => name.startsWith("none"))).toEqual([]);
});

test("dws events appends, lists and archives", async () => {
  const ws = server.workspace();
  await ws.json("/events", { events: [{ kind: "note", data: "x".repeat(1 << 20) }, { kind: "other" }] });
  expect((await ws.dws(["events", "append", "note", '{"ok":true}', "--key", "web"])).stdout).toBe("appended event 3\n");
  await ws.json("/gc", { graceMs: 0, keepCheckpoints: 0 });
  expect((await ws.dws(["events", "--kind", "note"])).stdout).toMatch(/^SEQ.*\n1 .*"x+…\n3 .*web +\{"ok":true\}\n$/);
  expect((await ws.dws(["events", "archive", "--kind", "note", "--keep-last", "1"])).stdout).toBe("archived 1 event\n");
});
