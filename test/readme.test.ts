/** Runs the README's commands, and the samples that connect an agent, as they stand there. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { workerdSettings } from "../packages/cli/src/runtime/workerd-settings.ts";
import { root } from "../script/build/root.mjs";
import { run } from "./harness/child.ts";
import { fetchOnce } from "./harness/fetch-once.ts";
import { Miniflare } from "./harness/miniflare.ts";
import { dryRun } from "./harness/wrangler.ts";

const read = (path) => readFileSync(join(root, path), "utf8");
const blocksOf = (path) => [...read(path).matchAll(/^```.*\n([\s\S]*?)^```$/gm)].map(([, code]) => code);
const block = (path, start) => blocksOf(path).find((code) => code.startsWith(start));
const sample = {
  worker: block("docs/guides/first-workspace.md", "// worker.ts"),
  wrangler: block("docs/guides/first-workspace.md", "// wrangler.jsonc"),
  agent: block("docs/reference/agents.md", "import { generateText"),
  mcp: block("docs/reference/agents.md", '{\n  "mcpServers"'),
};

const folder = mkdtempSync(join(tmpdir(), "dws-readme-"));
afterAll(() => rmSync(folder, { recursive: true }));

test("the README has no command that a test does not run", () => {
  expect(blocksOf("README.md").join("").replace(/ *#.*/g, "")).toBe("npm start\nnpm run example\nnpm test\n");
});

test("`npm test` is what CI runs", () => {
  expect(read(".ci/run").split("\n")).toContain("npm test");
});

test("the tour of `npm start` runs to its end", async () => {
  // The rest of that script installs and builds, which would replace files that other tests are running.
  const [, script] = JSON.parse(read("package.json")).scripts.start.split(" ");
  expect(read(script)).toContain('import("./tour/tour.mjs")');
  const source = 'await (await import("./script/tour/tour.mjs")).tour()';
  const { code, stdout, stderr } = await run(process.execPath, ["--input-type=module", "-e", source], { cwd: root });
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/npm install.*node_modules\/shout\/index\.js.*\$ dws undo install/s);
  expect(stdout).toContain("HELLO FROM A DURABLE OBJECT");
});

test("the MCP entry gives a client the tools", async () => {
  const config = sample.mcp.replace("/path/to/clone", root).replace("/path/to", folder);
  const client = new Client({ name: "readme", version: "1" });
  await client.connect(new StdioClientTransport(JSON.parse(config).mcpServers.workspace));
  onTestFinished(() => client.close());
  const { structuredContent } = await client.callTool({ name: "exec", arguments: { command: "echo over mcp" } });
  expect(structuredContent).toMatchObject({ exitCode: 0, stdout: "over mcp\n" });
});

/** The first guide's Worker, and a route that hands its workspace to the sample agent, whose model plays a script. */
const ENTRY = `
  import { MockLanguageModelV3 } from "ai/test";
  import { getWorkspace } from "durable-workspace";
  import { turn } from "./agent.ts";
  import worker from "./readme.ts";
  export * from "./readme.ts";

  const reply = (unified, part) =>
    ({ content: [part], finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] });
  const input = JSON.stringify({ path: "visits.log", content: "" });

  export default {
    async fetch(request, env) {
      if (request.method === "GET") return worker.fetch(request, env);
      const replies = [
        reply("tool-calls", { type: "tool-call", toolCallId: "1", toolName: "write", input }),
        reply("stop", { type: "text", text: "Emptied." }),
      ];
      const model = new MockLanguageModelV3({ doGenerate: async () => replies.shift() });
      using workspace = await getWorkspace(env.PROJECTS.getByName("demo"));
      return new Response((await turn(workspace, model, await request.text(), "turn-1")).text);
    },
  };`;

test("wrangler bundles the Worker, which counts visits in a file that the agent can empty", async () => {
  const project = join(folder, "project");
  const config = JSON.parse(sample.wrangler.replace(/^\/\/.*/, ""));
  mkdirSync(join(project, "node_modules"), { recursive: true });
  symlinkSync(root, join(project, "node_modules/durable-workspace"));
  symlinkSync(join(root, "node_modules/ai"), join(project, "node_modules/ai"));
  const files = {
    "wrangler.jsonc": sample.wrangler,
    "readme.ts": sample.worker,
    "agent.ts": sample.agent,
    [config.main]: ENTRY,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(project, name), text);

  const outdir = join(folder, "bundle");
  await dryRun(project, outdir, "false");
  const [{ name, class_name: className }] = config.durable_objects.bindings;
  const miniflare = new Miniflare({
    ...workerdSettings(outdir, "worker.js"),
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags ?? [],
    durableObjects: { [name]: { className, useSQLite: config.migrations[0].new_sqlite_classes.includes(className) } },
    workerLoaders: { [config.worker_loaders[0].binding]: {} },
  });
  onTestFinished(() => miniflare.dispose());
  const { origin } = await miniflare.ready;
  const ask = async (init?) => (await fetchOnce(origin, init)).text();

  expect([await ask(), await ask()]).toEqual(["1 visits.log\n", "2 visits.log\n"]);
  expect(await ask({ method: "POST", body: "Empty the log." })).toBe("Emptied.");
  expect(await ask()).toBe("1 visits.log\n");
});
