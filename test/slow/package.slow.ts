/** The package as a user gets it, in a folder outside the checkout. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { root } from "../../script/build/root.mjs";
import { blocksOf, follow, GUIDES, isInstall } from "../guides-run.ts";
import { bash, Child, run } from "../harness/child.ts";
import { fetchOnce } from "../harness/fetch-once.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { unusedPort } from "../harness/ports.ts";
import { prebuiltSqlite } from "../harness/prebuilt-sqlite.ts";
import { dryRun } from "../harness/wrangler.ts";

const folder = mkdtempSync(join(tmpdir(), "dws-package-"));
const manifest = (path) => JSON.parse(readFileSync(join(root, path, "package.json"), "utf8"));
const { version, exports } = manifest(".");
const tarball = join(folder, `durable-workspace-${version}.tgz`);
const lite = `durable-workspace@file:${folder}/durable-workspace-lite-${version}.tgz`;

/** No compiler works. With `prebuilt`, better-sqlite3 finds the checkout's addon where it would download one. */
async function install(name, source, { prebuilt = true } = {}) {
  const project = join(folder, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  const env = {
    CC: "false",
    CXX: "false",
    npm_config_build_from_source: prebuilt ? undefined : "better-sqlite3",
    npm_config_better_sqlite3_local_prebuilds: prebuilt ? folder : undefined,
  };
  const { code, stderr } = await run("npm", ["install", "--prefer-offline", source], { cwd: project, env });
  expect(code, stderr).toBe(0);
  return project;
}

async function keepsARepository(project) {
  await bash("npx dws exec --data data -b sandbox -- git init", project);
  expect(await bash("npx dws exec --data data -b sandbox -- git rev-parse --git-dir", project)).toBe(".git\n");
}

/** The errors that `tsc` finds in a user's file. */
async function typeErrors(project, types, source) {
  writeFileSync(join(project, "user.ts"), source);
  const compilerOptions = {
    ...{ strict: true, skipLibCheck: true, noEmit: true, module: "nodenext", lib: ["esnext"], types },
    typeRoots: [join(root, "node_modules"), join(root, "node_modules/@types")],
  };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["user.ts"] }));
  const { stdout } = await run(process.execPath, [join(root, "node_modules/typescript/bin/tsc")], { cwd: project });
  return stdout.split("\n").filter((line) => line !== "");
}

beforeAll(async () => {
  await prebuiltSqlite(folder);
  await bash(`npm pack --pack-destination "${folder}"; npm run pack:lite -- --pack-destination "${folder}"`, root);
});
afterAll(() => rmSync(folder, { recursive: true }));

describe("an install from npm pack", () => {
  let project;
  beforeAll(async () => {
    project = await install("packed", tarball);
  });

  test.runIf(needs(hasFuse, "FUSE"))("finds its repository again on the next call", () => keepsARepository(project));

  test("has types for each Worker entry", async () => {
    const entries = Object.keys(exports).filter((entry) => !["./package.json", "./node"].includes(entry));
    const source = `${readFileSync(join(root, "examples/container/worker.ts"), "utf8")}
      ${entries.map((entry, i) => `export * as entry${i} from "durable-workspace${entry.slice(1)}";`).join("\n")}
      declare const project: Project;
      // @ts-expect-error
      project.workspace.ports.wait("3000");`;
    expect(await typeErrors(project, ["@cloudflare/workers-types"], source)).toEqual([]);
  });

  test("has types for Node", async () => {
    expect(await typeErrors(project, ["node"], 'export * from "durable-workspace/node";')).toEqual([]);
  });
});

test.runIf(needs(hasFuse, "FUSE"))("an install from a git URL finds its repository again", async () => {
  await keepsARepository(await install("cloned", `git+file://${root}`));
});

test("an install where a native module fails to build still gives the library and the worker backend", async () => {
  const project = await install("no-compiler", tarball, { prebuilt: false });
  await bash(
    `test ! -e node_modules/better-sqlite3; cp "${root}"/examples/worker/{worker.ts,wrangler.jsonc} .`,
    project,
  );
  await dryRun(project, join(project, "out"), "false");
  expect(await bash("npx dws exec --data data -- echo hello", project)).toBe("hello\n");
});

test("the light package takes at most 20 MB, has nothing native, and has the Workers' types", async () => {
  const project = await install("lite", lite, { prebuilt: false });
  const [megabytes] = (await bash("du -s --block-size=1MB node_modules", project)).split("\t");
  console.log(`the light package takes ${megabytes} MB`);
  expect(Number(megabytes)).toBeLessThanOrEqual(20);
  expect(await bash("find node_modules -name '*.node' -o -name binding.gyp -o -name .bin", project)).toBe("");
  const source = `${readFileSync(join(root, "examples/container/worker.ts"), "utf8")}
    declare const project: Project;
    // @ts-expect-error
    project.workspace.destroy({ permanent: "yes" });
    // @ts-expect-error
    project.workspace.as({ actor: 5 });
    // @ts-expect-error
    new ContainerBackend({ ctx: null! as DurableObjectState, idleMs: "5m" });`;
  expect(await typeErrors(project, ["@cloudflare/workers-types"], source)).toEqual([]);
});

describe("a new user, with the packed file", () => {
  const installed = join(folder, "new-user");
  beforeAll(async () => {
    mkdirSync(installed);
    const { code } = blocksOf("first-workspace.md").find((block) => isInstall(block.code));
    const env = { npm_config_better_sqlite3_local_prebuilds: folder, npm_config_prefer_offline: "true" };
    const outcome = await run("bash", ["-ec", code.replace("/path/to/clone", folder)], { cwd: installed, env });
    expect(outcome.code, outcome.stderr).toBe(0);
  });

  test.each(GUIDES)("can follow %s", async (guide) => {
    await bash(`cp -al "${installed}" "${installed}-${guide}"`, folder);
    await follow(guide, `${installed}-${guide}`);
  });
});

const newerNode = process.env.DWS_TEST_NODE;
describe.runIf(needs(newerNode !== undefined, "DWS_TEST_NODE")).each([
  ["this Node", process.execPath],
  ["the newer Node", newerNode],
])("on %s, with the wrangler that npm gives it", (title, node) => {
  test.each(["full", "light"])("the first guide's Worker answers with the %s package", async (kind) => {
    const project = await install(`readme-${kind}-${title.split(" ")[0]}`, kind === "full" ? tarball : lite);
    const env = {
      PATH: `${dirname(node)}:${process.env.PATH}`,
      ...{ WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true", CLOUDFLARE_CF_FETCH_ENABLED: "false" },
      WRANGLER_LOG_PATH: join(project, "wrangler.log"),
    };
    const installed = await run("npm", ["install", "--prefer-offline", "--ignore-scripts", "wrangler"], {
      cwd: project,
      env,
    });
    expect(installed.code, installed.stderr).toBe(0);
    const section = readFileSync(join(root, "docs/guides/first-workspace.md"), "utf8");
    writeFileSync(join(project, "worker.ts"), /```ts\n(.*?)```/s.exec(section)[1]);
    writeFileSync(join(project, "wrangler.jsonc"), /```jsonc\n(.*?)```/s.exec(section)[1]);
    const port = await unusedPort();
    const args = ["node_modules/wrangler/bin/wrangler.js", "dev", "--ip", "127.0.0.1", "--port", String(port)];
    const wrangler = new Child(node, args, { cwd: project, env, stdin: null });
    onTestFinished(async () => void (await wrangler.end("SIGTERM")));
    await wrangler.printed(/Ready on/);
    const visit = async () => (await fetchOnce(`http://127.0.0.1:${port}/`)).text();
    expect([await visit(), await visit()], wrangler.stderr).toEqual(["1 visits.log\n", "2 visits.log\n"]);
    const versions = 'process.version + ", wrangler " + require("wrangler/package.json").version';
    console.log((await run(node, ["-p", versions], { cwd: project })).stdout);
  });
});
