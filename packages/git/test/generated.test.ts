import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { TestShell, wasRefused } from "../../bash/test/shell.ts";
import { hasGit, onBothSides } from "./both-sides.ts";
import { history, seeded, session, TEXTS, versions } from "./generators.ts";

const ROUNDS = Math.ceil(Number(process.env.DWS_TEST_CASES ?? 1) / 100);

describe.runIf(needs(hasGit, "git 2.39"))("beside real git", () => {
  const seeds = Array.from({ length: ROUNDS }, (_, seed) => seed);

  test.for(seeds)("diffs, renames and merges of a hundred random files are the same (seed %i)", async (seed) => {
    const { ours, real } = await onBothSides(new TestShell(), TEXTS, versions(seeded(seed)));
    expect(ours).toEqual(real);
  });

  test.for(seeds)("random commands print and leave the same, up to a refusal (seed %i)", async (seed) => {
    const { ours, real, outcome } = await onBothSides(new TestShell(), session(seeded(seed)));
    if (wasRefused(outcome)) expect(real.printed.slice(0, ours.printed.length)).toBe(ours.printed);
    else expect(ours).toEqual(real);
  });

  test.for(seeds)("a random history is walked and drawn alike (seed %i)", async (seed) => {
    const { ours, real, outcome } = await onBothSides(new TestShell(), history(seeded(seed)));
    expect(wasRefused(outcome), outcome.stderr).toBe(false);
    expect(ours).toEqual(real);
  });
});
