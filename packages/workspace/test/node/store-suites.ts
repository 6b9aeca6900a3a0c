import { expect, test } from "vitest";
import { root } from "../../../../script/build/root.mjs";
import { run } from "../../../../test/harness/child.ts";
import { needs } from "../../../../test/harness/needs.ts";
import { DRIVERS } from "./runtimes.ts";

const SUITES = [
  ...["store", "history", "history-model", "upkeep"].map((name) => `./packages/dofs/test/${name}.test.ts`),
  "./test/conformance/store-sqlite.test.ts",
];
const HERE = "./packages/workspace/test/node";
const VITEST = ["node_modules/vitest/vitest.mjs", "run", "--root", ".", "--config", `${HERE}/vitest.config.mjs`];
/** Bun's own runner takes tests that are written for Vitest. */
const BUN_TEST = ["test", "--timeout", "120000", "--preload", `${HERE}/on-driver.ts`];

/** Declares a test for each SQLite driver. `env` sets how many seeds the suites take, and `only` picks tests by name. */
export function storeSuitesOnEachDriver({ env = {}, only = "." } = {}): void {
  for (const [driver, runtime, missing] of DRIVERS) {
    test.runIf(needs(runtime !== undefined, missing))(
      `the store's suite and the conformance suite pass on ${driver}`,
      { timeout: 300_000 },
      async () => {
        const args = [...(driver === "bun:sqlite" ? BUN_TEST : VITEST), "-t", only, ...SUITES];
        const { code, stdout, stderr } = await run(runtime, args, {
          cwd: root,
          env: { ...env, DWS_TEST_DRIVER: driver, NO_COLOR: "1" },
        });
        expect(code, stdout + stderr).toBe(0);
        expect(stdout + stderr).toContain(`opened ${driver}`);
        expect(
          Number(
            /(\d+) pass\b|Tests +(\d+) passed/
              .exec(stdout + stderr)
              ?.slice(1)
              .join(""),
          ),
        ).toBeGreaterThan(70);
      },
    );
  }
}
