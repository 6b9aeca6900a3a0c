/** The release's programs, taken from git history and left as they are, against today's package and server. */
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { workerdSettings } from "../../packages/cli/src/runtime/workerd-settings.ts";
import { root } from "../../script/build/root.mjs";
import { bash, Child, run, wsdPath } from "../harness/child.ts";
import { fetchOnce } from "../harness/fetch-once.ts";
import { Miniflare } from "../harness/miniflare.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer, type TestServer, type TestWorkspace } from "../harness/server.ts";
import { dryRun } from "../harness/wrangler.ts";
import { buildRelease, hasRelease, RELEASE } from "../release/build-release.mjs";
import { listFolder } from "../release/listing.mjs";
import { declaredNames, valueNames } from "../release/published-names.ts";

/** The model of both agents: it writes a file with a tool, and then answers. */
const MODEL = `
  import { MockLanguageModelV3 } from "ai/test";
  const reply = (unified, part) =>
    ({ content: [part], finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] });
  const input = JSON.stringify({ path: "visits.log", content: "" });
  export const model = new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => prompt.some(({ role }) => role === "tool")
      ? reply("stop", { type: "text", text: "Emptied." })
      : reply("tool-calls", { type: "tool-call", toolCallId: "1", toolName: "write", input }),
  });`;
const README_ENTRY = `${MODEL}
  import { getWorkspace } from "durable-workspace";
  import { turn } from "./agent.ts";
  import worker from "./worker.ts";
  export * from "./worker.ts";
  export default {
    async fetch(request, env) {
      if (request.method === "GET") return worker.fetch(request, env);
      using workspace = await getWorkspace(env.PROJECTS.getByName("demo"));
      return new Response((await turn(workspace, model, await request.text())).text);
    },
  };`;
const AGENT_ENTRY = `${MODEL}
  import { agentWorker } from "./src/index.ts";
  export * from "./src/index.ts";
  export default agentWorker(() => model);`;
/** `wrangler types` writes this for a user. */
const README_ENV = `interface Env { PROJECTS: DurableObjectNamespace<import("./worker.ts").Project>; LOADER: WorkerLoader }`;

describe.runIf(needs(hasRelease(), `commit ${RELEASE} in git history`))("the release's", () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "dws-release-")));
  const release = join(folder, "release");
  /** A user's project: the release's programs, and today's package. */
  const project = join(folder, "project");
  const oldDws = join(release, "dist/dws.js");
  const oldWsd = join(release, "dist/wsd.js");

  /** The code block of one of the release's pages that starts with these words. */
  function sample(page: string, start: string): string {
    const blocks = [...readFileSync(join(release, page), "utf8").matchAll(/^```.*\n([\s\S]*?)^```$/gm)];
    const code = blocks.find(([, code]) => code.startsWith(start))?.[1];
    if (code === undefined) throw new Error(`no block in ${page} starts with ${start}`);
    return code;
  }

  function write(path: string, text: string): void {
    mkdirSync(dirname(join(project, path)), { recursive: true });
    writeFileSync(join(project, path), text, { mode: 0o755 });
  }

  beforeAll(async () => {
    await Promise.all([buildRelease(release), bash(`"${process.execPath}" script/prepare.mjs`, root)]);
    write("package.json", '{ "type": "module" }');
    write("readme/worker.ts", sample("README.md", "import { DurableObject }"));
    write("readme/agent.ts", sample("README.md", "import { generateText"));
    write("readme/wrangler.jsonc", sample("README.md", '{\n  "name"'));
    write("readme/env.d.ts", README_ENV);
    write("node.ts", sample("docs/node.md", "import { Workspace }"));
    // A program that only takes the Dockerfile stands in for Docker.
    write("docker", '#!/bin/sh\n[ "$1" != build ] || cat >/dev/null\n');
    cpSync(join(release, "examples"), join(project, "examples"), { recursive: true });
    cpSync(join(root, "Dockerfile"), join(project, "Dockerfile"));
    symlinkSync(join(root, "dist"), join(project, "dist"));
    mkdirSync(join(project, "node_modules"));
    symlinkSync(root, join(project, "node_modules/durable-workspace"));
    for (const name of ["ai", "@ai-sdk", "@cloudflare", "@types"]) {
      symlinkSync(join(release, "node_modules", name), join(project, "node_modules", name));
    }
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  describe("names", () => {
    const missing = (then: string[], now: string[]) => then.filter((name) => !now.includes(name));

    test("are all exported by today's bundles", async () => {
      const released = await valueNames(release);
      expect(released).toContain(". withWorkspace");
      expect(missing(released, await valueNames(root))).toEqual([]);
    });

    test("are all in today's declarations, with each member of each type", () => {
      const released = declaredNames(release);
      expect(released).toContain(". type WorkspaceStub.fs");
      expect(missing(released, declaredNames(root))).toEqual([]);
    });
  });

  describe("programs", () => {
    /** Bundles with wrangler and runs on workerd, as wrangler.jsonc says. `entry` stands in front of its main file. */
    async function deploy(program: string, entry?: string): Promise<string> {
      const config = JSON.parse(
        readFileSync(join(project, program, "wrangler.jsonc"), "utf8").replace(/^ *\/\/.*$/gm, ""),
      );
      if (entry !== undefined) {
        write(`${program}/entry.js`, entry);
        // Wrangler prefers this name to wrangler.jsonc.
        write(`${program}/wrangler.json`, JSON.stringify({ ...config, main: "entry.js" }));
      }
      const outdir = mkdtempSync(join(folder, "bundle-"));
      await dryRun(join(project, program), outdir, join(project, "docker"));
      const miniflare = new Miniflare({
        ...workerdSettings(outdir, entry === undefined ? "worker.js" : "entry.js"),
        compatibilityDate: config.compatibility_date,
        compatibilityFlags: config.compatibility_flags ?? [],
        durableObjects: { PROJECTS: { className: "Project", useSQLite: true } },
        bindings: { TOKEN: "secret" },
      });
      onTestFinished(() => miniflare.dispose());
      return (await miniflare.ready).origin;
    }

    test.each([
      { types: "@cloudflare/workers-types", include: ["readme", "examples"] },
      { types: "node", include: ["node.ts"] },
    ])("type-check against today's declarations: $include", async ({ types, include }) => {
      const { compilerOptions } = JSON.parse(readFileSync(join(release, "tsconfig.json"), "utf8"));
      const own = { ...compilerOptions, types: [types], allowJs: false, checkJs: false };
      write("tsconfig.check.json", JSON.stringify({ compilerOptions: own, include }));
      const tsc = [join(release, "node_modules/typescript/bin/tsc"), "-p", "tsconfig.check.json"];
      expect(await run(process.execPath, tsc, { cwd: project })).toMatchObject({ code: 0, stdout: "" });
    });

    test("the README's Worker counts visits in a file that its agent can empty", async () => {
      const origin = await deploy("readme", README_ENTRY);
      const ask = async (init?: RequestInit) => (await fetchOnce(origin, init)).text();
      expect([await ask(), await ask()]).toEqual(["1 visits.log\n", "2 visits.log\n"]);
      expect(await ask({ method: "POST", body: "Empty the log." })).toBe("Emptied.");
      expect(await ask()).toBe("1 visits.log\n");
    });

    test("the README's terminal tour undoes a delete, and its MCP entry finds the result", async () => {
      const stdout = await bash(`shopt -s expand_aliases\n${sample("README.md", "alias dws=")}`, project);
      expect(stdout).toMatch(/hello agent\n$/);
      const config = sample("README.md", '{\n  "mcpServers"').replaceAll(/\/path\/to(\/clone)?/g, project);
      const client = new Client({ name: "release", version: "1" });
      await client.connect(new StdioClientTransport(JSON.parse(config).mcpServers.workspace));
      onTestFinished(() => client.close());
      const { structuredContent } = await client.callTool({ name: "exec", arguments: { command: "ls -A" } });
      expect(structuredContent).toMatchObject({ exitCode: 0, stdout: ".git\nnotes.txt\n" });
    });

    test("the Node program runs a command", async () => {
      const stdin = readFileSync(join(project, "node.ts"));
      const outcome = await run(process.execPath, ["--input-type=module"], { cwd: project, stdin });
      expect(outcome).toMatchObject({ code: 0, stdout: "6 notes.txt\n\n" });
    });

    test.each(["worker", "container"])("the %s example answers the release's dws", async (example) => {
      const origin = await deploy(`examples/${example}`);
      const args = [oldDws, "exec", "--", "echo hello > a.txt; wc -c a.txt"];
      const dws = (token: string) => run(process.execPath, args, { env: { DWS_URL: origin, DWS_TOKEN: token } });
      expect(await dws("secret")).toMatchObject({ code: 0, stdout: "6 a.txt\n" });
      expect(await dws("wrong")).toMatchObject({ code: 125, stdout: "" });
    });

    test("the agent example runs a turn that can be undone by its label", async () => {
      const origin = await deploy("examples/agent", AGENT_ENTRY);
      const call = (route: string, method: string, body?: string) =>
        fetchOnce(`${origin}/c/demo${route}`, { method, body, headers: { authorization: "Bearer secret" } });
      const log = async () => (await call("/file/workspace/visits.log", "GET")).text();
      await (await call("/file/workspace/visits.log", "PUT", "a visit\n")).text();
      const turn = await (await call("/chat", "POST", "Empty the log.")).json();
      expect([turn, await log()]).toMatchObject([{ text: "Emptied.", calls: ["write"] }, ""]);
      const undone = await (await call("/undo", "POST", JSON.stringify({ label: turn.label }))).json();
      expect([undone, await log()]).toMatchObject([{ conflicts: [] }, "a visit\n"]);
    });
  });

  describe("commands, against today's server", () => {
    let server: TestServer;
    beforeAll(async () => {
      server = await startServer({ args: ["--r2"] });
    });
    afterAll(() => server.stop());

    /** Each daemon of one workspace gets the same mount and cache folders. */
    async function attach(wsd: string, workspace: TestWorkspace, driver: string) {
      const mount = join(folder, workspace.name, "mount");
      const flags = ["--url", workspace.url, "--mount", mount, "--cache", join(mount, "../cache"), "--driver", driver];
      const daemon = new Child(process.execPath, [wsd, ...flags, "--backend", "box", "--timeout", "10"], {
        env: { DWS_TOKEN: server.token },
      });
      onTestFinished(async () => void (await daemon.end("SIGTERM")));
      await daemon.printed(/^ready/m);
      return { daemon, mount };
    }

    const drivers = needs(hasFuse, "FUSE") ? ["kernel", "libfuse", "mirror"] : ["mirror"];

    test.each(drivers)("wsd with the %s driver runs commands and syncs both ways", async (driver) => {
      const workspace = server.workspace();
      const onBox = (command: string) => workspace.exec(command, { backend: "box" });
      await workspace.write("before.txt", "before\n");
      const { daemon, mount } = await attach(oldWsd, workspace, driver);

      await workspace.exec("seq 5 > down.txt");
      const script =
        "cat before.txt; wc -l < down.txt; mkdir up; head -c 3M /dev/urandom > up/large; chmod 700 up/large";
      const result = await onBox(`${script}; ln -s large up/link; mv down.txt up/; rm before.txt; exit 3`);
      expect(result).toMatchObject({ exitCode: 3, stdout: "before\n5\n", conflicts: [] });
      expect((await workspace.bytes("up/large")).equals(readFileSync(join(mount, "up/large")))).toBe(true);
      const copy = join(folder, workspace.name, "copy");
      expect(await workspace.dws(["get", "/workspace/.", copy])).toMatchObject({ code: 0 });
      expect(await listFolder(copy)).toEqual(await listFolder(mount));

      await server.restart();
      expect(await workspace.json("/undo", { exec: result.id })).toMatchObject({ conflicts: [] });
      expect(await onBox("ls")).toMatchObject({ stdout: "before.txt\ndown.txt\n" });

      await bash("echo last > last.txt", mount);
      expect(await daemon.end("SIGTERM")).toBe(0);
      expect([await workspace.read("last.txt"), await workspace.json("/fsck")]).toEqual(["last\n", { problems: [] }]);
    });

    test("wsd runs a grant's command, and goes on after the grant's end", async () => {
      const workspace = server.workspace();
      const { daemon } = await attach(oldWsd, workspace, "mirror");
      const { id, token } = await workspace.json("/grants", { can: ["read", "write", "exec"], ttlMs: 600_000 });
      const granted = await workspace.dws(["exec", "-b", "box", "echo one > a"], { env: { DWS_TOKEN: token } });
      expect(granted).toMatchObject({ code: 0 });
      expect(await workspace.dws(["grant", "--revoke", id])).toMatchObject({ code: 0 });
      expect(await workspace.exec("cat a", { backend: "box" })).toMatchObject({ stdout: "one\n" });
      expect(daemon.stderr).not.toContain("cannot reach");
    });

    test.each(drivers)("what wsd with the %s driver could not send, today's wsd sends", async (driver) => {
      const workspace = server.workspace();
      await workspace.write("kept.txt", "kept\n");
      await workspace.write("gone.txt", "gone\n");
      const { daemon, mount } = await attach(oldWsd, workspace, driver);
      await bash("cat *.txt", mount);
      await server.kill();
      try {
        await bash("echo more >> kept.txt; rm gone.txt; seq 200000 > new.txt", mount);
        expect(await daemon.end("SIGTERM")).toBe(1);
      } finally {
        await server.start();
      }
      expect(await (await attach(wsdPath, workspace, driver)).daemon.end("SIGTERM")).toBe(0);
      const { stdout } = await workspace.exec("ls; cat kept.txt; wc -l < new.txt");
      expect(stdout).toBe("kept.txt\nnew.txt\nkept\nmore\n200000\n");
    });

    test("dws works with files, commands, history, archives, events and MCP", async () => {
      const workspace = server.workspace();
      const cwd = mkdtempSync(join(folder, "dws-"));
      const env = { DWS_URL: server.url, DWS_TOKEN: server.token, DWS_WORKSPACE: workspace.name };
      async function dws(...args: string[]): Promise<string> {
        const { code, stdout, stderr } = await run(process.execPath, [oldDws, ...args], { cwd, env });
        expect(code, `dws ${args.join(" ")}: ${stderr}`).toBe(0);
        return stdout;
      }
      await bash("mkdir -p in/src; seq 300000 > in/src/a; echo hello > in/b; chmod 755 in/b; ln -s b in/link", cwd);

      await dws("put", "in/.", ".");
      await dws("snapshot", "first");
      expect(await dws("exec", "-b", "sandbox", "--", "sed -i s/hello/bye/ b; cat b")).toBe("bye\n");
      expect(await dws("diff", "--patch")).toContain("-hello\n+bye\n");
      expect(await dws("log", "--oneline")).toContain("sed -i");
      await dws("undo");
      expect(await dws("cat", "b")).toBe("hello\n");
      await dws("rm", "-r", "src");
      expect(await dws("ls")).toBe("b\nlink\n");
      await dws("restore", "first");
      await dws("fork", "forked");
      await dws("-w", "forked", "export", "all.tar.gz");
      await dws("-w", "imported", "import", "all.tar.gz");
      await dws("-w", "imported", "get", "/workspace/.", "out");
      expect(await listFolder(join(cwd, "out"))).toEqual(await listFolder(join(cwd, "in")));

      await dws("events", "append", "deploy", '{"ok":true}');
      expect(await dws("events", "--kind", "deploy")).toContain('{"ok":true}');
      await dws("projections", "deploys", "--kind", "deploy", "--initial", "0", "--fold", "$value + 1");
      expect(JSON.parse(await dws("--json", "projections", "deploys"))).toMatchObject({ value: 1 });
      expect(await dws("status")).toContain("sandbox");
      await dws("gc", "--all");
      await dws("fsck");
      await dws("workspaces", "delete", "forked", "--yes");
      expect(await dws("workspaces")).toMatch(/^(?!.*forked).*imported/s);

      const client = new Client({ name: "release", version: "1" });
      await client.connect(new StdioClientTransport({ command: process.execPath, args: [oldDws, "mcp"], env }));
      onTestFinished(() => client.close());
      const { structuredContent } = await client.callTool({ name: "exec", arguments: { command: "cat b" } });
      expect(structuredContent).toMatchObject({ exitCode: 0, stdout: "hello\n" });
    });
  });
});
