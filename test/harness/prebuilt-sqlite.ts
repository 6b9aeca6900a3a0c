import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../script/build/root.mjs";
import { bash } from "./child.ts";

/** Packs the checkout's addon into `folder`. With this environment, an install takes that, and neither downloads nor compiles. */
export async function prebuiltSqlite(folder: string): Promise<Record<string, string>> {
  const { version } = JSON.parse(readFileSync(join(root, "node_modules/better-sqlite3/package.json"), "utf8"));
  const asset = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  await bash(`tar -czhf "${folder}/${asset}" -C node_modules/better-sqlite3 build/Release/better_sqlite3.node`, root);
  return { npm_config_better_sqlite3_local_prebuilds: folder };
}
