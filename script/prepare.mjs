/** Builds all that is published. npm runs this before it packs, and when it installs from git. */
import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { root } from "./build/root.mjs";
import { installPackages } from "./setup.mjs";

const tsc = join(root, "node_modules/typescript/bin/tsc");

if (process.env.npm_command === "pack" || process.env.npm_command === "publish") installPackages();
if (!existsSync(tsc)) {
  console.error("Nothing was built, because the development packages are not installed.");
  process.exit(0);
}

const { bundle } = await import("./build/bundle.mjs");
const { notices } = await import("./build/notices.mjs");
const { bundlePage } = await import("./build/page-source.mjs");
const { bundleShell } = await import("./build/shell-source.mjs");

const inputs = [...(await bundle()), ...(await bundleShell()).inputs, ...(await bundlePage()).inputs];
// The checkout itself may lie inside a node_modules folder.
const foreign = inputs.filter((input) => relative(root, input).includes("node_modules/"));
writeFileSync(join(root, "dist/THIRD-PARTY-NOTICES.txt"), notices(foreign));

const declared = spawnSync(process.execPath, [tsc, "-p", "tsconfig.types.json"], { cwd: root, stdio: "inherit" });
process.exitCode = declared.status ?? 1;
