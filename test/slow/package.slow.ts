/** The package as a user gets it, in a folder outside the checkout. */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { root } from "../../script/build/root.mjs";
import { bash, run } from "../harness/child.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { dryRun } from "../harness/wrangler.ts";

const folder = mkdtempSync(join(tmpdir(), "dws-package-"));
const manifest = (path) => JSON.parse(readFileSync(join(root, path, "package.json"), "utf8"));
const { version, exports } = manifest(".");
const tarball = join(folder, `durable-workspace-${version}.tgz`);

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
  const sqlite = manifest("node_modules/better-sqlite3").version;
  const asset = `better-sqlite3-v${sqlite}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  await bash(`tar -czhf "${folder}/${asset}" -C node_modules/better-sqlite3 build/Release/better_sqlite3.node`, root);
  await bash(`npm pack --pack-destination "${folder}"`, root);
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
