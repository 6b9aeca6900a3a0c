import { defineConfig } from "vitest/config";
import quick from "./vitest.config.mjs";

export default defineConfig({
  plugins: quick.plugins,
  test: {
    ...quick.test,
    include: ["test/slow/**/*.slow.ts"],
    // Some of these install packages, which may need the machine's certificates.
    env: {},
    // Each of these can use the whole machine.
    fileParallelism: false,
    testTimeout: 1_200_000,
    hookTimeout: 1_200_000,
  },
});
