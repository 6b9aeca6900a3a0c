/**
 * Supplies what `jq` and `node` import from outside the source: see packages/languages/src/wasm/programs.d.ts.
 * Each of the three ways to run the shell gets WebAssembly differently, and that is all that differs between them.
 */
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { deflate } from "node:zlib";
import { bundleGuest } from "./node-guest.mjs";
import { root } from "./root.mjs";

const { resolve } = createRequire(import.meta.url);
const CACHE = join(root, "node_modules/.cache/durable-workspace");
const INSTRUMENT = join(root, "script/build/wasm/instrument.mjs");
const MODULE = /^virtual:(wasm\/\w+|node-guest)$/;

/** @type {Record<string, () => string>} */
const SOURCES = {
  jq: () => join(dirname(resolve("jq-wasm")), "build/jq.wasm"),
  quickjs: () => resolve("@jitl/quickjs-wasmfile-release-sync/wasm"),
};

/** The number of the function that each call in JavaScript goes through, `JS_CallInternal`. @type {Record<string, string[]>} */
const RECURSIVE = { quickjs: ["221"] };

/** @type {Map<string, Promise<string>>} */
const making = new Map();

/**
 * The path of a file that is made once for the same inputs, even by several builds at a time.
 * @param {string} name @param {string[]} inputs @param {(path: string) => Promise<unknown>} make
 */
async function cached(name, inputs, make) {
  const hash = createHash("sha256");
  for (const input of inputs) hash.update(await readFile(input));
  const path = join(CACHE, `${hash.digest("hex").slice(0, 16)}-${name}`);
  const build = async () => {
    if (existsSync(path)) return path;
    await mkdir(CACHE, { recursive: true });
    await make(`${path}.${process.pid}`);
    await rename(`${path}.${process.pid}`, path);
    return path;
  };
  const result = making.get(path) ?? build();
  making.set(path, result);
  return result;
}

/** @param {string} name @returns {Promise<string>} the path of the program, instrumented */
export function wasmFile(name) {
  const source = SOURCES[name]?.();
  if (!source) throw new Error(`there is no WebAssembly program called ${name}`);
  const recipe = [INSTRUMENT, join(dirname(INSTRUMENT), "metering.mjs"), resolve("binaryen/package.json")];
  return cached(`${name}.wasm`, [source, ...recipe], (path) =>
    promisify(execFile)(process.execPath, [INSTRUMENT, source, path, ...(RECURSIVE[name] ?? [])]),
  );
}

/** Base64 alone would weigh a third more in a Worker's gzipped size. @param {string} name */
export async function packedWasm(name) {
  return (await promisify(deflate)(await readFile(await wasmFile(name)), { level: 9 })).toString("base64");
}

/** @param {string} path an expression */
const compileFrom = (path) =>
  `import { readFile } from "node:fs/promises"; export default await WebAssembly.compile(await readFile(${path}));`;

const guestModule = async () => `export default ${JSON.stringify((await bundleGuest()).source)};`;

/**
 * For esbuild. The caller puts each program of `used` beside the chunks, as NAME.wasm.
 * @param {"workerd" | "node"} runtime
 * @returns {{ plugin: import("esbuild").Plugin, used: Set<string>, inputs: string[] }}
 */
export function programsPlugin(runtime) {
  const used = new Set();
  /** @type {string[]} */
  const inputs = [];
  /** @type {import("esbuild").Plugin} */
  const plugin = {
    name: "programs",
    setup(plugin) {
      plugin.onResolve({ filter: MODULE }, ({ path }) => ({ path, namespace: "program" }));
      plugin.onResolve({ filter: /\.wasm$/, namespace: "program" }, ({ path }) => ({ path, external: true }));
      plugin.onLoad({ filter: MODULE, namespace: "program" }, async ({ path }) => {
        const name = path.split("/")[1];
        inputs.push(...(name ? [SOURCES[name]?.() ?? ""] : (await bundleGuest()).inputs));
        if (!name) return { contents: await guestModule() };
        used.add(name);
        const file = JSON.stringify(`./${name}.wasm`);
        if (runtime === "workerd") return { contents: `export { default } from ${file};` };
        return { contents: compileFrom(`new URL(${file}, import.meta.url)`) };
      });
    },
  };
  return { plugin, used, inputs };
}

/** For Vitest, whose tests run the shell from its source. @returns {import("vitest/config").Plugin} */
export function programsForTests() {
  return {
    name: "programs",
    resolveId: (id) => (MODULE.test(id) ? `\0${id}` : undefined),
    async load(id) {
      if (!id.startsWith("\0") || !MODULE.test(id.slice(1))) return undefined;
      const name = id.split("/")[1];
      return name ? compileFrom(JSON.stringify(await wasmFile(name))) : guestModule();
    },
  };
}
