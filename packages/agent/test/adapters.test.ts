/** The adapters that import no framework, over a connection. test/slow/frameworks.slow.ts runs the real frameworks. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import manifest from "../../../package.json" with { type: "json" };
import { root } from "../../../script/build/root.mjs";
import { startServer } from "../../../test/harness/server.ts";
import { connect } from "../../workspace/src/remote/connect.ts";
import { aiSdkSandbox, aiSdkTools } from "../src/adapters/ai-sdk.ts";
import { deepagentsBackend } from "../src/adapters/deepagents.ts";
import { thinkWorkspace } from "../src/adapters/think.ts";
import * as waterflow from "../src/adapters/waterflow.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

async function opened() {
  const ws = await connect({ url: server.workspace().url, token: server.token });
  onTestFinished(() => ws.close());
  return ws;
}

const TURN = { label: "turn", backend: "worker" };
const textOf = (stream) => new Response(stream).text();
const wide = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

test("a label that is a function gives each turn its own undo, and the view keeps its actor", async () => {
  const ws = await opened();
  let turn = "one";
  const { write } = await aiSdkTools(async () => ws.as({ actor: "agent" }), { label: () => turn });
  await write.execute({ path: "a", content: "1" });
  turn = "two";
  await write.execute({ path: "b", content: "2" });
  await ws.history.undo({ label: "one" });
  expect(await ws.fs.readdir(".")).toEqual(["b"]);
  expect(await ws.events.latest({ kind: "tool" })).toMatchObject({ actor: "agent", label: "two" });
});

test("an adapter refuses a missing label and an unknown option", async () => {
  const ws = await opened();
  expect(() => thinkWorkspace(ws, {})).toThrow("label");
  expect(() => deepagentsBackend(ws, { label: "a", readOnly: true })).toThrow("readOnly");
  await expect(aiSdkTools(ws, { label: "a", backend: "worker" })).rejects.toThrow("backend");
});

describe("the AI SDK's sandbox session", () => {
  test("gives null for what is missing, pages lines, and keeps a file's encoding", async () => {
    const ws = await opened();
    const sandbox = aiSdkSandbox(ws, TURN);
    for (const call of ["readFile", "readBinaryFile", "readTextFile", "stat", "listDirectory"]) {
      expect(await sandbox[call]({ path: "none" })).toBeNull();
    }
    await sandbox.writeBinaryFile({ path: "d/f", content: wide("a\r\nb\r\nc\r\n") });
    expect(await sandbox.readTextFile({ path: "d/f", startLine: 2, endLine: 2 })).toBe("b");
    expect(await sandbox.readTextFile({ path: "d/f", startLine: 3, endLine: 9 })).toBe("c\r\n");
    await sandbox.writeTextFile({ path: "d/f", content: "é" });
    expect(Buffer.from(await sandbox.readBinaryFile({ path: "d/f" }))).toEqual(wide("é"));
    expect(await sandbox.listDirectory({ path: "d" })).toEqual([{ name: "f", type: "file" }]);
    await expect(sandbox.listDirectory({ path: "d/f" })).rejects.toThrow("ENOTDIR");
    await expect(sandbox.deleteFile({ path: "d" })).rejects.toThrow("EISDIR");
    expect([await sandbox.deleteFile({ path: "d/f" }), await sandbox.deleteFile({ path: "d/f" })]).toEqual([
      true,
      false,
    ]);
    await expect(sandbox.writeTextFile({ path: "/tmp/a", content: "" })).rejects.toThrow("outside /workspace");
  });

  test("runs commands, and spawns one that takes input or is aborted", async () => {
    const sandbox = aiSdkSandbox(await opened(), { ...TURN, env: { A: "a", B: "b" } });
    expect(await sandbox.run({ command: "echo $A$B; exit 3", env: { B: "c" }, maxOutputLength: 2 })).toEqual({
      ...{ exitCode: 3, stdout: "ac", stderr: "", stdoutLength: 3, stderrLength: 0 },
    });
    const cat = await sandbox.spawn({ command: "cat; echo done >&2", stdin: true });
    await new Blob(["typed"]).stream().pipeTo(cat.stdin);
    expect(await Promise.all([textOf(cat.stdout), textOf(cat.stderr), cat.wait()])).toEqual([
      "typed",
      "done\n",
      { exitCode: 0 },
    ]);
    await cat.kill();

    const abort = new AbortController();
    const sleeper = await sandbox.spawn({ command: "sleep 600", abortSignal: abort.signal });
    abort.abort(new Error("enough"));
    await expect(sleeper.wait()).rejects.toThrow("enough");
  });
});

test("Think's files are read by range, and searched by page", async () => {
  const { fs } = thinkWorkspace(await opened(), TURN);
  await fs.mkdir("/workspace/d/empty", { recursive: true });
  for (const name of ["a.ts", "b.ts", "d/c.ts"]) await fs.writeFile(`/workspace/${name}`, "one\na.b\nthree");
  const range = async (byteLength) => textOf(await fs.readFile("a.ts", { byteOffset: 4, byteLength }));
  expect([await range(3), await range(0), await range()]).toEqual(["a.b", "", "a.b\nthree"]);
  expect(await fs.find("/workspace", "*.ts", { offset: 1 })).toEqual([{ path: "/workspace/b.ts", type: "file" }]);
  const [match, ...others] = await fs.grep(".", "/workspace", { include: "**/*.ts", context: 1, offset: 2, limit: 5 });
  expect([match.path, match.context.map(({ isMatch }) => isMatch), others]).toEqual([
    "/workspace/d/c.ts",
    [false, true, false],
    [],
  ]);
  await expect(fs.writeFile("a.ts", "", { exclusive: true })).rejects.toMatchObject({ code: "EEXIST" });
  await fs.rm("d/empty");
  expect(await fs.readdir("d")).toMatchObject([{ name: "c.ts", isFile: true }]);
});

test("deepagents gets failures as results, and its own notes stay out of the project", async () => {
  const ws = await opened();
  const backend = deepagentsBackend(ws, TURN);
  expect((await backend.write("/notes.md", "a")).error).toContain("outside /workspace");
  expect((await backend.write("/large_tool_results/../tmp/a", "a")).error).toContain("outside /workspace");
  await backend.write("/conversation_history/t.md", "a\nb\nc\n");
  expect(await backend.edit("/conversation_history/t.md", "b", "B")).toMatchObject({ occurrences: 1 });
  expect(await backend.read("/conversation_history/t.md", 1, 1)).toMatchObject({
    content: "B\n",
    endLine: 2,
    nextOffset: 2,
    totalLines: 3,
  });
  expect(await backend.glob("**", "/")).toEqual({ files: [], truncated: false });
  expect(await backend.uploadFiles([["/etc/a", Buffer.from("a")]])).toEqual([
    { path: "/etc/a", error: "permission_denied" },
  ]);
});

test("WaterFlow's block of the docs registers the tools and the memory, and gives a platform its files", async () => {
  const ws = await opened();
  const tools = new Map();
  const [registry, platform] = [{ register: (tool) => tools.set(tool.id, tool) }, {}];
  const [, block] = /^import .*\/waterflow";$(.*?)^```/ms.exec(
    readFileSync(join(root, "docs/reference/frameworks.md"), "utf8").split("## WaterFlow")[1],
  );
  const scope = { ...waterflow, ws, registry, platform, turnId: "turn" };
  await new Function(...Object.keys(scope), `return (async () => {${block}})()`)(...Object.values(scope));

  const typed = ({ type, description, items, properties = {} }) =>
    typeof type === "string" &&
    typeof description === "string" &&
    [items ?? [], Object.values(properties)].flat().every(typed);
  for (const { inputSchema } of tools.values())
    expect(Object.values(inputSchema.properties).filter((one) => !typed(one))).toEqual([]);
  const call = (id, input, abortController = new AbortController()) =>
    tools.get(id).handler(input, { abortController });
  await call("builtin:graph_memory", {
    action: "commit",
    params: { triplets: [{ subject: "a", relation: "is", object: "b" }] },
  });
  expect((await ws.memory.recall({ label: "turn" })).facts).toHaveLength(1);
  await platform.fs.writeFile("d/a.txt", "one");
  await platform.fs.appendFile("d/a.txt", " two");
  await call("workspace:exec", { command: "tr a-z A-Z < d/a.txt > d/b.txt" });
  await platform.fs.move("d/b.txt", "d/c.txt");
  expect(await call("workspace:read", { path: "d/c.txt" })).toBe("ONE TWO");
  expect(Buffer.from(await platform.fs.readFile("d/c.txt", { encoding: "binary", start: 4 })).toString()).toBe("TWO");
  expect(await platform.fs.readdir("d")).toMatchObject([{ name: "a.txt", isFile: true, size: 7 }, { name: "c.txt" }]);
  await expect(call("workspace:exec", { command: "touch no" }, { signal: AbortSignal.abort() })).rejects.toThrow(
    "ABORT_ERR",
  );
  await ws.history.undo({ label: "turn" });
  expect(await ws.fs.readdir(".")).toEqual([]);
});

test("a bundle holds only the adapters that it imports, and no framework but that one's", async () => {
  const adapters = Object.keys(manifest.exports).filter(
    (entry) => /^\.\/agent\/(?!mcp$)/.test(entry) && manifest.exports[entry].types.includes("adapters/"),
  );
  async function bundled(entries) {
    const contents = entries
      .map((entry, i) => `export * as e${i} from "${manifest.exports[entry].default}";`)
      .join("\n");
    const options = {
      bundle: true,
      write: false,
      format: "esm",
      external: ["cloudflare:*", "node:*", "*.wasm"],
      packages: "external",
    };
    return (await build({ ...options, stdin: { contents, resolveDir: root } })).outputFiles[0].text;
  }
  const marks = (code) =>
    [
      "aiSdkSandbox",
      "thinkWorkspace",
      "openAiShell",
      "mastraWorkspace",
      "deepagentsBackend",
      "waterFlowFs",
      "@mastra/",
      "@openai/",
      "name the turn",
    ].filter((mark) => code.includes(mark));
  expect(marks(await bundled([".", "./agent", "./agent/mcp"]))).toEqual([]);
  expect(await Promise.all(adapters.map(async (entry) => marks(await bundled([entry])).slice(0, -1)))).toEqual([
    ["aiSdkSandbox"],
    ["thinkWorkspace"],
    ["openAiShell", "@openai/"],
    ["mastraWorkspace", "@mastra/"],
    ["deepagentsBackend"],
    ["waterFlowFs"],
  ]);
});
