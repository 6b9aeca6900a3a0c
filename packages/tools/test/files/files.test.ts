import { describe, expect, test } from "vitest";
import { needs } from "../../../../test/harness/needs.ts";
import { hasReal, type Outcome, playOnDisk, TestShell, wasRefused } from "../../../bash/test/shell.ts";
import { FILES, SCRIPTS, SETUP, TREE_SCRIPTS } from "./scripts.ts";

const shell = new TestShell();

/** Complaints are compared word for word, except for GNU's pointer to the manual. */
const withoutPointer = (outcome: Outcome) => ({ ...outcome, stdout: outcome.stdout.replace(/^Try '.*\n/gm, "") });

async function compare(script: string): Promise<void> {
  const given = { command: `${SETUP}; ${script}`, files: FILES };
  expect(await shell.play(given)).toEqual(withoutPointer(playOnDisk(given)));
}

const hasGnu = hasReal("ls", /GNU coreutils\) 9\.1/) && hasReal("find", /GNU findutils\) 4\.9/);

describe.runIf(needs(hasGnu, "GNU coreutils 9.1 and findutils 4.9")).each(Object.entries(SCRIPTS))(
  "%s: the shell does as GNU's tools do",
  (_, scripts) => {
    test.each(scripts)("in %s", compare);
  },
);

describe.runIf(needs(hasReal("tree", /v2\.1/), "tree 2.1"))("tree does as the real one does", () => {
  test.each(TREE_SCRIPTS)("in %s", compare);
});

test.each([
  "cp --preserve=xattr a n",
  "find . -delete -fstype ext4",
  "find . -delete -printf %Z",
  "install -s a n",
  "find . \\( -delete -o -empty -o -path z \\) -name zz",
])("%s is refused before anything changes", async (command) => {
  const outcome = await shell.play({ command, files: { a: "" } });
  expect(wasRefused(outcome)).toBe(true);
  expect(Object.keys(outcome.tree)).toEqual(["a"]);
});
