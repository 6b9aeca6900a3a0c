import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { programsForTests } from "./script/build/programs.mjs";
import { LongestFirst } from "./test/harness/longest-first.mjs";

export default defineConfig({
  plugins: [programsForTests()],
  test: {
    include: ["packages/*/test/**/*.test.ts", "test/**/*.test.ts"],
    globalSetup: "test/harness/build.ts",
    // The default leaves a core free, which on two cores runs one file at a time.
    maxWorkers: Math.min(8, availableParallelism()),
    sequence: { sequencer: LongestFirst },
    // Every Node process would spend 0.1 s reading these certificates, and no test leaves the machine.
    env: { NODE_EXTRA_CA_CERTS: "" },
    // These only end a hang. They are long because CI has two slow cores.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
  },
});
