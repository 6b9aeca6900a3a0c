/** What takes real programs or real time: full-screen programs in `dws shell`, hibernation, and the cost of a grant. */
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { open } from "../../packages/grants/test/workspace.ts";
import { connect } from "../../packages/workspace/src/remote/connect.ts";
import { dwsPath } from "../harness/child.ts";
import { NO_HOME, startDaemon } from "../harness/daemon.ts";
import { needs } from "../harness/needs.ts";
import { startProxy } from "../harness/proxy.ts";
import { startWorker } from "../harness/workerd.ts";
import { BACKEND, canMount, eventually, useServer } from "../mount/rig.ts";

const rig = useServer();
const OWNERS = crypto.randomUUID();
const hasPrograms = needs(spawnSync("which", ["vim", "top", "python3"]).status === 0, "vim, top and python3");

describe.runIf(canMount && hasPrograms)("dws shell", () => {
  /** The person's own terminal is one of another workspace, so `dws` has a real one that can be resized. */
  async function sitDown(...args) {
    const [{ ws }, desk, link] = [await rig.mount({ env: NO_HOME }), await rig.mount(), await startProxy(rig.server)];
    onTestFinished(() => link.stop());
    const { token } = rig.server;
    const { shell } = await connect({ url: desk.ws.url, token });
    const command = [process.execPath, dwsPath, "shell", "-b", BACKEND, "--id", "work", ...args];
    const env = { DWS_URL: link.url, DWS_TOKEN: token, DWS_WORKSPACE: ws.name };
    const terminal = await shell.terminal({ backend: BACKEND, command, env, cols: 100, rows: 30, encoding: "utf8" });
    async function type(keys, shown) {
      const { seq: after } = await shell.info(terminal.id);
      await terminal.write(keys);
      await eventually(async () =>
        expect((await shell.logs(terminal.id, { after, encoding: "utf8" })).stdout).toMatch(shown),
      );
    }
    return { ws, link, terminal, type, shows: (line) => shell.waitFor(terminal.id, line) };
  }

  test("runs vim, top and Python across cut links, and vim's save can be undone", async () => {
    const { ws, link, terminal, type, shows } = await sitDown("PS1='ready> ' exec bash --norc");
    await ws.write("notes.txt", "first\n");
    await shows("ready>");
    await type("vim -u NONE -i NONE notes.txt\r", /first/);
    await type("osecond", /second/);
    link.partition();
    await terminal.write(" line\x1b");
    await sleep(500);
    link.restore();
    await type(":wq\r", /ready> /);
    await eventually(async () => expect(await ws.read("notes.txt")).toBe("first\nsecond line\n"));

    await type("top -d 0.2\r", /load average/);
    link.cut();
    await type("h", /Help for Interactive Commands/);
    await type("q", /load average/);
    await type("q", /ready> /);

    await type("python3 -q\r", />>> /);
    await type("import os, time; x = 6 * 7; print('n', 'ap'); time.sleep(600)\r", /n ap/);
    link.cut();
    await type("\x03", /KeyboardInterrupt/);
    await terminal.resize({ cols: 70, rows: 20 });
    await type(
      "while os.get_terminal_size().columns != 70: time.sleep(0.05)\r\rprint(x, *os.get_terminal_size())\r",
      /42 70 20/,
    );
    await type("\x04", /ready> /);
    await terminal.write("exit 3\r");
    expect((await terminal.result()).exitCode).toBe(3);

    await ws.json("/undo", { exec: "work" });
    expect(await ws.read("notes.txt")).toBe("first\n");
  });

  test("notices a link that has gone silent, and leaves on Enter ~ .", async () => {
    const { ws, link, terminal, type, shows } = await sitDown();
    await type("echo $((6 * 7))\r", /42/);
    const dialled = link.connections;
    link.stall();
    await terminal.write("~x\x15echo $((6 * 8))\r");
    await eventually(() => expect(link.connections).toBeGreaterThan(dialled));
    link.restore();
    await shows(/48$/);
    await terminal.write("~.");
    expect(await terminal.result()).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("--id work") });
    expect((await ws.json("/exec")).execs).toMatchObject([{ id: "work", terminal: true }]);
  });
});

test("revoking and expiry close the sockets of an object that hibernates", async () => {
  const worker = await startWorker(new URL("../ports-worker.ts", import.meta.url), {
    durableObjects: { PROJECT: "Project" },
  });
  onTestFinished(() => worker.stop());
  const url = `${worker.url}/c/w`;
  const { grants } = await connect({ url, token: "secret" });
  const hibernate = () =>
    worker.miniflare.unsafeEvictDurableObject("", "Project", { name: "w", webSockets: "hibernate" });

  for (const how of ["revoking", "expiry"]) {
    const { id, token, expiresAt } = await grants.create({ can: ["read"], ttlMs: how === "expiry" ? 8000 : 600_000 });
    const socket = new WebSocket(`${url}/live`, { headers: { authorization: `Bearer ${token}` } });
    await once(socket, "open");
    const closed = once(socket, "close");
    await hibernate();
    const endedAt = how === "expiry" ? expiresAt : Date.now();
    if (how === "revoking") await grants.revoke(id);
    // workerd ends the TCP connection only when the object next hibernates.
    await eventually(() => expect(socket.readyState).not.toBe(WebSocket.OPEN));
    console.log(`${how}: the close arrived after ${Date.now() - endedAt} ms`);
    expect((await closed)[0]).toBe(1008);
  }
});

test.runIf(canMount)("expiry wakes an object that hibernates, and kills a job that the grant left", async () => {
  const worker = await startWorker(new URL("../ports-worker.ts", import.meta.url), {
    durableObjects: { PROJECT: "Project" },
  });
  onTestFinished(() => worker.stop());
  const url = `${worker.url}/c/w`;
  const daemon = await startDaemon({ url, server: { url: worker.url, token: "secret" } }, { backend: BACKEND });
  onTestFinished(() => daemon.stop());
  const { grants } = await connect({ url, token: "secret" });
  const { token, expiresAt } = await grants.create({ can: ["read", "write", "exec"], ttlMs: 10_000 });
  const { shell } = await connect({ url, token });
  const job = "nohup sleep 600 > /dev/null 2>&1 & echo $!";
  const pid = Number((await (await shell.exec(job, { backend: BACKEND, encoding: "utf8" })).result()).stdout);
  const state = () => readFile(`/proc/${pid}/status`, "utf8").catch(() => "State: Z");
  expect(await state()).toMatch(/^State:\s*[^Z\s]/m);
  await worker.miniflare.unsafeEvictDurableObject("", "Project", { name: "w", webSockets: "hibernate" });
  await eventually(async () => expect(await state()).toMatch(/^State:\s*Z/m));
  console.log(`expiry: the job was gone after ${Date.now() - expiresAt} ms`);
});

test("prints what a grant adds to a small read", async () => {
  const { ws, grant, request } = open({ token: OWNERS });
  await ws.fs.mkdir("pub");
  await ws.fs.writeFile("pub/a", "small");
  const holders = [{ token: OWNERS, view: ws }, await grant(["read"]), await grant(["read"], { paths: ["pub"] })];
  const ways = {
    "GET /file": async ({ token }) => (await request(token, "GET", "/file/workspace/pub/a")).text(),
    "fs.readFile": ({ view }) => view.fs.readFile("pub/a", "utf8"),
  };
  for (const [way, read] of Object.entries(ways)) {
    const times = holders.map(() => []);
    for (let turn = 0; turn < 15_000; turn++) {
      const which = (turn + Math.floor(turn / 3)) % 3;
      const began = performance.now();
      const text = await read(holders[which]);
      times[which].push(performance.now() - began);
      if (text !== "small") throw new Error(text);
    }
    const [owner, ...granted] = times.map((all) => all.slice(2000).sort((a, b) => a - b)[1500]);
    const [whole, narrow] = granted.map((median) => (100 * (median / owner - 1)).toFixed(1));
    console.log(`${way}: ${(1000 * owner).toFixed(0)} µs; a grant adds ${whole}%, and one with paths ${narrow}%`);
  }
});
