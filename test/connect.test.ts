/** The built `durable-workspace/client` against `dws serve`. */
import { randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { hasChromium, launch, signInLink, visit } from "../packages/inspector/test/browser.ts";
import { run } from "./harness/child.ts";
import { startDaemon } from "./harness/daemon.ts";
import { hasFuse, needs } from "./harness/needs.ts";
import { unusedPort } from "./harness/ports.ts";
import { startServer, type TestServer } from "./harness/server.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const { connect, createClient } = await import(`${root}dist/workerd/client.js`);

let server: TestServer;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

async function bundled(contents: string): Promise<string> {
  const options = { bundle: true, minify: true, write: false, format: "esm" } as const;
  return (await build({ ...options, stdin: { contents, resolveDir: root } })).outputFiles[0].text;
}

describe.runIf(needs(hasFuse, "FUSE"))("across a restart of the server", () => {
  test("a connection, its watcher and its running command all go on", async () => {
    const workspace = server.workspace();
    const { fs, shell } = await connect({ url: workspace.url, token: server.token });
    const daemon = await startDaemon(workspace, { backend: "box" });
    onTestFinished(() => daemon.stop());
    await fs.writeFile("log", "a");
    const watcher = await fs.watch("log");
    const script = "echo before; until [ -e go ]; do sleep 0.05; done; echo after";
    const handle = await shell.exec(script, { backend: "box", encoding: "utf8" });
    expect((await handle.next()).value.value).toBe("before\n");
    const [result, change] = [handle.result(), watcher.next()];

    await server.kill();
    const appended = fs.appendFile("log", "b");
    await server.start();
    await appended;
    await fs.writeFile("go", "");

    const rest = [];
    for await (const { value } of handle) rest.push(value);
    expect(rest).toEqual(["after\n", 0]);
    expect(await result).toMatchObject({ stdout: "before\nafter\n" });
    expect((await change).value.changes).toEqual([{ path: "/workspace/log", type: "modified" }]);
    expect(await fs.readFile("log", "utf8")).toBe("ab");
    await watcher.close();
  });
});

test("connect fails at once where there is no workspace", async () => {
  const { token } = server;
  await expect(connect({ url: server.url, token })).rejects.toThrow(/^NO_ROUTE: .* ends in \/c\/NAME/);
  const url = `http://127.0.0.1:${await unusedPort()}/c/w`;
  await expect(connect({ url, token })).rejects.toThrow(/^UNAVAILABLE: cannot reach .*ECONNREFUSED/);
});

/** A connection whose requests `proxy` may answer in the workspace's place. */
async function through(proxy) {
  const send = async (url, init) => (await proxy(url, init)) ?? fetch(url, init);
  const workspace = await connect({ url: server.workspace().url, token: server.token, fetch: send });
  onTestFinished(() => workspace.close());
  return workspace;
}

test("a Node stream that fails before it is read fails the write", async () => {
  const { fs } = await through(() => undefined);
  await expect(fs.writeFile("f", createReadStream(`${root}missing`))).rejects.toMatchObject({ syscall: "open" });
  await expect(fs.stat("f")).rejects.toMatchObject({ code: "ENOENT" });
});

test("base64 with line breaks goes in pieces that a proxy lets through", async () => {
  const { fs } = await through((_, { body }) => (body?.length > 4e6 ? new Response("", { status: 413 }) : undefined));
  const bytes = randomBytes(4_000_001);
  await fs.writeFile("f", bytes.toString("base64").replace(/.{76}/g, "$&\r\n"), "base64");
  expect(bytes.equals(await fs.readFile("f", "bytes"))).toBe(true);
});

test("a proxy's 413 is E2BIG, and a write that it answers with 429 is sent again", async () => {
  let busy = 2;
  const { fs } = await through((_, { body }) => {
    if (body?.length > 1000) return new Response("", { status: 413 });
    return body && busy-- > 0 ? new Response("", { status: 429 }) : undefined;
  });
  await fs.appendFile("f", "once");
  await expect(fs.writeFile("f", "x".repeat(2000))).rejects.toMatchObject({ code: "E2BIG" });
  await expect(fs.writeFile("f", new Blob(["x".repeat(2000)]))).rejects.toMatchObject({ code: "E2BIG" });
  expect(await fs.readFile("f", "utf8")).toBe("once");
});

test("a command whose input is lost on the way does not wait for the rest", async () => {
  let lost = false;
  const { shell } = await through((url) => {
    if (lost || !url.endsWith("/calls/input")) return;
    lost = true;
    throw new Error("dropped");
  });
  const run = async () => (await shell.exec("cat > f", { id: "reader", stdin: new Blob(["x"]) })).result();
  await expect(run()).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
  const [ended] = await Promise.allSettled([(await shell.get("reader")).result()]);
  expect(ended.value?.exitCode).not.toBe(0);
  expect(ended.value?.timedOut).toBeFalsy();
});

test("a signal ends a call that gets no answer", async () => {
  let controller: AbortController;
  const { fs } = await through((_url, { method, signal }) => {
    if (method !== "POST") return;
    controller.abort();
    return new Promise((_, reject) => signal.addEventListener("abort", reject));
  });
  controller = new AbortController();
  await expect(fs.readFile("f", { signal: controller.signal })).rejects.toMatchObject({ code: "ABORT_ERR" });
  controller = new AbortController();
  const written = fs.writeFile("f", "x", { signal: controller.signal });
  await expect(written).rejects.toMatchObject({ code: "OUTCOME_UNKNOWN" });
});

test("a program that never closes its connection ends, and its destroy reaches the server's list", async () => {
  const program = `
    import { connect } from "${root}dist/workerd/client.js";
    const workspace = await connect({ url: "${server.url}/c/brief", token: "${server.token}" });
    const watcher = workspace.fs.watch();
    const handle = await workspace.shell.exec("echo hi > f");
    for await (const _ of watcher) break;
    for await (const _ of handle);
    console.log(await workspace.fs.readFile("f", "utf8"));
    await workspace.destroy();`;
  expect(await run(process.execPath, ["--input-type=module", "-e", program])).toMatchObject({
    code: 0,
    stdout: "hi\n\n",
  });
  const listing = await fetch(`${server.url}/workspaces`, { headers: { authorization: `Bearer ${server.token}` } });
  expect(await listing.text()).not.toContain("brief");
});

test("a route with no slash reaches the same workspace", async () => {
  const workspace = server.workspace();
  const { id } = await workspace.exec("echo x > f");
  const client = createClient({ url: workspace.url, token: server.token });
  onTestFinished(() => client.close());
  expect(await client.call("POST", "undo")).toMatchObject({ undone: { exec: id } });
});

test("a page that imports only createClient gets nothing of connect", async () => {
  const built = await bundled('export { createClient } from "./dist/workerd/client.js"');
  const alone = await bundled('export { createClient } from "./packages/inspector/src/client/client.ts"');
  expect(built.length).toBeLessThan(alone.length + 50);
});

describe.runIf(needs(hasChromium, "Chromium"))("in a browser", () => {
  test("a signed-in page streams, watches and runs a command", async () => {
    const workspace = server.workspace();
    const browser = await launch();
    onTestFinished(() => browser.close());
    const { page } = await visit(browser, await signInLink(workspace));
    const code = await bundled('import { connect } from "./dist/workerd/client.js"; globalThis.connect = connect');
    await page.evaluate(`(() => { ${code} })()`);
    const outcome = await page.evaluate(`(async () => {
      const { fs, shell } = await connect({ url: location.pathname });
      const watcher = fs.watch();
      await fs.writeFile("f", new Blob([new Uint8Array(5e6)]));
      const handle = await shell.exec("cat", { stdin: new Blob(["typed"]), encoding: "utf8" });
      return [
        (await new Response(await fs.readFile("f")).arrayBuffer()).byteLength,
        (await watcher.next()).value.changes[0].path,
        (await handle.result()).stdout,
        await fs.stat("nope").catch(({ code }) => code),
      ];
    })()`);
    expect(outcome).toEqual([5e6, "/workspace/f", "typed", "ENOENT"]);
  });
});
