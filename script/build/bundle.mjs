import { chmod, copyFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { daemonPackage } from "./daemon-package.mjs";
import { bundleNodeLibrary } from "./node-library.mjs";
import { root } from "./root.mjs";
import { nodeEntries, nodeOptions, shellScripts, workerdEntries, workerdOptions } from "./targets.mjs";

const dist = join(root, "dist");

/**
 * Builds all of dist/ but the declarations.
 * @returns {Promise<string[]>} the files that went into the workerd bundles and the Node library
 */
export async function bundle() {
  await rm(dist, { recursive: true, force: true });
  const [workerd, node, libraryInputs] = await Promise.all([
    build({
      ...workerdOptions(),
      // The loop calls the application's own copy of the AI SDK.
      external: [...(workerdOptions().external ?? []), "ai"],
      entryPoints: workerdEntries,
      outdir: "dist/workerd",
      splitting: true,
      metafile: true,
    }),
    build({ ...nodeOptions(), entryPoints: nodeEntries, outdir: "dist", splitting: true, metafile: true }),
    bundleNodeLibrary(),
  ]);
  await writeFile(join(dist, "wsd-package.json"), daemonPackage(node.metafile.outputs));
  for (const script of shellScripts) {
    await copyFile(join(root, script), join(dist, basename(script)));
    await chmod(join(dist, basename(script)), 0o755);
  }
  return Object.keys(workerd.metafile.inputs)
    .map((input) => join(root, input))
    .concat(libraryInputs);
}
