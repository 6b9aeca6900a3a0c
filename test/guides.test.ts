/** Each guide, on the checkout's build. test/slow/package.slow.ts follows them from the packed file. */
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { root } from "../script/build/root.mjs";
import { follow, GUIDES } from "./guides-run.ts";
import { dwsPath } from "./harness/child.ts";

const NPX = `npx() {
  case $1 in
    dws) node "${dwsPath}" "\${@:2}" ;;
    wrangler) node "${root}/node_modules/wrangler/bin/wrangler.js" "\${@:2}" ;;
    *) return 127 ;;
  esac
}`;

test.each(GUIDES)("%s works as it is written", { timeout: 180_000 }, async (guide) => {
  const project = mkdtempSync(join(tmpdir(), "dws-guide-"));
  onTestFinished(() => rmSync(project, { recursive: true }));
  mkdirSync(join(project, "node_modules"));
  symlinkSync(root, join(project, "node_modules/durable-workspace"));
  await follow(guide, project, NPX);
});
