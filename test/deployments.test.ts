import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connect } from "../packages/workspace/src/remote/connect.ts";
import { bash, spawnDws } from "./harness/child.ts";
import { hasFuse, needs } from "./harness/needs.ts";
import { startServer } from "./harness/server.ts";
import { startWorker } from "./harness/workerd.ts";

let worker;
beforeAll(async () => {
  worker = await startWorker(new URL("./deployments.ts", import.meta.url), { durableObjects: { PROJECT: "Project" } });
});
afterAll(() => worker?.stop());

const dws = (fault, args, options = {}) =>
  spawnDws(["--url", `${worker.url}/${fault}`, ...args], { env: { DWS_TOKEN: "secret" }, ...options }).done;

describe("dws verify", () => {
  async function failures(fault, options) {
    const { code, stdout } = await dws(fault, ["verify", "--quick", "--json"], options);
    const { ok, checks } = JSON.parse(stdout);
    expect([code, ok]).toEqual([1, false]);
    return Object.fromEntries(checks.filter((check) => !check.ok).map(({ name, detail }) => [name, detail]));
  }

  test.runIf(needs(hasFuse, "FUSE"))("passes on dws serve, and leaves nothing behind", async () => {
    const server = await startServer({ args: ["--r2"] });
    onTestFinished(() => server.stop());
    const ws = server.workspace();
    await ws.write("mine", "kept");
    const { code, stdout } = await ws.dws(["verify", "--quick", "--json"]);
    const { ok, checks } = JSON.parse(stdout);
    expect(checks.filter((check) => !check.ok || check.detail.includes("not configured"))).toEqual([]);
    expect([code, ok, checks.length]).toEqual([0, true, 14]);
    expect(JSON.parse((await ws.dws(["workspaces", "--json"])).stdout).workspaces).toMatchObject([{ name: ws.name }]);
    expect(await ws.read("mine")).toBe("kept");
  });

  test("says which parts are not configured", async () => {
    const { code, stdout } = await dws("bare", ["verify", "--quick"]);
    const absent = stdout.match(/(?<=^ok +)\w[\w ]*(?=: not configured)/gm);
    expect([code, absent]).toEqual([0, ["backends", "mount driver", "R2", "fork"]]);
  });

  test("names a wrong token", async () => {
    const failed = await failures("bare", { env: { DWS_TOKEN: "wrong" } });
    expect(failed).toEqual({ token: expect.stringMatching(/401.*DWS_TOKEN/) });
  });

  test("names a missing loader binding", async () => {
    expect(await failures("no-loader")).toEqual({ server: expect.stringContaining('"worker_loaders"') });
  });

  test("names a container that never dials", async () => {
    const failed = await failures("silent-container");
    expect(failed).toEqual({ "backend sandbox": expect.stringMatching(/never dialled.*WorkspaceGateway/) });
  });

  test("names a bucket that refuses writes", async () => {
    const refused = expect.stringMatching(/Access Denied.*r2_buckets/);
    expect(await failures("locked-bucket")).toEqual({ "large upload": refused, R2: refused });
  });

  test("takes no fault of the Worker for a refusal, or for a missing file", async () => {
    const threw = expect.stringContaining("answered 500");
    expect(await failures("throws-on-errors")).toEqual({ strangers: threw, files: threw });
  });

  test("names a Worker that lets in a request with no token", async () => {
    expect(await failures("open-door")).toEqual({ strangers: expect.stringContaining("no token") });
  });

  test("names a Worker that gives every name one workspace, also while that is empty", async () => {
    expect(await failures("one-empty-object")).toEqual({ "scratch workspace": expect.stringContaining("left alone") });
  });

  test("destroys nothing when every name leads to one workspace", async () => {
    await dws("one-object", ["put", "-", "mine"], { stdin: "kept" });
    expect(await failures("one-object")).toEqual({ "scratch workspace": expect.stringContaining("left alone") });
    expect((await dws("one-object", ["cat", "mine"])).stdout).toBe("kept");
  });
});

test("a permanent destroy fails if the name was left free, as by a Worker that drops the query", async () => {
  const deleted = await dws("no-query", ["workspaces", "delete", "a", "--yes", "--permanent"]);
  expect(deleted).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("can be used again") });
  const connection = await connect({ url: `${worker.url}/no-query/c/b`, token: "secret" });
  await expect(connection.destroy({ permanent: true })).rejects.toThrow("can be used again");
});

test("dws put and dws import get a large file past a limit on a request's body", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "dws-large-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  await bash("truncate -s 65M big; echo end >> big; chmod 750 big; touch -d @1000000 big; seq 1500000 > n", cwd);
  const env = { DWS_TOKEN: "secret" };
  expect(await dws("small-bodies", ["put", "big"], { cwd, env })).toMatchObject({ code: 0, stderr: "" });
  await bash("tar cf n.tar n", cwd);
  const stdin = readFileSync(join(cwd, "n.tar"));
  expect(await dws("small-bodies", ["import"], { stdin, env })).toMatchObject({ code: 0, stderr: "" });
  await dws("small-bodies", ["get", ".", "back"], { cwd, env });
  expect(await bash("cmp big back/big; cmp n back/n; stat -c '%a %Y' back/big", cwd)).toBe("750 1000000\n");
});

test("each workspace has a shell isolate of its own, at a date that Node 20's wrangler can run", async () => {
  for (const name of ["a", "b", "a"]) expect((await dws("loads", ["-w", name, "exec", "true"])).code).toBe(0);
  const loads = await (await worker.fetch("/loads")).json();
  expect([loads[0].id === loads[2].id, loads[0].id === loads[1].id]).toEqual([true, false]);
  const fromWrangler = createRequire(createRequire(import.meta.url).resolve("wrangler"));
  expect(loads[0].compatibilityDate <= fromWrangler("workerd").compatibilityDate).toBe(true);
});
