import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { hasChromium, launch } from "../packages/inspector/test/browser.ts";
import { connect } from "../packages/workspace/src/remote/connect.ts";
import { root } from "../script/build/root.mjs";
import { startDaemon } from "./harness/daemon.ts";
import { needs } from "./harness/needs.ts";
import { unusedPort } from "./harness/ports.ts";
import { startWorker } from "./harness/workerd.ts";
import { canMount } from "./mount/rig.ts";

const SERVER = `
const { WebSocketServer } = require(${JSON.stringify(join(root, "node_modules/ws"))});
const server = require("node:http").createServer((request, response) => {
  if (request.url === "/moved") return response.writeHead(302, { location: "/", "set-cookie": ["a=1", "b=2"] }).end();
  if (request.url === "/broken") return response.write("half", () => response.destroy());
  if (request.url === "/endless") return response.on("close", () => console.log("left")).write("first");
  request.pipe(response);
});
new WebSocketServer({ server, path: "/socket" }).on("connection", (socket) =>
  socket.on("message", (data, binary) => (String(data) === "bye" ? socket.close(4321, "done") : socket.send(data, { binary }))));
server.listen(0, "localhost", () => console.log(String(server.address().port)));`;

describe.runIf(canMount)("the ports of an attached daemon", () => {
  let worker;
  let daemon;
  let ws;
  let port;
  beforeAll(async () => {
    worker = await startWorker(new URL("./ports-worker.ts", import.meta.url), {
      durableObjects: { PROJECT: "Project" },
    });
    const url = `${worker.url}/c/w`;
    daemon = await startDaemon({ url, server: { url: worker.url, token: "secret" } }, { backend: "box" });
    ws = await connect({ url, token: "secret" });
    await ws.shell.exec([process.execPath, "-e", SERVER], { id: "server" });
    port = Number((await ws.shell.waitFor("server", /^\d+$/)).line);
    await ws.ports.wait(port);
  });
  afterAll(async () => {
    await daemon?.stop();
    await worker?.stop();
  });
  const dial = (path, headers = {}) =>
    new WebSocket(worker.url + path, ["chat"], { headers: { cookie: `port=${port}`, ...headers } });

  test("carry a large body both ways, and a redirect as it is", async () => {
    const body = randomBytes(3_000_000);
    const echoed = await worker.fetch("/", { method: "POST", body, headers: { cookie: `port=${port}` } });
    expect(body.equals(Buffer.from(await echoed.arrayBuffer()))).toBe(true);
    const { status, headers } = await ws.ports.fetch(port, "/moved");
    expect([status, headers.get("location"), headers.getSetCookie()]).toEqual([302, "/", ["a=1", "b=2"]]);
  });

  test("say when nothing listens, when an answer breaks off, and when its reader has left", async () => {
    const closed = await unusedPort();
    await expect(ws.ports.fetch(closed)).rejects.toThrow(/^PORT_UNREACHABLE.*ECONNREFUSED/);
    await expect(ws.ports.wait(closed, { timeoutMs: 200 })).rejects.toMatchObject({ code: "TIMEOUT" });
    await expect((await ws.ports.fetch(port, "/broken")).text()).rejects.toThrow(/^PORT_UNREACHABLE.*broke off/);
    const { id, token } = await ws.grants.create({ can: ["exec"], ttlMs: 600_000 });
    await (await ws.as({ grant: token }).ports.fetch(port, "/endless")).body.getReader().read();
    await ws.grants.revoke(id);
    await ws.shell.waitFor("server", "left");
  });

  test("carry a WebSocket's protocol, text, bytes and close, and a server's refusal", async () => {
    const socket = dial("/socket");
    await once(socket, "open");
    expect(socket.protocol).toBe("chat");
    for (const sent of ["é", randomBytes(500_000)]) {
      socket.send(sent);
      const [data, isBinary] = await once(socket, "message");
      expect([data.equals(Buffer.from(sent)), isBinary]).toEqual([true, sent !== "é"]);
    }
    socket.send("bye");
    expect((await once(socket, "close")).map(String)).toEqual(["4321", "done"]);
    await expect(once(dial("/elsewhere"), "open")).rejects.toThrow("400");
  });

  test("close a WebSocket when its grant ends", async () => {
    const { id, token } = await ws.grants.create({ can: ["exec"], ttlMs: 600_000 });
    const socket = dial("/socket", { "x-grant": token });
    await once(socket, "open");
    socket.send("hi");
    await once(socket, "message");
    const [[code]] = await Promise.all([once(socket, "close"), ws.grants.revoke(id)]);
    expect(code).toBe(1008);
  });

  test("the same daemon gives a Worker a terminal over RPC", async () => {
    expect(await (await worker.fetch("/over-rpc")).text()).toBe("typed\r\n11 33\r\n");
  });

  test.runIf(needs(hasChromium, "Chromium"))("let a write through fs hot-reload a page of Vite", async () => {
    const module = (text) => `document.body.textContent = "${text}"; import.meta.hot.accept();`;
    await ws.fs.writeFile("index.html", '<!doctype html><body><script type="module" src="/main.js"></script>');
    await ws.fs.writeFile("main.js", module("before"));
    const vitePort = String(await unusedPort());
    await ws.shell.exec([process.execPath, join(root, "node_modules/vite/bin/vite.js"), "--port", vitePort]);
    const browser = await launch();
    onTestFinished(() => browser.close());
    await ws.ports.wait(Number(vitePort));

    const page = await browser.newPage();
    await page.context().addCookies([{ name: "port", value: vitePort, url: worker.url }]);
    const sockets = [];
    page.on("websocket", (socket) => sockets.push(new URL(socket.url()).host));
    const connected = page.waitForEvent("console", (line) => line.text().includes("[vite] connected"));
    await Promise.all([page.goto(worker.url), connected, page.getByText("before").waitFor()]);
    await page.evaluate("window.isSamePage = true");
    await ws.fs.writeFile("main.js", module("after"));
    await page.getByText("after").waitFor();
    expect([await page.evaluate("window.isSamePage"), sockets]).toEqual([true, [new URL(worker.url).host]]);
  });
});
