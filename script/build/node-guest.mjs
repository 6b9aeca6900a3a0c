/** Bundles what the worker shell's `node` runs inside QuickJS before a script: Node's modules and globals. */
import { createRequire } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { root } from "./root.mjs";

const { resolve } = createRequire(import.meta.url);
const GUEST = join(root, "packages/languages/src/node/guest");

/** The libraries that stand in for Node's own modules, and what those libraries ask for. */
const aliases = () => ({
  buffer: resolve("buffer-6/index.js"),
  events: resolve("events/events.js"),
  stream: resolve("readable-stream-4/lib/ours/browser.js"),
  string_decoder: resolve("string_decoder/lib/string_decoder.js"),
  // As an ES module it is WebAssembly.
  "cjs-module-lexer": resolve("cjs-module-lexer"),
  "safe-buffer": resolve("buffer-6/index.js"),
  "abort-controller": join(GUEST, "abort.ts"),
  "process/": join(GUEST, "next-tick.ts"),
});

/** @type {Promise<{ source: string, inputs: string[] }> | undefined} */
let bundled;

export function bundleGuest() {
  bundled ??= build({
    absWorkingDir: root,
    entryPoints: [join(GUEST, "main.ts")],
    bundle: true,
    write: false,
    metafile: true,
    minify: true,
    // Scripts see the names of classes and functions.
    keepNames: true,
    format: "iife",
    target: "es2023",
    platform: "browser",
    logLevel: "silent",
    plugins: [
      {
        name: "aliases",
        setup(plugin) {
          const paths = new Map(Object.entries(aliases()));
          plugin.onResolve({ filter: /^[a-z]/ }, ({ path }) => ({ path: paths.get(path.replace(/^node:/, "")) }));
        },
      },
    ],
  }).then(({ outputFiles, metafile }) => ({
    source: outputFiles[0]?.text ?? "",
    inputs: Object.keys(metafile.inputs).map((input) => join(root, input)),
  }));
  return bundled;
}
