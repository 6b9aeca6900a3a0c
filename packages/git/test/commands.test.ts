import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { TestShell } from "../../bash/test/shell.ts";
import { hasGit, onBothSides } from "./both-sides.ts";
import { SCRIPTS } from "./scripts.ts";

describe.runIf(needs(hasGit, "git 2.39"))("beside real git", () => {
  const shell = new TestShell();

  test.for(Object.entries(SCRIPTS))("%s", async ([, script]) => {
    const { ours, real } = await onBothSides(shell, script);
    expect(ours).toEqual(real);
  });
});
