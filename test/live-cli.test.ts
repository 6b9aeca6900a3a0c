import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startServer } from "./harness/server.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

const projected = async (ws, name) => (await ws.json(`/projections/${name}`)).value;

test("dws watch resumes from a sequence, and misses nothing when the server is killed", async () => {
  const ws = server.workspace();
  for (const name of ["a", "b\x1b[2J"]) await ws.write(name, "1");
  const watch = ws.spawnDws(["watch", "--after", "1"]);
  onTestFinished(() => watch.end("SIGTERM"));
  await watch.printed(/added/);
  await server.restart();
  await ws.remove("a");
  await watch.printed(/deleted/);
  expect(watch.stdout).toBe("2  added     /workspace/b\\x1b[2J\n3  deleted   /workspace/a\n");
});

test("dws projections registers, prints and lists, and names what is wrong", async () => {
  const ws = server.workspace();
  await ws.write("a", "1");
  const define = (fold) => ws.dws(["projections", "edits", "--kind", "commit", "--initial", "0", "--fold", fold]);
  expect(await define("$value + data.changeCount")).toMatchObject({ code: 0, stdout: "1\n" });
  expect((await ws.dws(["projections"])).stdout).toMatch(/edits +1 +expression +1 +ok/);
  expect(await define("$value +")).toMatchObject({ code: 1, stderr: expect.stringMatching(/not valid at character/) });
  expect((await ws.fetch("/projections/nope")).status).toBe(404);
  expect((await ws.fetch("/title", { method: "PUT", body: '{"title":1}' })).status).toBe(400);
});

test("dws projections exits 2 for a bad command line, and prints one JSON value for a stopped fold", async () => {
  const ws = server.workspace();
  await ws.write("a", "1");
  const [unnamed, stopped] = await Promise.all([
    ws.dws(["projections", "--reset"]),
    ws.dws(["projections", "broken", "--json", "--initial", "0", "--fold", "$value + kind"]),
  ]);
  expect(unnamed.code).toBe(2);
  expect(stopped).toMatchObject({ code: 1, stderr: expect.stringContaining('"broken" is stopped') });
  expect(JSON.parse(stopped.stdout)).toMatchObject({ value: 0, error: expect.any(String) });
});

test("usage and execs are right after links, undo, a fork and gc", async () => {
  const ws = server.workspace();
  await ws.write("a", "12345");
  await ws.exec("ln a b; ln -s a c; printf 123 > d");
  const { id } = await ws.exec("rm a b; printf 1 > d; exit 3");
  expect(await projected(ws, "usage")).toEqual({ files: 1, bytes: 1 });
  await ws.json("/undo", { exec: id });
  expect(await projected(ws, "usage")).toEqual({ files: 2, bytes: 8 });

  const fork = server.workspace("forked");
  await ws.json("/fork", { name: fork.name });
  await fork.write("e", "12");
  expect(await projected(fork, "usage")).toEqual({ files: 3, bytes: 10 });

  await ws.write("unread", "1234");
  await ws.json("/gc", { graceMs: 0, keepCheckpoints: 0 });
  expect(await projected(ws, "usage")).toEqual({ files: 3, bytes: 12 });
  expect((await ws.json("/projections/usage/reset", {})).value).toEqual({ files: 3, bytes: 12 });
  expect(await projected(ws, "execs")).toMatchObject({
    started: 2,
    failed: 1,
    running: [],
    recent: [{}, { id, exitCode: 3 }],
  });
});
