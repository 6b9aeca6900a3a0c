/**
 * Packs durable-workspace-lite: the entries for Workers and the image's daemon, with no `dws` and nothing to compile.
 * Its bundles hold all the code that they run. Arguments go on to `npm pack`.
 */
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { root } from "./build/root.mjs";
import { installPackages } from "./setup.mjs";

/** Only declarations name these, for inner types and for `createMcpServer`'s result. They are larger than all the rest. */
const FOR_TYPES = ["@modelcontextprotocol/sdk", "capnweb", "zod"];
/** What only `dws serve` and `durable-workspace/node` load, and the declarations, of which most are of inner files. */
const LEFT_OUT = /^dist\/(types$|node$|node\.js$|dws\.js$|workerd\/serve\.js$|[^/]*\.wasm$)/;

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
  const { "@platformatic/vfs": _, ...peerDependencies } = { ...full.peerDependencies, ...versions(FOR_TYPES) };
  return {
    ...{ name: `${full.name}-lite`, version, description, keywords, license, type },
    exports: Object.fromEntries(Object.entries(full.exports).filter(([entry]) => entry !== "./node")),
    peerDependencies,
    peerDependenciesMeta: Object.fromEntries(Object.keys(peerDependencies).map((name) => [name, { optional: true }])),
  };
}

/**
 * The declarations that the entries lead to.
 * @param {Record<string, { types?: string }>} entries
 */
function declarationsOf(entries) {
  const files = new Set(Object.values(entries).flatMap(({ types }) => (types ? [join(types)] : [])));
  for (const file of files) {
    for (const [, path] of readFileSync(join(root, file), "utf8").matchAll(/"(\.\.?\/[^"]+)\.ts"/g)) {
      files.add(join(dirname(file), `${path}.d.ts`));
    }
  }
  return files;
}

installPackages();
run(process.execPath, ["script/prepare.mjs"]);
const folder = mkdtempSync(join(tmpdir(), "dws-lite-"));
try {
  for (const name of ["dist", "skills", "Dockerfile", ".dockerignore", "LICENSE", "README.md"]) {
    const filter = (/** @type {string} */ path) => !LEFT_OUT.test(relative(root, path));
    cpSync(join(root, name), join(folder, name), { recursive: true, filter });
  }
  const lite = manifest();
  for (const file of declarationsOf(lite.exports)) cpSync(join(root, file), join(folder, file));
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(lite, null, 2)}\n`);
  run("npm", ["pack", folder, "--loglevel=warn", ...process.argv.slice(2)]);
} finally {
  rmSync(folder, { recursive: true });
}
