import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { hasReal, playOnDisk, TestShell } from "../../bash/test/shell.ts";

const shell = new TestShell();
const bytesOf = (text: string): Buffer => Buffer.from(text, "latin1");
const files = {
  noise: createHash("shake256", { outputLength: 150_000 }).digest(),
  runs: Array.from({ length: 600 }, (_, i) => "abc".charAt(i % 3).repeat(i)).join(""),
  periodic: "ab".repeat(80_000),
};
const LIST = "tar xjOf a | cksum";
const expected = () => playOnDisk({ command: "cat noise runs periodic | cksum", files }).stdout;

describe.runIf(needs(hasReal("tar", /GNU tar/) && hasReal("bzip2"), "GNU tar and bzip2"))("tar with bzip2", () => {
  const packed = (command: string): Buffer => bytesOf(playOnDisk({ command, files }).stdout);

  test.each(["tar cjf - noise runs periodic", "tar caf a.tbz noise runs periodic; cat a.tbz"])(
    "writes what the real tools read, with %s",
    async (command) => {
      const a = bytesOf((await shell.play({ command, files })).stdout);
      expect(playOnDisk({ command: LIST, files: { a } })).toMatchObject({ stdout: expected(), stderr: "" });
    },
  );

  test.each([
    ["one block", "tar cjf - noise runs periodic", LIST],
    ["several streams", "tar cf t noise runs periodic; split -b200k t; bzip2 -1c xa?", "tar xOf a | cksum"],
  ])("reads %s", async (_, making, command) => {
    expect(await shell.play({ command, files: { a: packed(making) } })).toMatchObject({
      stdout: expected(),
      stderr: "",
    });
  });

  test("fails on an archive that is damaged, cut short or of another kind", async () => {
    const whole = packed("tar cjf - runs");
    const flipped = [10, 100, whole.length - 2].map((at) => whole.map((byte, i) => (i === at ? byte ^ 1 : byte)));
    for (const a of [...flipped, whole.subarray(0, -20), packed("tar czf - runs")]) {
      expect(await shell.play({ command: "tar tjf a", files: { a } })).toMatchObject({ exitCode: 2 });
    }
  });
});
