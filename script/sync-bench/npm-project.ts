/** The npm tree: a web application with its tools, the same as in fs-bench.sh. */
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { bash } from "../../test/harness/child.ts";

export const NPM_FLAGS =
  "--prefer-offline --omit-lockfile-registry-resolved=false --ignore-scripts --no-audit --no-fund --loglevel=error";
const NPM_PACKAGES =
  "typescript@5.4 eslint@8 jest@29 webpack@5 @babel/preset-env@7 express@4 react@18 react-dom@18 rxjs@7 lodash@4 date-fns@2 ramda@0.29";

let installed: Promise<string> | undefined;

async function install(): Promise<string> {
  const given = process.env.PROJECT && resolve(process.env.PROJECT);
  if (given && existsSync(join(given, "node_modules"))) return given;
  const folder = mkdtempSync(join(tmpdir(), "dws-bench-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  if (given) await bash(`cp ${given}/package{,-lock}.json .; npm ci ${NPM_FLAGS}`, folder);
  else await bash(`echo {} > package.json; npm install ${NPM_FLAGS} ${NPM_PACKAGES}`, folder);
  return folder;
}

/** A local folder with package.json, its lockfile and node_modules. Measurements share it, and only read it. */
export function npmProject(): Promise<string> {
  installed ??= install();
  return installed;
}
