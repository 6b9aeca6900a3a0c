import * as modern from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernStdio } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import manifest from "../../../package.json" with { type: "json" };
import { dwsPath } from "../../../test/harness/child.ts";
import { fetchOnce } from "../../../test/harness/fetch-once.ts";
import { hasFuse, needs } from "../../../test/harness/needs.ts";
import { startServer } from "../../../test/harness/server.ts";
import { PNG } from "./fixtures/picture.ts";
import { PROJECT } from "./fixtures/project.ts";

let server;
const clients = [];
beforeAll(async () => {
  server = await startServer();
});
afterAll(async () => {
  await Promise.all(clients.map((client) => client.close()));
  await server?.stop();
});

const TRANSPORTS = {
  HTTP: (ws, readOnly) =>
    new StreamableHTTPClientTransport(new URL(`${ws.url}/mcp${readOnly ? "?readOnly=true" : ""}`), {
      fetch: fetchOnce,
      requestInit: { headers: { authorization: `Bearer ${server.token}` } },
    }),
  stdio: (ws, readOnly) =>
    new StdioClientTransport({
      command: process.execPath,
      args: [dwsPath, "mcp", "--url", ws.url, ...(readOnly ? ["--read-only"] : [])],
      env: { DWS_TOKEN: server.token },
    }),
};

async function connect(transport, ws, readOnly = false) {
  const client = new Client({ name: "test", version: "1" });
  clients.push(client);
  await client.connect(TRANSPORTS[transport](ws, readOnly));
  const raw = (name, input, options) => client.callTool({ name, arguments: input }, undefined, options);
  async function call(name, input) {
    const { isError, content, structuredContent } = await raw(name, input);
    if (isError) throw new Error(content[0].text);
    return structuredContent;
  }
  return { client, raw, call, memory: (action, params) => call("memory", { action, params }) };
}

describe.each(Object.keys(TRANSPORTS))("the official client on %s", (transport) => {
  let ws;
  let mcp;
  beforeAll(async () => {
    ws = server.workspace();
    mcp = await connect(transport, ws);
  });

  it("lists the tools, with what each does and the real backends", async () => {
    expect(mcp.client.getServerVersion()).toEqual({ name: manifest.name, version: manifest.version });
    const { tools } = await mcp.client.listTools();
    const named = (test) => tools.filter(({ annotations }) => test(annotations)).map(({ name }) => name);
    expect(named((hints) => hints.readOnlyHint)).toEqual(["read", "list", "find", "grep", "logs", "diff"]);
    expect(named((hints) => hints.destructiveHint)).toEqual([
      "write",
      "edit",
      "apply_patch",
      "exec",
      "kill",
      "undo",
      "memory",
    ]);
    expect(named((hints) => !hints.readOnlyHint && !hints.destructiveHint)).toEqual(["snapshot"]);
    const { description, inputSchema } = tools.find(({ name }) => name === "exec");
    for (const backend of (await ws.json("/backends")).backends) expect(description).toContain(backend.description);
    expect(inputSchema.required).toEqual(["command"]);
  });

  it.runIf(needs(hasFuse, "FUSE"))(
    "writes, edits and tests a project, reads the diff and undoes a command",
    async () => {
      const { call, raw } = mcp;
      for (const [path, content] of Object.entries(PROJECT)) await call("write", { path, content });
      await call("snapshot", { name: "broken" });
      expect(await call("exec", { command: "node test/sum.test.js", backend: "sandbox" })).toMatchObject({
        exitCode: 1,
      });
      await call("edit", { path: "src/sum.js", oldText: "a - b", newText: "a + b" });
      const tested = await call("exec", { command: "npm test", backend: "sandbox" });
      expect(tested).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("pass 1") });
      expect((await raw("diff", { from: "broken" })).content[0].text).toContain("+export const sum = (a, b) => a + b;");

      const removed = await call("exec", { command: "rm -r src", backend: "sandbox" });
      expect(removed.changes).toContainEqual({ path: "/workspace/src", type: "deleted" });
      expect(await call("undo", removed.undo)).toMatchObject({ conflicts: [] });
      expect(await ws.read("src/sum.js")).toBe("export const sum = (a, b) => a + b;\r\n");
    },
  );

  it("cuts long output, and reads the rest without running the command again", async () => {
    const { stdout } = await mcp.call("exec", { command: "seq 1 9000" });
    expect(stdout.length).toBeLessThan(24_200);
    const [, path, offset] = /read the path (\S+) with offset (\d+)/.exec(stdout);
    expect((await mcp.call("read", { path, offset: Number(offset), limit: 1 })).content).toBe(`${offset}\n`);
  });

  it("reads and edits UTF-16 on workerd", async () => {
    const saved = (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16();
    await ws.write("wide.txt", saved("中文\r\n😀"));
    expect((await mcp.raw("read", { path: "wide.txt" })).content[0].text).toMatch(/^中文\n😀\n\[.*UTF-16BE.*CRLF/);
    await mcp.call("edit", { path: "wide.txt", oldText: "文\n", newText: "字\n\n" });
    expect(await ws.bytes("wide.txt")).toEqual(saved("中字\r\n\r\n😀"));
  });

  it("shows a picture as an image part, once", async () => {
    await ws.write("shot.png", PNG);
    const { content, structuredContent } = await mcp.raw("read", { path: "shot.png" });
    expect(content[1]).toEqual({ type: "image", mimeType: "image/png", data: PNG.toString("base64") });
    expect(structuredContent).not.toHaveProperty("images");
  });

  it("applies a patch on workerd, binary data included, as one step", async () => {
    await ws.write("old.txt", Buffer.from("caf\xe9 \x80\n", "latin1"));
    const text = "--- a/old.txt\n+++ b/old.txt\n@@ -1 +1 @@\n-café €\n+thé €\n";
    const header = `diff --git a/bin b/bin\nnew file mode 100644\nindex ${"0".repeat(40)}..${"1".repeat(40)}\n`;
    const { undo } = await mcp.call("apply_patch", {
      patch: `${text}${header}GIT binary patch\nliteral 2\nJcmZQz1ONa700IC2\n\n`,
    });
    expect([await ws.bytes("old.txt"), await ws.bytes("bin")]).toEqual([
      Buffer.from("th\xe9 \x80\n", "latin1"),
      Buffer.from([0, 1]),
    ]);
    expect(await mcp.call("undo", undo)).toMatchObject({ changeCount: 2 });
  });

  it("names the field of wrong input, and changes nothing", async () => {
    const { rev } = await ws.json("/status");
    await expect(mcp.call("write", { path: "new.txt" })).rejects.toThrow("content");
    await expect(mcp.call("exec", { command: "touch new.txt", backend: "mars" })).rejects.toThrow("backend");
    await expect(mcp.call("undo", { exec: 5 })).rejects.toThrow("exec");
    await expect(mcp.memory("commit", { triplets: [{ subject: "a" }] })).rejects.toThrow("triplets.0.relation");
    await expect(mcp.raw("delete", {})).rejects.toThrow("use one of read");
    expect(await ws.json("/status")).toMatchObject({ rev });
  });

  it("kills a command when its call is cancelled", async () => {
    const running = async () => (await ws.json("/exec")).execs.length;
    const abort = new AbortController();
    const refused = expect(mcp.raw("exec", { command: "sleep 600" }, { signal: abort.signal })).rejects.toThrow();
    await expect.poll(running).toBe(1);
    abort.abort();
    await refused;
    await expect.poll(running).toBe(0);
  });

  it("refuses to write when read-only", async () => {
    const reader = await connect(transport, ws, true);
    await expect(reader.raw("write", { path: "a", content: "" })).rejects.toThrow("no tool write");
  });
});

it.each(["HTTP", "stdio"])("speaks the revision 2026-07-28 on %s", async (transport) => {
  const ws = server.workspace();
  const client = new modern.Client(
    { name: "test", version: "1" },
    { versionNegotiation: { mode: { pin: "2026-07-28" } } },
  );
  clients.push(client);
  const [env, headers] = [{ DWS_TOKEN: server.token }, { authorization: `Bearer ${server.token}` }];
  await client.connect(
    transport === "HTTP"
      ? new modern.StreamableHTTPClientTransport(new URL(`${ws.url}/mcp`), {
          fetch: fetchOnce,
          requestInit: { headers },
        })
      : new ModernStdio({ command: process.execPath, args: [dwsPath, "mcp", "--url", ws.url], env }),
  );
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("exec");
  await client.callTool({ name: "write", arguments: { path: "a", content: "é" } });
  expect(await ws.read("a")).toBe("é");
  expect(await client.callTool({ name: "read", arguments: { path: "b" } })).toMatchObject({ isError: true });
  await expect(client.callTool({ name: "délete", arguments: {} })).rejects.toThrow("use one of read");

  const running = async () => (await ws.json("/exec")).execs.length;
  const abort = new AbortController();
  const call = client.callTool({ name: "exec", arguments: { command: "sleep 600" } }, { signal: abort.signal });
  const refused = expect(call).rejects.toThrow();
  await expect.poll(running).toBe(1);
  abort.abort();
  await refused;
  await expect.poll(running).toBe(0);
});

it("refuses a wrong token on both transports", async () => {
  const ws = server.workspace();
  await ws.write("a", "");
  expect((await ws.fetch("/mcp", { method: "POST", headers: { authorization: "Bearer no" } })).status).toBe(401);
  expect(await ws.dws(["mcp"], { env: { DWS_TOKEN: "no" } })).toMatchObject({ code: 1, stdout: "" });
});

it("purges a long conversation's facts with no more rows read than one subject's", async () => {
  const triplets = Array.from({ length: 4000 }, (_, i) => ({ subject: "hub", relation: "has", object: `n${i}` }));
  const rowsFor = async (params) => {
    const ws = server.workspace();
    const body = JSON.stringify({ action: "commit", params: { triplets } });
    await (await ws.fetch("/memory", { method: "POST", headers: { "x-label": "chat" }, body })).json();
    const before = await ws.json("/status");
    expect(await ws.json("/memory", { action: "purge", params })).toEqual({ removed: triplets.length });
    return (await ws.json("/status")).rowsRead - before.rowsRead;
  };
  expect(await rowsFor({ label: "chat" })).toBeLessThan(1.1 * (await rowsFor({ subject: "hub" })));
});

it("keeps memory whole through a crash and a fork, and drops it with the workspace", async () => {
  const ws = server.workspace();
  const { memory } = await connect("stdio", ws);
  const fact = (subject, object) => ({ subject, relation: "knows", object });
  await memory("commit", { triplets: [fact("张三", "李四"), fact("李四", "张三"), fact("old", "news")] });
  expect(await memory("purge", { subject: "old" })).toEqual({ removed: 1 });
  await memory("persona_update", { attributes: { tone: "terse", mood: "glum" } });
  await memory("persona_clear", { attributes: ["mood"] });
  for (const id of ["kept", "gone"]) await memory("task_create", { id, description: "Ship it" });
  await memory("task_set_state", { id: "kept", state: "blocked" });
  await memory("task_link_info", { id: "kept", entities: ["李四"] });
  await memory("task_delete", { id: "gone" });
  const state = async (run) => [await run("introspect"), await run("recall", { query: "张", depth: 9 })];
  const before = await state(memory);
  expect(before).toMatchObject([
    { facts: 3, entities: 4, persona: { agent: { tone: "terse" } }, tasks: [{ state: "blocked", entities: ["李四"] }] },
    { facts: [1, 1, 2, 3, 3].map((depth) => ({ depth, actor: "mcp" })) },
  ]);

  await server.restart();
  expect(await state(memory)).toEqual(before);
  await ws.json("/fork", { name: "copy" });
  const copy = server.workspace("copy");
  expect(await state((action, params) => copy.json("/memory", { action, params }))).toEqual(before);
  expect((await copy.json("/memory/graph?limit=2")).facts).toHaveLength(2);
  expect((await ws.fetch("", { method: "DELETE" })).status).toBe(200);
  expect(await memory("introspect")).toMatchObject({ facts: 0, tasks: [] });
});
