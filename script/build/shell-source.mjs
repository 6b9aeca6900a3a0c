/** Bundles the worker backend's shell, and supplies it as strings for the `LOADER` binding. */
import { createHash } from "node:crypto";
import { basename, join } from "node:path";
import { fileURLToPath, URL } from "node:url";
import { build } from "esbuild";
import { packedWasm, programsPlugin } from "./programs.mjs";

const MODULE = /^virtual:shell-source$/;
const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const ENTRY = "packages/bash/src/worker/isolate.ts";

/** just-bash reaches these only from commands that the shell leaves out, and some of them weigh megabytes. */
const UNUSED = /^(@mongodb-js\/zstd|node-liblzma|sql\.js|run|typescript|guarded-fetch)$/;

/**
 * Each `import()` becomes a module of its own, which the Dynamic Worker evaluates when a command first needs it.
 * @returns {Promise<{ scripts: Record<string, string>, wasm: Record<string, string>, inputs: string[] }>}
 */
export async function bundleShell() {
  const programs = programsPlugin("workerd");
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: { shell: ENTRY },
    outdir: "shell",
    splitting: true,
    bundle: true,
    write: false,
    metafile: true,
    minify: true,
    format: "esm",
    target: "es2023",
    platform: "neutral",
    conditions: ["workerd", "worker", "import"],
    mainFields: ["module", "main"],
    external: ["node:*", "cloudflare:*"],
    // workerd leaves it undefined, and just-bash hands it to createRequire while it loads.
    define: { "import.meta.url": '"file:///shell.js"' },
    plugins: [onlyConverters(), leaveOutUnused(), programs.plugin],
    logLevel: "silent",
  });
  const inputs = Object.keys(metafile.inputs).filter((input) => !/^\w+:/.test(input));
  const packed = await Promise.all(
    [...programs.used].sort().map(async (name) => [`${name}.wasm`, await packedWasm(name)]),
  );
  return {
    scripts: Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text])),
    wasm: Object.fromEntries(packed),
    inputs: [...inputs.map((input) => join(ROOT, input)), ...programs.inputs],
  };
}

/** @type {Promise<string> | undefined} */
let bundled;

/** The JSON of the shell's modules, with their SHA-256 for the loader's id. A process bundles it once. */
export function shellModule() {
  bundled ??= bundleShell().then(({ scripts, wasm }) => {
    const digest = createHash("sha256")
      .update(JSON.stringify([scripts, wasm]))
      .digest("hex");
    return JSON.stringify({ scripts, wasm, digest });
  });
  return bundled;
}

/**
 * Resolves `virtual:shell-source` to `shellModule()`.
 * @returns {import("esbuild").Plugin}
 */
export function shellSourcePlugin() {
  return {
    name: "shell-source",
    setup(plugin) {
      plugin.onResolve({ filter: MODULE }, ({ path }) => ({ path, namespace: "shell-source" }));
      plugin.onLoad({ filter: MODULE, namespace: "shell-source" }, async () => ({
        contents: await shellModule(),
        loader: "json",
      }));
    },
  };
}

/**
 * just-bash imports each of its tools when it is first run. The shell runs only two of them.
 * @returns {import("esbuild").Plugin}
 */
export function onlyConverters() {
  return {
    name: "only-converters",
    setup(plugin) {
      plugin.onResolve({ filter: /^\.\/chunks\// }, ({ path, importer, kind }) => {
        const isTool = kind === "dynamic-import" && importer.includes("just-bash");
        return isTool && !/xan|html-to-markdown/.test(path) ? { path: "this tool", namespace: "unused" } : undefined;
      });
    },
  };
}

/** @returns {import("esbuild").Plugin} */
export function leaveOutUnused() {
  return {
    name: "leave-out-unused",
    setup(plugin) {
      plugin.onResolve({ filter: UNUSED }, ({ path }) => ({ path, namespace: "unused" }));
      plugin.onLoad({ filter: /./, namespace: "unused" }, ({ path }) => ({
        contents: `module.exports = {}; throw new Error(${JSON.stringify(`${path} is not part of the worker shell`)});`,
      }));
    },
  };
}
