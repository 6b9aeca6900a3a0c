/** Builds durable-workspace/node, which carries the worker shell and so cannot leave every package external. */
import { copyFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { pageSourcePlugin } from "./page-source.mjs";
import { programsPlugin, wasmFile } from "./programs.mjs";
import { root } from "./root.mjs";
import { leaveOutUnused, onlyConverters } from "./shell-source.mjs";
import { nodeOptions } from "./targets.mjs";

const WASM = join(root, "node_modules/blake3-wasm/esm/wasm/blake3.wasm");
/** Some of just-bash's dependencies are CommonJS, and require Node's own modules. */
const REQUIRE =
  'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);';

/** @param {string} folder */
async function dependenciesOf(folder) {
  return Object.keys(JSON.parse(await readFile(join(folder, "package.json"), "utf8")).dependencies);
}

/** @returns {Promise<string[]>} the files that went into dist/node.js and dist/node/ */
export async function bundleNodeLibrary() {
  const [ours, bash] = await Promise.all([dependenciesOf(root), dependenciesOf(join(root, "node_modules/just-bash"))]);
  const programs = programsPlugin("node");
  const { metafile } = await build({
    ...nodeOptions(),
    packages: "bundle",
    // just-bash may need another version of a package than we do.
    external: ours.filter((name) => !bash.includes(name)),
    entryPoints: { node: "packages/workspace/src/node/index.ts" },
    outdir: "dist",
    chunkNames: "node/[name]-[hash]",
    splitting: true,
    metafile: true,
    banner: { js: REQUIRE },
    plugins: [onlyConverters(), leaveOutUnused(), pageSourcePlugin(), programs.plugin],
  });
  await copyFile(WASM, join(root, "dist/node/blake3.wasm"));
  const copy = async (/** @type {string} */ name) =>
    copyFile(await wasmFile(name), join(root, `dist/node/${name}.wasm`));
  await Promise.all([...programs.used].map(copy));
  const inputs = Object.keys(metafile.inputs).filter((input) => !input.includes(":"));
  return [WASM, ...programs.inputs, ...inputs.map((input) => join(root, input))];
}
