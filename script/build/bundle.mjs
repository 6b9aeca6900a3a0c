import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { nodeEntries, nodeOptions, root, workerdEntries, workerdOptions } from "./targets.mjs";

/** @param {Record<string, string>} entries */
function present(entries) {
  return Object.fromEntries(
    Object.entries(entries).filter(([, source]) => {
      if (existsSync(join(root, source))) return true;
      console.warn(`skipped ${source}: no such file`);
      return false;
    }),
  );
}

/** Builds all the JavaScript in dist/. */
export async function bundle() {
  await rm(join(root, "dist"), { recursive: true, force: true });
  await Promise.all([
    build({ ...nodeOptions(), entryPoints: present(nodeEntries), outdir: "dist", splitting: true }),
    build({
      ...(await workerdOptions()),
      entryPoints: present(workerdEntries),
      outdir: "dist/workerd",
      splitting: true,
    }),
  ]);
}
