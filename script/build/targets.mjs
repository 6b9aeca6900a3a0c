/** What is built, and the esbuild settings for each of the two runtimes. */
import { existsSync } from "node:fs";
import { fileURLToPath, URL } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** Output name under dist/, to source. */
export const nodeEntries = {
  dws: "packages/cli/src/main.ts",
  wsd: "packages/wsd/src/main.ts",
  "wsd-fuse": "packages/wsd/src/fuse/thread.ts",
};

/** Output name under dist/workerd/, to source. */
export const workerdEntries = {
  index: "packages/workspace/src/index.ts",
  "backends/worker": "packages/workspace/src/backends/worker/index.ts",
  serve: "packages/cli/src/worker/index.ts",
};

/** @type {import("esbuild").BuildOptions} */
const common = { absWorkingDir: root, bundle: true, format: "esm", logLevel: "warning" };

/**
 * Every output lies directly in one folder, so `new URL("./wsd-fuse.js", import.meta.url)` holds in any of them.
 * @returns {import("esbuild").BuildOptions}
 */
export function nodeOptions() {
  return { ...common, platform: "node", target: "node20.19", packages: "external" };
}

/** @returns {Promise<import("esbuild").BuildOptions>} */
export async function workerdOptions() {
  const shellSource = new URL("./shell-source.mjs", import.meta.url);
  return {
    ...common,
    platform: "neutral",
    target: "es2023",
    conditions: ["workerd", "worker", "import"],
    mainFields: ["module", "main"],
    external: ["cloudflare:*", "node:*"],
    // workerd compiles wasm only when it is a module of its own.
    loader: { ".wasm": "copy" },
    assetNames: "[name]",
    plugins: existsSync(shellSource) ? [(await import(shellSource.href)).shellSourcePlugin()] : [],
  };
}
