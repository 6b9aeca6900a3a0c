import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";

const shell = new TestShell();

describe.runIf(needs(hasReal("tee", /GNU/), "GNU's tools"))("tee does as GNU's does", () => {
  test.each([[["a", "b"]], [["--app", "old"]], [["old", "no/such"]], [["--bogus"]], [["/dev/null", ""]]])(
    "with %j",
    async (args) => {
      const given = { command: ["tee", ...args], stdin: Buffer.from("a\xff\n", "latin1"), files: { old: "x" } };
      expect(comparable(await shell.play(given))).toEqual(comparable(playOnDisk(given)));
    },
  );
});

test("an option that only the real tool has is refused by name, before anything is written", async () => {
  const outcome = await shell.play({ command: ["tee", "a", "-p"], stdin: "x" });
  expect(wasRefused(outcome)).toBe(true);
  expect(outcome).toMatchObject({ stderr: expect.stringContaining("tee: this shell does not have the option -p") });
  expect(outcome.tree).toEqual({});
});
