import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";

const value = (path: string) => `import { x } from "../../${path}"; export const y = x;`;
const type = (path: string) => `import type { X } from "../../${path}"; export type Y = X;`;

const TARGETS = ["dofs", "vfs", "wsd", "history", "bash", "workspace"].map((name) => `${name}/src/index.ts`);

/** Each file under packages/, its text, and the rule that it breaks. */
const CASES: [file: string, text: string, rule?: string][] = [
  ["vfs/src/down.ts", value("dofs/src/index.ts")],
  ["cli/src/public.ts", type("workspace/src/index.ts")],
  ["dofs/src/up.ts", value("vfs/src/index.ts"), "only-from-below"],
  ["dofs/src/up-type.ts", type("vfs/src/index.ts"), "only-from-below"],
  ["dofs/src/up-inline.ts", 'export type Y = import("../../vfs/src/index.ts").X;', "only-from-below"],
  ["dofs/src/up-late.ts", 'export const y = import("../../vfs/src/index.ts");', "only-from-below"],
  ["archive/src/feature.ts", type("history/src/index.ts"), "only-from-below"],
  ["container/src/backend.ts", value("bash/src/index.ts"), "only-from-below"],
  ["history/src/daemon.ts", value("wsd/src/index.ts"), "only-from-below"],
  ["wsd/src/object.ts", value("vfs/src/index.ts"), "only-from-below"],
  ["vfs/src/fixture.ts", value("dofs/test/fixture.ts"), "only-from-below"],
  ["agent/src/private.ts", type("history/src/index.ts"), "only-the-public-api"],
  ["inspector/src/private.tsx", value("dofs/src/index.ts"), "only-the-public-api"],
  ["vfs/src/by-name.ts", 'export * from "durable-workspace";', "unresolved"],
  ["exec/src/a.ts", 'import type { B } from "./b.ts"; export type A = B[];', "no-cycle"],
  ["exec/src/b.ts", 'import type { A } from "./a.ts"; export type B = { a: A };'],
  ["stray/src/alone.ts", "export const x = 1;", "package-in-no-layer"],
];

test("the check of layers fails on each kind of bad import, and on no good one", () => {
  const folder = mkdtempSync(join(tmpdir(), "dws-layers-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const targets = [...TARGETS, "dofs/test/fixture.ts"].map((file) => [file, "export const x = 1; export type X = 1;"]);
  for (const [file, text] of [...targets, ...CASES]) {
    const path = join(folder, "packages", file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }

  const { status, stdout } = spawnSync(
    resolve("node_modules/.bin/depcruise"),
    ["packages/*/src", "--config", resolve(".dependency-cruiser.mjs")],
    { cwd: folder, encoding: "utf8", env: { ...process.env, NO_COLOR: "1", FORCE_COLOR: undefined } },
  );

  const found = [...stdout.matchAll(/error ([\w-]+): packages\/(\S+)/g)].map(([, rule, file]) => `${file} ${rule}`);
  expect(found.sort()).toEqual(CASES.flatMap(([file, , rule]) => (rule ? [`${file} ${rule}`] : [])).sort());
  expect(status).toBe(found.length);
});
