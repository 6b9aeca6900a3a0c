import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { hasChromium, launch, row, treeItem, visit } from "../packages/inspector/test/browser.ts";
import { fetchOnce } from "./harness/fetch-once.ts";
import { needs } from "./harness/needs.ts";
import { startServer } from "./harness/server.ts";

const app = createServer((_, response) => response.end("<!doctype html>"));
let server;
let origin;
beforeAll(async () => {
  await once(app.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${app.address().port}`;
  server = await startServer({ args: ["--cors", origin] });
});
afterAll(() => Promise.all([server?.stop(), app.close()]));

const bearer = (token) => ({ authorization: `Bearer ${token}` });
const grant = (ws, can, more = {}) => ws.json("/grants", { can, ttlMs: 600_000, ...more });
const codeFor = async (ws, token) =>
  (await (await ws.fetch("/sign-in-codes", { method: "POST", headers: bearer(token) })).json()).code;

async function dial(url, headers) {
  const socket = new WebSocket(url, { headers });
  onTestFinished(() => socket.terminate());
  const closed = once(socket, "close").then(([code]) => code);
  await once(socket, "open");
  return { socket, closed };
}

test("revoking, expiry and signing out each close that holder's sockets, and no other's", async () => {
  const ws = server.workspace();
  const [revoked, expiring] = [await grant(ws, ["read", "admin"]), await grant(ws, ["read"], { ttlMs: 3000 })];
  const sockets = [await dial(`${ws.url}/live`, bearer(expiring.token))];
  for (const route of ["/live", "/sync"]) sockets.push(await dial(ws.url + route, bearer(revoked.token)));
  const signedIn = await ws.fetch("/sign-in", { method: "POST", headers: bearer(await codeFor(ws, server.token)) });
  const cookie = signedIn.headers.get("set-cookie").split(";")[0];
  sockets.push(await dial(`${ws.url}/live`, { cookie }));
  const watched = (await fetchOnce(`${ws.url}/watch`, { headers: { cookie } })).text();
  const owner = await dial(`${ws.url}/live`, bearer(server.token));

  expect((await ws.dws(["grant", "--revoke", revoked.id])).stdout).toBe(`revoked grant ${revoked.id}\n`);
  await fetchOnce(`${ws.url}/sign-out`, { method: "POST", headers: { cookie } });
  expect(await Promise.all(sockets.map(({ closed }) => closed))).toEqual([1008, 1008, 1008, 1008]);
  expect(await watched).toContain('"code":"UNAUTHORIZED"');
  expect(owner.socket.readyState).toBe(WebSocket.OPEN);
});

test("a grant from `dws grant` uploads, downloads and runs commands in its folder alone", async () => {
  const ws = server.workspace();
  await ws.write("secret", "hush");
  const token = (await ws.dws(["grant", "read", "write", "exec", "--path", "pub", "--actor", "ann"])).stdout.trim();
  const body = Buffer.alloc(3_000_000, "0123456789");
  const route = "/file/workspace/pub/big";
  expect((await ws.fetch(route, { method: "PUT", body, headers: bearer(token) })).status).toBe(200);
  expect(body.equals(Buffer.from(await (await ws.fetch(route, { headers: bearer(token) })).arrayBuffer()))).toBe(true);
  expect((await ws.fetch("/file/workspace/big", { method: "PUT", body, headers: bearer(token) })).status).toBe(403);
  const dws = (...args) => ws.dws(args, { env: { DWS_TOKEN: token } });
  expect(await dws("exec", "ls; cat secret")).toMatchObject({ code: 1, stdout: "pub\n" });
  expect((await dws("exec", "-b", "sandbox", "cat secret")).stderr).toContain(
    'backend "sandbox" is closed to this grant',
  );
  expect((await ws.dws(["grant"])).stdout).toMatch(/read,write,exec +\/workspace\/pub +ann/);
});

test("with a grant for one folder, `dws` imports, takes pipes and serves MCP there alone", async () => {
  const ws = server.workspace();
  await ws.write("from/a", "one");
  const { token } = await grant(ws, ["read", "write", "admin"], { paths: ["pub"] });
  const dws = (line, stdin) => ws.dws(line.split(" "), { env: { DWS_TOKEN: token }, stdin });
  const tar = Buffer.from(await (await ws.fetch("/export?path=from")).arrayBuffer());
  const list = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" })}\n`;
  const [mcp, ...inside] = await Promise.all([dws("mcp", list), dws("import - pub", tar), dws("put - pub/b", "two")]);
  for (const outcome of [mcp, ...inside]) expect(outcome).toMatchObject({ code: 0, stderr: "" });
  expect(JSON.parse(mcp.stdout).result.tools.map(({ name }) => name)).toContain("read");
  expect([await ws.read("pub/a"), await ws.read("pub/b")]).toEqual(["one", "two"]);
  expect((await dws("import - from", tar)).stderr).toContain("outside the paths of this grant");
  const mount = await dws(`mount ${server.data}/mount --cache ${server.data}/cache --driver mirror`);
  expect(mount).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("a grant needs the right admin, and no paths"),
  });
});

describe.runIf(needs(hasChromium, "Chromium"))("in Chromium", () => {
  let browser;
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser?.close());

  test("the inspector shows only what its grant allows, and leaves when that ends", async () => {
    const ws = server.workspace();
    await ws.exec("mkdir pub; echo one > pub/a; echo hush > secret");
    const [reader, narrow] = [await grant(ws, ["read"]), await grant(ws, ["read"], { paths: ["pub"] })];
    const whole = await visit(browser, `${ws.url}/#code=${await codeFor(ws, reader.token)}`);
    await row(whole.page, "mkdir pub").waitFor();
    expect(await whole.page.getByRole("button", { name: /^(Run|Undo|Snapshot)$/ }).count()).toBe(0);

    const { page, faults } = await visit(browser, `${ws.url}/#code=${await codeFor(ws, narrow.token)}`);
    await treeItem(page, "pub").click();
    await treeItem(page, "a").click();
    await page.getByText("one", { exact: true }).waitFor();
    await ws.write("pub/a", "two");
    await page.getByText("two", { exact: true }).waitFor();
    expect(await page.content()).not.toContain("secret");

    for (const { id } of [reader, narrow]) await ws.fetch(`/grants/${id}`, { method: "DELETE" });
    for (const one of [whole.page, page]) await one.getByText("Your sign-in has ended").waitFor();
    expect([...whole.faults, ...faults]).toEqual([]);
  });

  test("a page of a listed origin calls with a token, and one of another origin cannot", async () => {
    const ws = server.workspace();
    const { token } = await grant(ws, ["write"]);
    const page = await browser.newPage();
    const put = ([url, headers]) =>
      fetch(url, { method: "PUT", body: "x", headers }).then((response) => response.headers.get("etag"), String);
    const from = async (site) => {
      await page.goto(site);
      return page.evaluate(put, [`${ws.url}/file/workspace/f`, bearer(token)]);
    };
    expect(await from(origin.replace("127.0.0.1", "localhost"))).toContain("Failed to fetch");
    expect(await from(origin)).toMatch(/^".+"$/);
  });
});
