import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { root } from "./build/root.mjs";
import { buildSqlite, installPackages } from "./setup.mjs";

installPackages();
if (!buildSqlite()) process.exit(1);

const vitest = [join(root, "node_modules/vitest/vitest.mjs"), "run", ...process.argv.slice(2)];
process.exitCode = spawnSync(process.execPath, vitest, { cwd: root, stdio: "inherit" }).status ?? 1;
