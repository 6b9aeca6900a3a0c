import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../harness/server.ts";

const RUNS = 400;
const FILES_PER_RUN = 50;

test("20,000 files written in 400 runs are diffed, previewed and undone exactly", { timeout: 900_000 }, async () => {
  const server = await startServer();
  onTestFinished(() => server.stop());
  const ws = server.workspace();
  const added = [];
  await ws.write("modules/log", "");
  let renames = [];
  for (let run = 0; run <= RUNS; run++) {
    const dir = `modules/p${run}`;
    const paths = Array.from({ length: run < RUNS ? FILES_PER_RUN : 0 }, (_, n) => `${dir}/f${n}`);
    const writes = paths.map((path) => ({ op: "writeFile", path: `${path}.tmp`, data: path }));
    const body = JSON.stringify({ operations: [...renames, { op: "mkdir", path: dir }, ...writes] });
    expect((await ws.fetch("/batch", { method: "POST", headers: { "X-Label": "install" }, body })).status).toBe(200);
    await ws.write(`modules/other${run}`, "theirs");
    renames = paths.map((path) => ({ op: "rename", from: `${path}.tmp`, to: path }));
    added.push(...[dir, ...paths].map((path) => `added /workspace/${path}`));
  }

  const seconds = {};
  async function timed(name, work) {
    const started = performance.now();
    const result = await work();
    seconds[name] = Math.round(performance.now() - started) / 1000;
    return result;
  }
  const own = [];
  await timed("diff", async () => {
    for (let cursor = ""; cursor !== undefined; ) {
      const page = await ws.json(`/diff?label=install&own=true&cursor=${cursor}`);
      own.push(...page.changes.map(({ type, path }) => `${type} ${path}`));
      cursor = page.cursor;
    }
  });
  expect(own.sort()).toEqual(added.sort());
  const undo = (options) => () => ws.json("/undo", { label: "install", ...options });
  const some = await timed("paths", undo({ paths: ["modules/p7"], dryRun: true }));
  expect(some).toMatchObject({ changeCount: FILES_PER_RUN + 1, conflicts: [] });
  const { changes, changeCount } = await timed("dry run", undo({ dryRun: true }));
  expect(changeCount).toBe(added.length);
  expect(await timed("undo", undo({}))).toMatchObject({ changes, changeCount, conflicts: [] });
  expect((await ws.exec("ls modules | grep -c other; ls modules | wc -l")).stdout).toBe(`${RUNS + 1}\n${RUNS + 2}\n`);
  expect(await ws.json("/fsck")).toEqual({ problems: [] });
  console.log(JSON.stringify(seconds));
});
