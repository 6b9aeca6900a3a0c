import { describe, expect, test } from "vitest";
import { needs } from "../../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../../bash/test/shell.ts";
import { CASES } from "./cases.ts";

const shell = new TestShell();

describe.runIf(needs(hasReal("jq", /jq-1\.8\.2/), "jq 1.8.2"))("jq does as the real one does", () => {
  test.each(CASES)("with $command", async (given) => {
    expect(comparable(await shell.play(given))).toEqual(comparable(playOnDisk(given)));
  });
});

test.each([
  ["a recursion without end", "def f: f; f"],
  ["a pattern that backtracks", 'range(1e9) | "a" * 40 + "!" | try test("(a*)*\\\\1$") catch 0 | empty'],
  ["copies of a long string", '("a" * 5e6) as $s | range(1e9) | $s + "b" | empty'],
])("a timeout ends %s", async (_, program) => {
  expect(await shell.run(["jq", "-n", program], { timeoutMs: 100 })).toMatchObject({ exitCode: 124 });
});

test.each([
  ["too much memory, even inside try", 'try ("a" * 1e8) catch 0', {}, "64 MiB"],
  ["data that is nested too deeply", "reduce range(9000) as $i (0; [.])", {}, "nested too deeply"],
  ["a time zone", "0 | localtime", { TZ: "Asia/Tokyo" }, "time zone"],
  ["a format that its C library lacks", '0 | strftime("%k")', {}, "strftime"],
  ["such a format inside try", '0 | try strflocaltime("%P") catch 1', {}, "strflocaltime"],
  ["such a format before ?", '0 | strftime("%Z")? // 1', {}, "strftime"],
  ["a width in a format", '0 | strftime("%3S")?', {}, "width"],
  ["a year of five digits", "1e12 | try todate catch 1", {}, "year"],
  ["a year of three digits", '(-4e10) | strflocaltime("%F")?', {}, "year"],
  ["a time zone inside try", "0 | try localtime catch 1", { TZ: "Asia/Tokyo" }, "time zone"],
  ["a format of strptime before ?", '"1" | strptime("%U")?', {}, "strptime"],
])("jq refuses %s", async (_, program, env, reason) => {
  const outcome = await shell.run(["jq", "-nc", program], { env });
  expect(wasRefused(outcome)).toBe(true);
  expect(outcome.stderr).toContain(reason);
});

test("the memory of one call is there again for the next", async () => {
  for (let i = 0; i < 4; i++)
    expect((await shell.run(["jq", "-n", '"a" * 4e7 | utf8bytelength'])).stdout).toBe("40000000\n");
});
