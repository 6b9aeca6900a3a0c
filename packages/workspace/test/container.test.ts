import { once } from "node:events";
import { afterAll, beforeAll, describe, test } from "vitest";
import WebSocket from "ws";
import { hasFuse, needs } from "../../../test/harness/needs.ts";
import { unusedPort } from "../../../test/harness/ports.ts";
import { settingsOf } from "../../container/src/options.ts";
import { startPlatform } from "./container/platform.ts";

const DEV_SERVER = `
const { WebSocketServer } = require(process.env.WS);
const server = require("node:http").createServer((request, response) => {
  if (request.url === "/moved") return response.writeHead(302, { location: "/" }).end();
  response.write(request.method + " " + request.url + " ");
  request.pipe(response);
});
new WebSocketServer({ server }).on("connection", (socket) => socket.on("message", (text) => socket.send("got " + text)));
server.listen(process.env.PORT, "127.0.0.1");`;

describe.runIf(needs(hasFuse, "FUSE"))("a container backend", () => {
  let platform;
  beforeAll(async () => {
    platform = await startPlatform({
      cold: { env: { GREETING: "hi" }, internet: false, local: ["scratch"], start: { labels: { team: "a" } } },
      idle: { idleMs: 300 },
      absent: { startTimeoutMs: 1000 },
      hung: { startTimeoutMs: 300 },
    });
  });
  afterAll(() => platform?.stop());

  test("under a network policy it has no internet, and the gateway relays what is allowed", async ({ expect }) => {
    const ws = platform.workspace("policed");
    expect((await ws.exec("echo $GIT_SSL_CAINFO")).stdout).toMatch(/cloudflare-containers-ca.crt/);
    expect(ws.containers()[0].startup.enableInternet).toBe(false);
    expect((await ws.machine()).http).toHaveProperty("token");
    const send = async (host) => {
      const response = await platform.worker.fetch(`/https/policed/${host}`, { method: "POST", body: "sent" });
      return `${response.status} ${await response.text()}`;
    };
    expect(await send("api.test")).toBe("201 ************** sent");
    expect(await send("other.test")).toMatch(/^403 .*https:..other.test. is not in network.allow/);
  });

  test("starts once for two first commands, with its options and a token that only syncs", async ({ expect }) => {
    const ws = platform.workspace("cold");
    await ws.call("PUT", "/file/workspace/a.txt", "from the API");
    expect(ws.containers()).toEqual([]);
    const results = await Promise.all([ws.exec("cat a.txt"), ws.exec('echo "$GREETING[$DWS_TOKEN]" > b.txt')]);
    expect([results[0].stdout, await ws.read("b.txt")]).toEqual(["from the API", "hi[]\n"]);
    expect(ws.containers()).toMatchObject([{ startup: { enableInternet: false, labels: { team: "a" } } }]);
    expect((await ws.exec("mkdir scratch; echo x > scratch/a; cat scratch/a")).stdout).toBe("x\n");
    expect((await ws.call("GET", "/file/workspace/scratch/a")).status).toBe(404);

    const asContainer = (path, token) =>
      platform.worker.fetch(path, { headers: { authorization: `Bearer ${token}` } }).then(({ status }) => status);
    expect(await asContainer("/c/cold/status", ws.containers()[0].startup.env.DWS_TOKEN)).toBe(401);
    expect(await asContainer("/egress/cold/workspace.internal/c/container/status", "secret")).toBe(404);
    await ws.call("DELETE", "");
    expect(await ws.containers()[0].exited).toBe(0);
  });

  test("fails the command that a crash cut short, and starts again for the next", async ({ expect }) => {
    const ws = platform.workspace("crash");
    const running = ws.exec("echo kept > a; sync a; exec sleep 60");
    await expect.poll(() => ws.read("a")).toBe("kept\n");
    await ws.containers()[0].daemon.kill();
    expect((await running).error).toEqual({
      code: "BACKEND_LOST",
      message: expect.stringContaining("container stopped"),
    });
    expect((await ws.exec("cat a")).stdout).toBe("kept\n");
    expect(ws.containers().map(({ startup }) => startup.enableInternet)).toEqual([true, true]);
    expect((await ws.life())[1]).toMatchObject({ phase: "lost", cause: "its container stopped" });
  });

  // These two mostly wait out real timeouts.
  test.concurrent("ends a container that never dials in", async ({ expect }) => {
    const ws = platform.workspace("hung");
    ws.nextStart({ frozen: true });
    expect((await ws.exec("true")).error.message).toMatch(/^BACKEND_UNAVAILABLE: .*did not attach/);
    expect((await ws.machine()).running).toBe(false);
  });

  test.concurrent("stays up under a command, stops when idle, and starts again", async ({ expect }) => {
    const ws = platform.workspace("idle");
    expect(await ws.exec("sleep 1; echo late > a")).toMatchObject({ exitCode: 0 });
    expect(await ws.containers()[0].exited).toBe(0);
    expect((await ws.exec("cat a")).stdout).toBe("late\n");
    expect(ws.containers()).toHaveLength(2);
    expect((await ws.life()).slice(0, 3)).toMatchObject([
      { phase: "start" },
      { phase: "stop", cause: "it was idle for 0.3 s" },
      { phase: "start" },
    ]);
  });

  test.concurrent("waits for a container that is not to be had at first, or is killed as it starts", async ({
    expect,
  }) => {
    const ws = platform.workspace("late");
    ws.nextStart({ unavailable: true }, { unavailable: true }, { frozen: true, killAfterMs: 100 });
    expect((await ws.exec("echo ran")).stdout).toBe("ran\n");
  });

  test.concurrent("says what the platform said when no container comes in time", async ({ expect }) => {
    const ws = platform.workspace("absent");
    ws.nextStart(...Array(20).fill({ unavailable: true }));
    const said = expect.stringContaining("no container instance");
    expect((await ws.exec("true")).error).toEqual({ code: "BACKEND_UNAVAILABLE", message: said });
    expect(await ws.life()).toEqual([{ backend: "sandbox", phase: "failed", cause: said }]);
  });

  test("gives the next container a command that a stopping daemon turned away", async ({ expect }) => {
    const ws = platform.workspace("rollout");
    // The daemon waits a second for this job before it kills it.
    await ws.exec(
      `(trap 'echo > stopping; sync stopping' TERM; echo > up; while :; do sleep 0.05; done) &> /dev/null &`,
    );
    await expect.poll(() => ws.read("up")).toBe("\n");
    ws.containers()[0].daemon.child.process.kill("SIGTERM");
    await expect.poll(() => ws.read("stopping")).toBe("\n");
    expect((await ws.exec("echo once >> a; cat a")).stdout).toBe("once\n");
    expect([ws.containers().length, ws.containers()[0].startup.env.WSD_DRAIN]).toEqual([2, "840"]);
  });

  test("starts again after the platform stopped it", async ({ expect }) => {
    const ws = platform.workspace("stopped");
    await ws.exec("true");
    const [{ daemon, exited }] = ws.containers();
    await daemon.bash("echo pending > a");
    await daemon.kill("SIGTERM");
    await exited;
    expect((await ws.exec("cat a")).stdout).toBe("pending\n");
  });

  test("reports a failed start with its cause, and the retry works", async ({ expect }) => {
    const ws = platform.workspace("failing");
    // The platform tells the cause only to a monitor, and the first start has none.
    ws.nextStart({ args: ["--no-such-flag"] }, { args: ["--no-such-flag"] });
    const { error } = await ws.exec("echo ran", { id: "x" });
    expect(error).toEqual({ code: "BACKEND_UNAVAILABLE", message: expect.stringContaining("exit code: 1") });
    expect((await ws.exec("echo ran", { id: "x" })).stdout).toBe("ran\n");
  });

  test.for([
    ["no-container", '"containers" in your wrangler file'],
    ["no-gateway", "export { WorkspaceGateway }"],
  ])("names the wiring that is missing (%s)", async ([name, fix], { expect }) => {
    const { error } = await platform.workspace(name).exec("true");
    expect(error).toEqual({ code: "BACKEND_UNAVAILABLE", message: expect.stringContaining(fix) });
  });

  test("wakes from hibernation for a write on the mount, and for a command", async ({ expect }) => {
    const ws = platform.workspace("asleep");
    await ws.exec("true");
    await ws.hibernate();
    await ws.containers()[0].daemon.bash("echo woke > a; sync a");
    expect(await ws.read("a")).toBe("woke\n");
    await ws.hibernate();
    expect((await ws.exec("cat a")).stdout).toBe("woke\n");
    const { opened, inactivity } = await ws.machine();
    expect([opened, inactivity.length, ws.containers().length]).toEqual([3, 3, 1]);
  });

  test("previews a dev server, with its redirects and WebSockets", async ({ expect }) => {
    const ws = platform.workspace("preview");
    const port = await unusedPort();
    expect((await ws.post(`/preview/${port}/`, {})).error.code).toBe("PORT_UNREACHABLE");
    expect((await ws.post(`/wait/${port}`, { timeoutMs: 50 })).error.code).toBe("TIMEOUT");
    expect((await ws.post("/wait/0", {})).error.code).toBe("EINVAL");
    expect((await ws.post(`/wait/${port}`, { backend: "other" })).error.code).toBe("UNKNOWN_BACKEND");
    expect(ws.containers()).toEqual([]);

    const env = { PORT: `${port}`, WS: `${process.cwd()}/node_modules/ws` };
    const served = ws.post("/exec", { id: "dev", argv: [process.execPath, "-e", DEV_SERVER], env });
    expect(await ws.post(`/wait/${port}`, {})).toEqual({});
    expect(await (await ws.call("PUT", `/preview/${port}/a`, "body")).text()).toBe("PUT /a body");
    expect((await ws.call("GET", `/preview/${port}/moved`)).status).toBe(302);
    const socket = new WebSocket(`${platform.worker.url}/c/preview/preview/${port}/`);
    await once(socket, "open");
    socket.send("ping");
    expect(String((await once(socket, "message"))[0])).toBe("got ping");
    socket.terminate();
    await ws.post("/exec/dev/kill", {});
    expect((await served).exitCode).toBe(143);
  });
});

test.for([{ idleMs: 0 }, { idleMs: 1e9 }, { env: { "A=": "" } }, { local: "dist" }, { sleepAfter: "5m" }])(
  "a container backend refuses the options %j",
  (options, { expect }) => {
    expect(() => settingsOf({ ctx: { id: {} }, ...options })).toThrow(new RegExp(`EINVAL.*${Object.keys(options)}`));
  },
);
