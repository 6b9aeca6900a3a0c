/** Makes a fresh clone ready to run. It imports only Node's own modules, and does nothing that is already done. */
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { root } from "./build/root.mjs";

/** @typedef {Record<string, { version?: string, optional?: boolean }>} LockedPackages */

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/**
 * Runs npm under this Node, whichever comes first on the PATH.
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 */
function npm(args, env) {
  const PATH = `${dirname(process.execPath)}${delimiter}${process.env.PATH}`;
  const options = { cwd: root, env: { ...process.env, PATH, ...env } };
  // npm's output goes to stderr, which keeps stdout clean for `npm pack --json`.
  return spawnSync("npm", args, { ...options, stdio: ["ignore", 2, 2] }).status === 0;
}

/**
 * @param {string} path
 * @returns {LockedPackages}
 */
const packagesIn = (path) => JSON.parse(readFileSync(join(root, path), "utf8")).packages;

function matchesLockfile() {
  if (!existsSync(join(root, "node_modules/.package-lock.json"))) return false;
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(([path, { version, optional }]) =>
    installed[path] ? installed[path].version === version : path === "" || optional,
  );
}

export function installPackages() {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19)) fail(`Node 20.19 or later is needed; this is ${process.version}.`);
  if (matchesLockfile()) return;
  console.error("Installing packages...");
  // Only better-sqlite3 needs its install script, and some of just-bash's optional addons compile for a long time.
  const flags = ["--ignore-scripts", "--include=dev", "--include=optional", "--no-audit", "--no-fund"];
  // `npm ci` would throw away an addon that is already compiled.
  const install = existsSync(join(root, "node_modules")) ? ["install", "--no-save"] : ["ci"];
  if (!npm([...install, ...flags, "--dry-run=false", "--loglevel=error"])) {
    fail(`\`npm ${install[0]}\` failed; its output is above.`);
  }
}

/** In a child process, since an addon built for another Node can crash the one that loads it. */
function sqliteLoads() {
  const probe = 'new (require("better-sqlite3"))(":memory:").close()';
  return spawnSync(process.execPath, ["-e", probe], { cwd: root, stdio: "ignore" }).status === 0;
}

/** Builds better-sqlite3 for this Node, unless it loads already. Says whether it loads. */
export function buildSqlite() {
  if (sqliteLoads()) return true;
  console.error("Setting up better-sqlite3. With no prebuilt binary to download, it compiles for about two minutes...");
  // This Node's own headers need no download, and a configured `nodedir` may hold another version's.
  const prefix = dirname(dirname(realpathSync(process.execPath)));
  const headers = existsSync(join(prefix, "include/node/common.gypi")) && { npm_config_nodedir: prefix };
  npm(["rebuild", "better-sqlite3", "--ignore-scripts=false"], { JOBS: "max", ...headers });
  if (sqliteLoads()) return true;
  console.error("better-sqlite3 did not build. It needs python3, make and a C++ compiler.");
  return false;
}
