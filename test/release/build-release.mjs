/** Builds the released commit from this repository's history, with the packages that its own lockfile names. */
import { execFile, spawnSync } from "node:child_process";
import { cp, mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { root } from "../../script/build/root.mjs";

export const RELEASE = "3e25b0c";

const SQLITE = "node_modules/better-sqlite3";
const ADDON = `${SQLITE}/build/Release/better_sqlite3.node`;

/** False in a shallow clone, and in a copy with no .git. */
export const hasRelease = () => spawnSync("git", ["cat-file", "-e", `${RELEASE}^{commit}`], { cwd: root }).status === 0;

const sqliteVersion = async (checkout) => JSON.parse(await readFile(join(checkout, SQLITE, "package.json"))).version;

/** Leaves a checkout in `folder`, with its commands and declarations in dist/. */
export async function buildRelease(folder) {
  const run = (command, ...args) => promisify(execFile)(command, args, { cwd: folder });
  const setUp = (call) => run(process.execPath, "-e", `import("./script/setup.mjs").then((setup) => ${call})`);
  await mkdir(folder, { recursive: true });
  await run("bash", "-o", "pipefail", "-c", 'git -C "$0" archive "$1" | tar -x', root, RELEASE);
  await setUp("setup.installPackages()");
  // Compiling the addon takes minutes, and this checkout has done it already.
  if ((await sqliteVersion(folder)) === (await sqliteVersion(root))) await cp(join(root, ADDON), join(folder, ADDON));
  await setUp("setup.buildSqlite() || process.exit(1)");
  await run(process.execPath, "script/prepare.mjs");
}
