/** Background commands and sessions, through MCP alone. */
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { dwsPath } from "../../../test/harness/child.ts";
import { hasFuse, needs } from "../../../test/harness/needs.ts";
import { startServer } from "../../../test/harness/server.ts";

const DEV_SERVER = `const server = require("http").createServer((request, response) => {
  console.log("GET", request.url);
  response.end(require("fs").readFileSync("page.html"));
});
server.listen(0, "127.0.0.1", () => console.log("listening on " + server.address().port));`;

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

async function connect(...flags) {
  const ws = server.workspace();
  const client = new Client({ name: "test", version: "1" });
  const args = [dwsPath, "mcp", "--url", ws.url, ...flags];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: { DWS_TOKEN: server.token } }));
  onTestFinished(() => client.close());
  async function call(name, input, options = undefined) {
    const { isError, content, structuredContent } = await client.callTool(
      { name, arguments: input },
      undefined,
      options,
    );
    if (isError) throw new Error(content[0].text);
    return structuredContent;
  }
  return { ws, call };
}

describe.runIf(needs(hasFuse, "FUSE"))("on a daemon", () => {
  test("a model starts a dev server, reads its log, edits, fetches the page and kills it", async () => {
    const { call } = await connect();
    await call("write", { path: "server.cjs", content: DEV_SERVER });
    await call("write", { path: "page.html", content: "<h1>old</h1>" });
    const { id, status, stdout, seq } = await call("exec", {
      command: "node server.cjs",
      background: true,
      waitFor: "listening",
    });
    expect(status).toBe("running");
    expect(await call("read", { path: `exec://${id}/stdout` })).toMatchObject({
      content: stdout,
      note: expect.stringContaining("so far"),
    });
    await call("edit", { path: "page.html", oldText: "old", newText: "new" });
    const fetchPage = () =>
      call("exec", { command: `curl -sS --noproxy '*' http://127.0.0.1:${/\d+/.exec(stdout)}/page` });
    expect(await fetchPage()).toMatchObject({ exitCode: 0, stdout: "<h1>new</h1>" });
    expect(await call("logs", { id, after: seq, waitFor: "GET" })).toMatchObject({ stdout: "GET /page\n", status });

    await expect(call("kill", { id: "dev" })).rejects.toThrow(`These run: ${id} (node server.cjs)`);
    expect(await call("kill", { id })).toMatchObject({ status: "exited", exitCode: 143 });
    expect((await fetchPage()).exitCode).toBe(7);
    expect((await call("kill", { id })).note).toBe("It had ended already.");
  });

  test("a session keeps its folder and variables, also when its first command needs no machine", async () => {
    const { call } = await connect("--session", "chat");
    expect(await call("exec", { command: "mkdir -p app/sub; cd app; export A=1" })).toMatchObject({
      cwd: "/workspace/app",
    });
    const late = await call("exec", {
      command: "cd sub; export A=2; echo $A > late",
      background: true,
      waitFor: "never",
    });
    expect(late).toMatchObject({ exitCode: 0, changeCount: 1 });
    expect((await call("exec", { command: "ls; node -p process.env.A" })).stdout).toBe("sub\n1\n");
    expect(await call("exec", { command: "echo [$A]", backend: "worker" })).toMatchObject({
      stdout: "[]\n",
      cwd: "/workspace",
    });
  });
});

test("a background command that fails at once says so, and one whose call is cancelled is killed", async () => {
  const { ws, call } = await connect();
  expect(await call("exec", { command: "echo taken >&2; exit 3", background: true, waitFor: "ready" })).toMatchObject({
    exitCode: 3,
    stderr: "taken\n",
    note: 'It ended without printing "ready".',
  });
  const { id, status } = await call("exec", { command: "sleep 600", background: true });
  expect([status, (await call("kill", { id })).status]).toEqual(["running", "exited"]);

  const running = async () => (await ws.json("/exec")).execs.length;
  const abort = new AbortController();
  const refused = expect(
    call("exec", { command: "sleep 600", background: true, waitFor: "x" }, abort),
  ).rejects.toThrow();
  await expect.poll(running).toBe(1);
  abort.abort();
  await refused;
  await expect.poll(running).toBe(0);
});
