import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { root } from "./root.mjs";

/** Where libfuse could mount, so can the `kernel` driver. */
const LEFT_OUT = ["fuse-native"];
/** `ws` masks frames with it if it is there, and byte by byte otherwise. */
const FOUND_AT_RUN_TIME = ["bufferutil"];

/**
 * The package.json of the image's /opt/wsd: only what the daemon imports, at the locked versions.
 * @param {import("esbuild").Metafile["outputs"]} outputs
 */
export function daemonPackage(outputs) {
  const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"));
  const files = new Set(Object.keys(outputs).filter((file) => /^dist\/wsd(-[a-z]+)*\.js$/.test(file)));
  const names = new Set(FOUND_AT_RUN_TIME);
  for (const file of files) {
    for (const { path, external } of outputs[file]?.imports ?? []) {
      if (!external) files.add(path);
      else if (!isBuiltin(path)) names.add(/^(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? path);
    }
  }
  const wanted = [...names].filter((name) => !LEFT_OUT.includes(name)).sort();
  const dependencies = Object.fromEntries(wanted.map((name) => [name, packages[`node_modules/${name}`].version]));
  return `${JSON.stringify({ private: true, type: "module", dependencies }, null, 2)}\n`;
}
