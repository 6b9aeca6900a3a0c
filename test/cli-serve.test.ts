import { mkdtemp, realpath, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { run, spawnDws } from "./harness/child.ts";
import { isMounted, startDaemon } from "./harness/daemon.ts";
import { fetchOnce } from "./harness/fetch-once.ts";
import { hasFuse, needs } from "./harness/needs.ts";
import { startServer } from "./harness/server.ts";

let server;
let scratch;

beforeAll(async () => {
  scratch = await realpath(await mkdtemp(join(tmpdir(), "dws-serve-")));
  server = await startServer();
});

afterAll(async () => {
  await server?.stop();
  await rm(scratch, { recursive: true, force: true });
});

/** A zombie is as good as gone: a container's first process may never reap it. */
const isRunning = async (pid) => /^[^Z]/.test((await run("ps", ["-o", "stat=", "-p", String(pid)])).stdout.trim());

describe("the server", () => {
  test("a request without the token gets 401 and creates no workspace", async () => {
    for (const route of ["/workspaces", "/c/stranger/status", "/c/stranger/sync", "/c/%ff/status", "/other"]) {
      expect((await fetchOnce(server.url + route, { headers: { authorization: "Bearer no" } })).status).toBe(401);
    }
    expect((await server.workspace().dws(["workspaces"])).stdout).not.toContain("stranger");
  });

  test("a port or a data folder in use is refused in one line", async () => {
    const port = await spawnDws(["serve", "--data", join(scratch, "other"), "--port", String(server.port)]).done;
    expect(port).toMatchObject({ code: 1, stderr: expect.stringMatching(/^dws: port \d+ .* in use.*\n$/) });
    const data = await spawnDws(["serve", "--data", server.data, "--port", "0"]).done;
    expect(data).toMatchObject({ code: 1, stderr: expect.stringMatching(/^dws: a server already runs .*\n$/) });
  });

  test("SIGKILL frees the port and the folder, and a command finds the next server there", async () => {
    await server.workspace("default").write("kept", "still here");
    await server.kill("SIGKILL");
    await expect(fetchOnce(`${server.url}/health`)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
    await server.start();
    expect((await spawnDws(["cat", "kept"], { env: { DWS_DATA: server.data } }).done).stdout).toBe("still here");
  });

  test("commands with no server share one, which is gone when the last ends", async () => {
    const cwd = await mkdtemp(join(scratch, "project-"));
    const puts = ["a", "b", "c"].map((name) => spawnDws(["put", "-", name], { cwd, stdin: name }).done);
    for (const outcome of await Promise.all(puts)) expect(outcome).toMatchObject({ code: 0, stderr: "" });
    expect((await spawnDws(["cat", "a", "b", "c"], { cwd }).done).stdout).toBe("abc");
    expect((await stat(join(cwd, ".dws/token"))).mode & 0o777).toBe(0o600);
    await expect.poll(async () => (await run("ps", ["-eww", "-o", "args="])).stdout).not.toContain(cwd);
  });
});

describe.runIf(needs(hasFuse, "FUSE"))("the sandbox", () => {
  const sandbox = { backend: "sandbox" };
  const whereAndWho = async (ws) => (await ws.exec("pwd; echo $PPID", sandbox)).stdout.trim().split("\n");

  test("starts on first use, streams input, and starts again after a death", async () => {
    const ws = server.workspace();
    const child = ws.spawnDws(["exec", "-b", "sandbox", "echo $PPID $(printenv DWS_TOKEN || echo none); cat > typed"], {
      stdin: null,
    });
    const [, pid, token] = await child.printed(/(\d+) (\S+)\n/);
    expect(token).toBe("none");
    child.process.stdin.end("late input");
    expect((await child.done).code).toBe(0);
    expect((await ws.dws(["status"])).stdout).toMatch(/^sandbox .*up to date/m);

    process.kill(Number(pid), "SIGKILL");
    // Its socket closes after its pid has gone, and a command sent in between is rightly reported as lost.
    await expect.poll(async () => (await ws.json("/status")).replicas).toEqual([]);
    expect((await ws.exec("cat typed", sandbox)).stdout).toBe("late input");
  });

  test.each(["SIGTERM", "SIGKILL"])("goes with the server on %s, mount and all", async (signal) => {
    const ws = server.workspace();
    const [mount, pid] = await whereAndWho(ws);
    await ws.exec("echo saved > file", sandbox);
    await server.kill(signal);
    await expect.poll(async () => (await isRunning(pid)) || (await isMounted(mount))).toBe(false);
    await server.start();
    expect((await ws.exec("cat file", sandbox)).stdout).toBe("saved\n");
  });

  test("is not started while another daemon has its id", async () => {
    const ws = server.workspace();
    const daemon = await startDaemon(ws, sandbox);
    onTestFinished(() => daemon.stop());
    expect((await whereAndWho(ws))[0]).toBe(daemon.mount);
  });

  test("dws mount refuses a busy folder, and on Ctrl-C sends its writes and unmounts", async () => {
    const [ws, dir, env] = [server.workspace(), join(scratch, "mounted"), { XDG_CACHE_HOME: scratch }];
    const child = ws.spawnDws(["mount", `${dir}/`], { env });
    onTestFinished(() => child.end("SIGTERM"));
    await child.printed(/^ready/m);
    const second = await server.workspace().dws(["mount", dir], { env });
    expect(second).toMatchObject({ code: 1, stderr: expect.stringMatching(/^wsd: .* is busy.*\n$/) });

    await run("sh", ["-c", 'echo last words > "$0/note"', dir]);
    expect(await child.end("SIGINT")).toBe(0);
    expect(await isMounted(dir)).toBe(false);
    expect(await ws.read("note")).toBe("last words\n");
  });

  test("dws doctor finds nothing missing where a mount works", async () => {
    const { code, stdout } = await spawnDws(["doctor", "--json"]).done;
    expect({ code, ok: JSON.parse(stdout).ok }).toEqual({ code: 0, ok: true });
  });
});
