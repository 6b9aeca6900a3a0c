/** Each block of docs/reference/frameworks.md, on the packed package and the framework's own, with a scripted model. */
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { PNG } from "../../packages/agent/test/fixtures/picture.ts";
import { workerdSettings } from "../../packages/cli/src/runtime/workerd-settings.ts";
import { root } from "../../script/build/root.mjs";
import { bash, run } from "../harness/child.ts";
import { Miniflare } from "../harness/miniflare.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer, TestWorkspace } from "../harness/server.ts";
import { dryRun } from "../harness/wrangler.ts";

const node =
  process.env.DWS_TEST_NODE ?? (Number.parseInt(process.versions.node, 10) >= 24 ? process.execPath : undefined);
const kept = process.env.DWS_TEST_FRAMEWORKS;
const folder = kept ?? mkdtempSync(join(tmpdir(), "dws-frameworks-"));
const page = readFileSync(join(root, "docs/reference/frameworks.md"), "utf8");
const PACKAGES = [...page.matchAll(/^\| `(\S+)` \| ([\d.]+) \|$/gm)].map(([, name, version]) => `${name}@${version}`);

/** By the entry that each imports. A second block for an entry is NAME-2. */
const blocks = new Map();
for (const [, code] of page.matchAll(/^```ts\n(.*?)^```/gms)) {
  const [, name] = /durable-workspace\/agent\/([\w-]+)/.exec(code);
  blocks.set(blocks.has(name) ? `${name}-2` : name, code);
}

const GLOBALS = `declare const ws: import("durable-workspace/agent").WorkspaceApi;
declare const turnId: string, prompt: string, model: never, registry: { register(tool: unknown): void }, platform: { fs: unknown };
interface Env extends Cloudflare.Env { PROJECTS: { getByName(name: string): never } }`;
/** What the blocks' own calls do not hold to the frameworks' types. */
const CONFORMS = `import type { SandboxBackendProtocolV2 } from "deepagents";
import { deepagentsBackend } from "durable-workspace/agent/deepagents";
import type { Experimental_SandboxSession } from "ai";
import { aiSdkSandbox } from "durable-workspace/agent/ai-sdk";
export const backend: SandboxBackendProtocolV2 = deepagentsBackend(ws, { label: "" });
export const sandbox: Experimental_SandboxSession = aiSdkSandbox(ws, { label: "" });
// @ts-expect-error: this would pass if the package's types were not found
deepagentsBackend(ws, {});`;

const wide = (text) => Buffer.from(`\ufeff${text}\r\n`, "utf16le");
const IMAGE = PNG.toString("base64");

async function seed(ws) {
  await ws.write("wide.txt", wide("café"));
  await ws.write("shot.png", PNG);
}

async function expectUndone(ws, label) {
  await ws.write("theirs.txt", "kept");
  expect(await ws.json("/undo", { label })).toMatchObject({ conflicts: [] });
  expect((await ws.exec("ls", { backend: "worker" })).stdout).toBe("shot.png\ntheirs.txt\nwide.txt\n");
  expect(await ws.bytes("wide.txt")).toEqual(wide("café"));
}

describe.runIf(needs(node !== undefined && hasFuse, "FUSE, and Node 24 as DWS_TEST_NODE"))(
  "the frameworks' page",
  () => {
    let server;
    beforeAll(async () => {
      writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
      const flags = "--ignore-scripts --no-audit --no-fund --prefer-offline --no-save";
      const ours = "node_modules/durable-workspace";
      await bash(`npm pack --silent --pack-destination "${folder}"`, root);
      // Think's own peers are named too, since npm leaves out those that it calls optional.
      await bash(
        `PATH="${dirname(node)}:$PATH" npm install ${flags} ${PACKAGES.join(" ")} agents @cloudflare/computer just-bash`,
        folder,
      );
      await bash(
        `rm -rf ${ours}; mkdir ${ours}; tar -xzf durable-workspace-*.tgz -C ${ours} --strip-components 1`,
        folder,
      );
      cpSync(join(root, "test/slow/frameworks"), folder, { recursive: true });
      for (const [name, code] of blocks) writeFileSync(join(folder, `${name}.ts`), code);
      server = await startServer();
    });
    afterAll(async () => {
      await server?.stop();
      if (!kept) rmSync(folder, { recursive: true });
    });

    test("has blocks whose types are right, and so has each adapter that imports its framework", async () => {
      writeFileSync(join(folder, "globals.d.ts"), GLOBALS);
      writeFileSync(join(folder, "conforms.ts"), CONFORMS);
      const peer = (name, file) => ({ [name]: [join(folder, "node_modules", file)] });
      const compilerOptions = {
        ...{ strict: true, skipLibCheck: true, noEmit: true, module: "preserve", target: "esnext", lib: ["esnext"] },
        ...{ allowImportingTsExtensions: true, types: ["node", "@cloudflare/workers-types"] },
        typeRoots: [join(root, "node_modules/@types"), join(root, "node_modules")],
        paths: {
          ...peer("@mastra/core/workspace", "@mastra/core/dist/workspace/index.d.ts"),
          ...peer("@openai/agents-core/sandbox", "@openai/agents-core/dist/sandbox/index.d.ts"),
        },
      };
      const sources = ["mastra", "openai"].map((name) => join(root, "packages/agent/src/adapters", name, "index.ts"));
      const files = ["globals.d.ts", "conforms.ts", ...[...blocks.keys()].map((name) => `${name}.ts`), ...sources];
      const include = ["workspace", "bash"].map((name) => join(root, "packages", name, "src/**/*.d.ts"));
      writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, files, include }));
      const { stdout } = await run(node, [join(root, "node_modules/typescript/bin/tsc")], { cwd: folder });
      rmSync(join(folder, "tsconfig.json"));
      // The rest of our source comes in through the adapters' types, and `npm run check` judges it under its own settings.
      expect(stdout.split(/^(?=\S)/m).filter((error) => error && !/^\S*packages\/(?!agent\/)/.test(error))).toEqual([]);
    });

    test.each([
      ["ai-sdk", [IMAGE]],
      ["openai", [IMAGE, "code 0\\nOutput:\\ntyped", "running with session ID 4"]],
      ["openai-2", []],
      ["mastra", [IMAGE, "wide.txt:1", "listening 44"]],
      ["deepagents", [IMAGE, "/workspace/src/sum.cjs", "20202: 20202"]],
    ])("has a block for %s that writes, runs and reads, in a turn that is undone", async (name, also) => {
      const ws = server.workspace();
      await seed(ws);
      const env = { MASTRA_TELEMETRY_DISABLED: "1", OPENAI_AGENTS_DISABLE_TRACING: "1", LANGSMITH_TRACING: "false" };
      const { code, stdout, stderr } = await run(node, ["drive.mjs", name, ws.url, server.token], { cwd: folder, env });
      expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
      for (const text of ["ran 42", "sum 5", ...also]) expect(stdout).toContain(text);
      expect(await ws.bytes("wide.txt")).toEqual(wide("thé"));
      expect(await ws.json("/exec")).toEqual({ execs: [] });
      await expectUndone(ws, "turn-1");
    });

    test("has a block for Think that does so on workerd", async () => {
      const config = {
        name: "think",
        main: "worker.mjs",
        compatibility_date: "2026-04-21",
        compatibility_flags: ["nodejs_compat"],
      };
      writeFileSync(join(folder, "wrangler.json"), JSON.stringify(config));
      const out = join(folder, "out");
      rmSync(out, { recursive: true, force: true });
      mkdirSync(out);
      await dryRun(folder, out, "false");
      const sqlite = (className) => ({ className, useSQLite: true });
      const durableObjects = { PROJECTS: sqlite("Project"), ASSISTANTS: sqlite("Assistant") };
      const worker = new Miniflare({
        ...workerdSettings(out, "worker.js"),
        host: "127.0.0.1",
        durableObjects,
        bindings: { TOKEN: "secret" },
      });
      onTestFinished(() => worker.dispose());
      const { origin } = await worker.ready;
      const ws = new TestWorkspace({ url: origin, token: "secret" }, "demo");
      await seed(ws);
      const { label, seen } = await (await fetch(`${origin}/turn`, { method: "POST" })).json();
      for (const text of ["ran 42", "sum 5", IMAGE, "/workspace/src/sum.cjs", "café"]) expect(seen).toContain(text);
      expect(seen).not.toContain("error");
      expect(await ws.read("out.txt")).toBe("total 5");
      await expectUndone(ws, label);
    });
  },
);
