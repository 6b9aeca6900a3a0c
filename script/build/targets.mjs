/** What is built, and the esbuild settings for each of the two runtimes. */
import { pageSourcePlugin } from "./page-source.mjs";
import { root } from "./root.mjs";
import { shellSourcePlugin } from "./shell-source.mjs";

/** Output name under dist/, to source. */
export const nodeEntries = {
  dws: "packages/cli/src/main.ts",
  wsd: "packages/wsd/src/main.ts",
  "wsd-fuse": "packages/wsd/src/fuse/thread.ts",
  "wsd-libfuse": "packages/wsd/src/libfuse/process.ts",
};

/** Output name under dist/workerd/, to source. */
export const workerdEntries = {
  index: "packages/workspace/src/index.ts",
  "backends/worker": "packages/bash/src/worker/index.ts",
  "backends/container": "packages/container/src/index.ts",
  agent: "packages/agent/src/index.ts",
  "agent/mcp": "packages/agent/src/mcp.ts",
  "agent/ai-sdk": "packages/agent/src/adapters/ai-sdk.ts",
  "agent/think": "packages/agent/src/adapters/think.ts",
  "agent/openai": "packages/agent/src/adapters/openai/index.ts",
  "agent/mastra": "packages/agent/src/adapters/mastra/index.ts",
  "agent/deepagents": "packages/agent/src/adapters/deepagents.ts",
  "agent/waterflow": "packages/agent/src/adapters/waterflow.ts",
  client: "packages/inspector/src/client/index.ts",
  loop: "packages/loop/src/index.ts",
  serve: "packages/cli/src/worker/index.ts",
};

/** Copied into dist/ as they are. */
export const shellScripts = ["packages/cli/src/runtime/workerd.sh", "packages/cli/src/runtime/daemon-guard.sh"];

/** @type {import("esbuild").BuildOptions} */
const common = { absWorkingDir: root, bundle: true, format: "esm", logLevel: "warning" };

/**
 * Every output lies directly in one folder, so `new URL("./wsd-fuse.js", import.meta.url)` holds in any of them.
 * @returns {import("esbuild").BuildOptions}
 */
export function nodeOptions() {
  return { ...common, platform: "node", target: "node20.19", packages: "external", plugins: [pageSourcePlugin()] };
}

/** @returns {import("esbuild").BuildOptions} */
export function workerdOptions() {
  return {
    ...common,
    platform: "neutral",
    target: "es2023",
    conditions: ["workerd", "worker", "import"],
    mainFields: ["module", "main"],
    // The last two are optional peers, each imported by its own adapter alone.
    external: ["cloudflare:*", "node:*", "@mastra/core/*", "@openai/agents-core/*"],
    // workerd compiles wasm only when it is a module of its own.
    loader: { ".wasm": "copy" },
    assetNames: "[name]",
    plugins: [shellSourcePlugin(), pageSourcePlugin(), onlyEnglish()],
  };
}

/**
 * Zod's messages in sixty languages are a quarter of a megabyte that every object would load, and nothing can select one.
 * @returns {import("esbuild").Plugin}
 */
function onlyEnglish() {
  return {
    name: "only-english",
    setup(plugin) {
      plugin.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
        contents: 'export { default as en } from "./en.js";',
      }));
    },
  };
}
