import { expect, test } from "vitest";
import { compareWithGit, tallyOf } from "./against-git.ts";

test("seeded pairs of changes merge to git's tree", async () => {
  const tally = tallyOf(await compareWithGit(1, 60));
  expect(tally.unexplained).toBeUndefined();
  expect(tally["the same tree"].length).toBeGreaterThan(30);
  expect(tally["both conflict"].length).toBeGreaterThan(10);
});
