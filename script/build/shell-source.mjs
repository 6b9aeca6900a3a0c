/** Bundles the worker backend's shell, and supplies it as a string for the `LOADER` binding. */
import { createHash } from "node:crypto";
import { fileURLToPath, URL } from "node:url";
import { build } from "esbuild";
import { justBashPatches } from "./just-bash-patches.mjs";

const MODULE = /^virtual:shell-source$/;
const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const ENTRY = "packages/bash/src/worker/isolate.ts";

/** just-bash reaches these only from commands that the shell leaves out, and some of them weigh megabytes. */
const UNUSED = /^(@mongodb-js\/zstd|node-liblzma|sql\.js|run|typescript|guarded-fetch)$/;

/** @returns {Promise<{ source: string, inputs: string[] }>} the shell as one ES module, and the files in it */
export async function bundleShell() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [ENTRY],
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
    plugins: [justBashPatches(), leaveOutUnused()],
    logLevel: "silent",
  });
  const inputs = Object.keys(metafile.inputs).filter((input) => !input.startsWith("unused:"));
  return { source: outputFiles[0]?.text ?? "", inputs: inputs.map((input) => `${ROOT}${input}`) };
}

/** @type {Promise<string> | undefined} */
let bundled;

/** The JSON of `{ source, digest }`: the bundle, and its SHA-256 for the loader's id. A process bundles it once. */
export function shellModule() {
  bundled ??= bundleShell().then(({ source }) =>
    JSON.stringify({ source, digest: createHash("sha256").update(source).digest("hex") }),
  );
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
