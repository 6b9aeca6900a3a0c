import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { root } from "../../../script/build/root.mjs";
import { run } from "../../../test/harness/child.ts";
import { startModel } from "../../../test/harness/model-server.ts";
import { needs } from "../../../test/harness/needs.ts";
import { DRIVERS } from "../../workspace/test/node/runtimes.ts";

const folder = mkdtempSync(join(tmpdir(), "dws-loop-"));
afterAll(() => rmSync(folder, { recursive: true }));

const command = "echo one >> log; until [ -e go ]; do sleep 0.01; done; echo two >> log";

for (const [driver, runtime, missing] of DRIVERS) {
  test.runIf(needs(runtime !== undefined, missing))(
    `on ${driver}, a turn outlasts SIGKILL, as do objects and values`,
    async () => {
      const model = await startModel(({ step }) =>
        step === 0 ? { calls: [["exec", { command }]] } : { text: "done" },
      );
      onTestFinished(() => model.stop());
      const args = [
        join(import.meta.dirname, "use-loop.mjs"),
        join(mkdtempSync(join(folder, "db-")), "ws.db"),
        driver,
        model.url,
      ];
      const first = await run(runtime, [...args, "first"]);
      expect(first.signal, first.stderr).toBe("SIGKILL");
      const { stdout, stderr } = await run(runtime, [...args, "second"]);
      expect(stdout, stderr).toBe(`${JSON.stringify(["done", "one\ntwo\n"])}\n`);
      expect(model.requests.map(({ step }) => step)).toEqual([0, 1]);
    },
  );
}

test("the entry bundles where the AI SDK is not installed, and imports nothing from Node", async () => {
  cpSync(join(root, "dist/workerd"), join(folder, "copy"), {
    recursive: true,
    filter: (path) => !path.endsWith(".wasm"),
  });
  const entryPoints = [join(folder, "copy/loop.js")];
  const { metafile } = await build({ entryPoints, bundle: true, write: false, metafile: true, format: "esm" });
  expect(Object.values(metafile.outputs).flatMap(({ imports }) => imports.map(({ path }) => path))).toEqual(["ai"]);
});
