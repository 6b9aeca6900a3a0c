import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    setupFiles: "packages/workspace/test/node/on-driver.ts",
    testTimeout: 120_000,
    isolate: false,
    maxWorkers: 1,
  },
});
