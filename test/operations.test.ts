/** What an operator sees and does, on `dws serve` with real daemons. */
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { connect } from "../packages/inspector/src/client/index.ts";
import { startDaemon } from "./harness/daemon.ts";
import { hasFuse, needs } from "./harness/needs.ts";
import { startProxy } from "./harness/proxy.ts";
import { startServer } from "./harness/server.ts";

const folder = mkdtempSync(join(tmpdir(), "dws-operations-"));
let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(async () => {
  await server?.stop();
  rmSync(folder, { recursive: true });
});

async function attach(ws, options = {}) {
  const daemon = await startDaemon(ws, { backend: "box", ...options });
  onTestFinished(() => daemon.stop());
  return daemon;
}
const lifeOf = async (ws) =>
  (await ws.json("/events?kind=dws.backend")).events.map(({ data }) => `${data.backend} ${data.phase}: ${data.cause}`);
const isRunning = (pid) =>
  existsSync(`/proc/${pid}`) && !/^State:\s*Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
/** It ignores SIGTERM, has left its session, and keeps writing. */
const leaveJob = async (ws, backend) => {
  const job = `trap "" TERM; while [ -d ${folder} ]; do echo late > $PWD/late; sleep 0.1; done`;
  return Number((await ws.exec(`setsid bash -c '${job}' &> /dev/null & echo $!`, { backend })).stdout);
};
function childrenOf({ child }) {
  const { pid } = child.process;
  return readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim().split(" ").map(Number);
}
/** A process has no command line for a moment after `spawn` has returned. */
const watchdogOf = (daemon) =>
  vi.waitUntil(
    () => childrenOf(daemon).find((pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("wsd-watchdog")),
    { timeout: 20_000 },
  );
const names = async (ws) => JSON.parse((await ws.dws(["workspaces", "--json"])).stdout).workspaces.map((w) => w.name);

describe.runIf(needs(hasFuse, "FUSE"))("with daemons", () => {
  test("the meter outlasts a kill, with its commands and the time of its backends", async () => {
    const ws = server.workspace();
    for (let i = 0; i < 40; i++) await ws.write(`f${i}`, "x");
    await ws.exec("sleep 0.2");
    await ws.exec("sleep 0.2; seq 100 | xargs touch", { backend: "sandbox" });
    const counted = await ws.json("/status");
    await server.restart();
    const [used, since] = [JSON.parse((await ws.dws(["meter", "--json"])).stdout), await ws.json("/status")];
    for (const counter of ["rowsWritten", "rowsRead"]) {
      expect(Math.abs((used[counter] - since[counter]) / counted[counter] - 1), counter).toBeLessThan(0.05);
    }
    expect(used).toMatchObject({ commands: 2, bucketBytes: 0, databaseBytes: since.databaseBytes });
    expect(used.backendSeconds).toBeGreaterThanOrEqual(0.4);
    await ws.exec("true", { backend: "sandbox" });
    expect(await lifeOf(ws)).toEqual([
      "sandbox start: the workspace started it",
      expect.stringMatching(/^sandbox lost: its daemon/),
      "sandbox start: the workspace started it",
    ]);
    expect(server.child.stderr).toContain(`durable-workspace "${ws.name}": backend "sandbox" was lost`);
  });

  test("SIGTERM lets a command finish, then ends the jobs in the background", async () => {
    const ws = server.workspace();
    const daemon = await attach(ws);
    const job = await leaveJob(ws, "box");
    const gate = join(folder, "gate");
    const result = ws.exec(`echo > up; until [ -e ${gate} ]; do sleep 0.02; done; echo done > a`, { backend: "box" });
    await expect.poll(() => ws.read("up")).toBe("\n");
    const exited = daemon.kill("SIGTERM");
    await expect.poll(() => daemon.child.stderr).toContain("stopping once the commands have ended");
    expect((await ws.exec("echo also", { backend: "box" })).stdout).toBe("also\n");
    writeFileSync(gate, "");
    expect([(await result).exitCode, await exited, await ws.read("a"), isRunning(job)]).toEqual([
      0,
      0,
      "done\n",
      false,
    ]);
    expect(await lifeOf(ws)).toEqual(["box start: a daemon attached", expect.stringMatching(/^box stop: .*SIGTERM/)]);
  });

  test("SIGTERM ends a command that outlasts --drain", async () => {
    const ws = server.workspace();
    const daemon = await attach(ws, { args: ["--drain", "0.2"] });
    const result = ws.exec("echo > up; sleep 600", { backend: "box" });
    await expect.poll(() => ws.read("up")).toBe("\n");
    expect([await daemon.kill("SIGTERM"), (await result).exitCode]).toEqual([0, 143]);
  });

  test("a daemon that starts before its network waits for it", async () => {
    const ws = server.workspace();
    const proxy = await startProxy(server);
    onTestFinished(() => proxy.stop());
    const daemon = await attach(ws, { via: proxy.url, args: ["--log-level", "debug", "--dial-timeout", "60"] });
    await daemon.kill("SIGINT");
    proxy.partition();
    const started = daemon.start();
    await expect.poll(() => daemon.child.stderr).toContain("dialling again");
    proxy.restore();
    await started;
    expect((await ws.exec("echo up", { backend: "box" })).stdout).toBe("up\n");
  });

  test("a daemon that is killed leaves no job, and takes none of another daemon's", async () => {
    const ws = server.workspace();
    const [killed] = await Promise.all([attach(ws), attach(ws, { backend: "other" })]);
    const [job, others] = [await leaveJob(ws, "box"), await leaveJob(ws, "other")];
    const watchdog = watchdogOf(killed);
    await killed.kill();
    await expect.poll(() => [job, watchdog].filter(isRunning)).toEqual([]);
    expect(isRunning(others)).toBe(true);
  });

  test.each(["kernel", "libfuse", "mirror"])(
    "a daemon on %s that stops leaves no process to keep its cache's disk busy",
    async (driver) => {
      const daemon = await attach(server.workspace(), { args: ["--driver", driver] });
      const children = childrenOf(daemon);
      expect(children).toContain(await watchdogOf(daemon));
      expect(await daemon.kill("SIGTERM")).toBe(0);
      expect(children.filter((pid) => existsSync(`/proc/${pid}`))).toEqual([]);
    },
  );

  test("a daemon stops even if its watchdog is stuck", async () => {
    const daemon = await attach(server.workspace());
    const watchdog = await watchdogOf(daemon);
    process.kill(watchdog, "SIGSTOP");
    expect(await daemon.kill("SIGTERM")).toBe(0);
    expect(isRunning(watchdog)).toBe(false);
  });

  test("a watchdog that is late takes no job of the next daemon", async () => {
    const ws = server.workspace();
    const daemon = await attach(ws);
    const watchdog = await watchdogOf(daemon);
    process.kill(watchdog, "SIGSTOP");
    const job = await daemon
      .restart({ keepCache: true })
      .then(() => leaveJob(ws, "box"))
      .finally(() => process.kill(watchdog, "SIGCONT"));
    await expect.poll(() => isRunning(watchdog)).toBe(false);
    expect(isRunning(job)).toBe(true);
  });

  test("a job that outlives the watchdog too is ended by the next daemon, even one that is turned away", async () => {
    const ws = server.workspace();
    const daemon = await attach(ws);
    const job = await leaveJob(ws, "box");
    process.kill(await watchdogOf(daemon), "SIGKILL");
    await daemon.kill();
    expect(await ws.dws(["workspaces", "delete", ws.name, "--yes", "--permanent"])).toMatchObject({ code: 0 });
    expect(isRunning(job)).toBe(true);
    await expect(daemon.start()).rejects.toThrow("410");
    expect(isRunning(job)).toBe(false);
  });

  test("destroy ends every job, and no daemon brings the name back", async () => {
    const ws = server.workspace();
    const proxy = await startProxy(server);
    onTestFinished(() => proxy.stop());
    const daemons = [await attach(ws), await attach(ws, { backend: "far", via: proxy.url })];
    const jobs = [await leaveJob(ws, "sandbox"), await leaveJob(ws, "box"), await leaveJob(ws, "far")];
    proxy.partition();
    expect(await (await ws.fetch("", { method: "DELETE" })).json()).toEqual({ destroyed: true });
    proxy.restore();
    for (const { child } of daemons) await expect.poll(() => child.process.exitCode).toBe(0);
    expect(jobs.filter(isRunning)).toEqual([]);
    expect(await names(ws)).not.toContain(ws.name);
  });
});

test("a name that was destroyed for good answers 410, also after a restart", async () => {
  const ws = server.workspace();
  const connection = await connect({ url: ws.url, token: server.token });
  await connection.fs.writeFile("a", "x");
  await expect(connection.destroy({ permanent: "yes" })).rejects.toThrow("permanent");
  await connection.destroy({ permanent: true });
  await expect(connection.fs.writeFile("late", "x")).rejects.toMatchObject({ code: "GONE" });
  await server.restart();
  await expect(ws.write("late", "x")).rejects.toThrow("410");
  expect(await ws.dws(["ls"])).toMatchObject({ code: 1, stderr: expect.stringContaining("was destroyed") });
  expect(await names(ws)).not.toContain(ws.name);
});
