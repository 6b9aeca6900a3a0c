import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startDaemon } from "./harness/daemon.ts";
import { hasFuse, needs } from "./harness/needs.ts";
import { startServer } from "./harness/server.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

test("the history routes refuse what they would not obey, by name", async () => {
  const ws = server.workspace();
  await ws.exec("echo 1 > a", { id: "x" });
  for (const [route, body, named] of [
    ["/undo", { exec: "x", path: "a" }, "path"],
    ["/undo", { exec: "x", force: true }, "force"],
    ["/undo", { dryRun: "no" }, "dryRun"],
    ["/undo?dryRun=true", {}, "dryRun"],
    ["/restore", { to: "before:x", paths: ["a"] }, "paths"],
    ["/diff?exec=x&paths=a", undefined, "paths"],
    ["/diff?from=before:x&own=true", undefined, "own"],
    ["/checkpoints?after=x", undefined, "after"],
  ]) {
    await expect(ws.json(route, body)).rejects.toThrow(new RegExp(`: 400 .*${named}`));
  }
  expect(await ws.read("a")).toBe("1\n");
});

test("dws previews, narrows and reports undos and restores", async () => {
  const ws = server.workspace();
  const dws = async (...args) => (await ws.dws(args)).stdout;
  await ws.exec("echo 1 > a; echo 1 > b; echo 1 > c", { id: "x" });
  await ws.write("c", "theirs");
  const [preview, restorable] = await Promise.all([dws("undo", "--dry-run"), dws("restore", "before:x", "--dry-run")]);
  expect(preview).toBe(
    "would undo part of x\n  D  a\n  D  b\nconflicts, left as they are:\n  c: changed again since\n",
  );
  expect(await dws("undo", "--path", "a", "--path", "b")).toMatch(/^undid part of x\n {2}D {2}a\n {2}D {2}b\nto take/);
  const [nothing, stale] = await Promise.all([
    dws("undo"),
    ws.dws(["restore", "before:x", "--if-rev", /--if-rev (\d+)/.exec(restorable)[1]]),
  ]);
  expect(nothing).toMatch(/^nothing was taken back from x\nconflicts/);
  expect([stale.code, stale.stderr]).toEqual([1, expect.stringContaining("preview the restore again")]);
});

describe.runIf(needs(hasFuse, "FUSE"))("on a mount", () => {
  async function mounted() {
    const ws = server.workspace();
    const daemon = await startDaemon(ws, { backend: "box" });
    onTestFinished(() => daemon.stop());
    return { ws, daemon, run: (command, options = {}) => ws.exec(command, { backend: "box", ...options }) };
  }

  test("a diff of a command's own work leaves out what another actor wrote meanwhile", async () => {
    const { ws, run } = await mounted();
    const command = run("echo 1 > a; until [ -e c ]; do sleep 0.02; done; echo 2 > b", { id: "x" });
    await expect.poll(() => ws.read("a")).toBe("1\n");
    await ws.write("c", "3");
    await command;
    const diffs = await Promise.all([ws.dws(["diff", "--own"]), ws.dws(["diff"])]);
    expect(diffs.map(({ stdout }) => stdout)).toEqual(["A  a\nA  b\n", "A  a\nA  b\nA  c\n"]);
  });

  test("make rebuilds after an edit is undone or restored, and not after a deleted file comes back", async () => {
    const { ws, daemon, run } = await mounted();
    await daemon.bash(String.raw`printf 'out: src\n\tcp src out\n' > Makefile; echo good > src; make`);
    await ws.json("/snapshots", { name: "good" });
    for (const [edit, route, body] of [
      ["echo bad > src", "/undo", {}],
      ["sed -i s/good/bad/ src", "/undo", {}],
      ["echo bad > src", "/restore", { to: "good", path: "src" }],
      ["sed -i s/good/bad/ src", "/restore", { to: "good", path: "src" }],
    ]) {
      await run(edit);
      expect(await daemon.bash("make -s; cat out")).toBe("bad\n");
      await ws.json(route, body);
      expect(await daemon.bash("make -s; cat out")).toBe("good\n");
    }
    await run("rm src");
    await ws.json("/undo", {});
    expect(await daemon.bash("make")).toContain("up to date");
  });
});
