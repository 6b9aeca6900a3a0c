/**
 * Packs durable-workspace-lite: the entries for Workers and the image's daemon, with no `dws` and nothing to compile.
 * Its bundles hold all the code that they run. Arguments go on to `npm pack`.
 */
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { root } from "./build/root.mjs";
import { installPackages } from "./setup.mjs";

/** The declarations name these. The MCP SDK is large, and only `createMcpServer`'s result has its type. */
const FOR_TYPES = { needed: ["zod"], optional: ["@modelcontextprotocol/sdk"] };
/** What only `dws serve` and `durable-workspace/node` load. */
const LEFT_OUT = /^dist\/(node$|node\.js$|dws\.js$|workerd\/serve\.js$|[^/]*\.wasm$)/;

/** @param {string} program @param {string[]} args */
function run(program, args, cwd = root) {
  const { status } = spawnSync(program, args, { cwd, stdio: "inherit" });
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed`);
}

function manifest() {
  const full = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const { version, description, keywords, license, type } = full;
  /** @param {string[]} names */
  const versions = (names) => Object.fromEntries(names.map((name) => [name, full.dependencies[name]]));
  const { "@platformatic/vfs": _, ...peerDependencies } = { ...full.peerDependencies, ...versions(FOR_TYPES.optional) };
  return {
    ...{ name: `${full.name}-lite`, version, description, keywords, license, type },
    exports: Object.fromEntries(Object.entries(full.exports).filter(([entry]) => entry !== "./node")),
    dependencies: versions(FOR_TYPES.needed),
    peerDependencies,
    peerDependenciesMeta: Object.fromEntries(Object.keys(peerDependencies).map((name) => [name, { optional: true }])),
  };
}

installPackages();
run(process.execPath, ["script/prepare.mjs"]);
const folder = mkdtempSync(join(tmpdir(), "dws-lite-"));
try {
  for (const name of ["dist", "skills", "Dockerfile", ".dockerignore", "LICENSE", "README.md"]) {
    const filter = (/** @type {string} */ path) => !LEFT_OUT.test(relative(root, path));
    cpSync(join(root, name), join(folder, name), { recursive: true, filter });
  }
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest(), null, 2)}\n`);
  run("npm", ["pack", folder, "--loglevel=warn", ...process.argv.slice(2)]);
} finally {
  rmSync(folder, { recursive: true });
}
