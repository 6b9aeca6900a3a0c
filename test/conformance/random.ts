import fc from "fast-check";
import { EDGE_SIZES } from "./cases.ts";
import type { Step } from "./steps.ts";

/** Few names, so that steps meet each other's files. */
const name = fc.constantFrom("a", "b", "c");
const path = fc.oneof(
  { weight: 4, arbitrary: name },
  { weight: 4, arbitrary: fc.tuple(name, name).map((names) => names.join("/")) },
  { weight: 1, arbitrary: fc.tuple(name, name, name).map((names) => names.join("/")) },
);
const size = fc.oneof(
  { weight: 6, arbitrary: fc.integer({ min: 1, max: 2000 }) },
  fc.constantFrom(...EDGE_SIZES.slice(1)),
);
const data = fc.record({ size, seed: fc.nat(3) });
/** No target climbs, so no step can leave its case's directory. */
const target = fc.oneof(
  path,
  path.map((relative) => `/${relative}`),
);

const step = (weight: number, names: string[], ...args: fc.Arbitrary<unknown>[]) => ({
  weight,
  arbitrary: fc.tuple(fc.constantFrom(...names), ...args),
});

const anyStep = fc.oneof(
  step(6, ["writeFile", "appendFile"], path, data),
  step(1, ["truncate"], path, size),
  step(5, ["mkdir", "mkdirs"], path),
  step(3, ["rmdir", "unlink", "removeTree"], path),
  step(7, ["rename", "rename", "link", "copyFile"], path, path),
  step(2, ["symlink"], target, path),
  // The owner keeps every right, so that the outcome is the same for root and for others.
  step(1, ["chmod"], path, fc.constantFrom(0o700, 0o755, 0o750)),
  step(1, ["utimes"], path, fc.nat(1_000_000_000)),
  step(6, ["readFile", "readdir", "readlink", "realpath", "stat", "lstat"], path),
);

/** The same seed always gives the same steps. */
export const randomSteps = (seed: number, count: number) =>
  fc.sample(anyStep, { seed, numRuns: count, unbiased: true }) as Step[];
