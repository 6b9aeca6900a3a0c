import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";
import { compareGenerated, type Random, refusedShare } from "./generated.ts";
import { exprWords, printfWords, seqWords } from "./printf-calls.ts";

const shell = new TestShell();
const isReal = hasReal("seq", /GNU coreutils\) 9\.1\b/) && hasReal("bash", /version 5\.2/) && process.arch === "x64";

describe.runIf(needs(isReal, "coreutils 9.1 and bash 5.2 on x86"))("as the real one does,", () => {
  test.each<[string, string[], (random: Random) => string[]]>([
    ["GNU's printf", ["printf"], printfWords],
    ["bash's printf", ["bash", "-c", 'printf "$@"', "bash"], printfWords],
    ["seq", ["seq"], seqWords],
    ["expr", ["expr"], exprWords],
  ])("%s answers generated calls", { timeout: 0 }, async (_, start, words) => {
    const tally = await compareGenerated(75, (random) => ({
      command: [...start, ...words(random)],
      env: random.chance(0.1) ? { LC_ALL: "C" } : {},
    }));
    expect(tally.mistakes).toEqual([]);
    expect(refusedShare(tally)).toBeLessThan(0.02);
  });

  test.each([
    "printf '%.30f %.0f %g %#g %a %.0a\\n' 0.1 1e30 1e-4940 999999.5 1e-4940 15.9",
    "printf '%(%F %T)T|%5(%y)T|%(a|%q|%.2Q\\n' 86400 0 $'\\xff\\e' 'a b'",
    "env printf '%q %b|' \"it's\" 'a\\x'; env printf '\\U00110000\\u0041'",
    "seq 99999999999999999999 100000000000000000001; seq 0 0.000001 0.000003; seq -s, 1 inf | head -c 9",
    "expr; expr 1 +; expr 1 2; expr 0 '&' 1 / 0; expr -- -1 : '\\(-\\)'",
  ])("the shell answers %s", async (command) => {
    expect(comparable(await shell.play({ command }))).toEqual(comparable(playOnDisk({ command })));
  });
});

test("a timeout stops an endless seq", async () => {
  expect(await shell.run("seq 0.5 inf > /dev/null", { timeoutMs: 100 })).toMatchObject({ exitCode: 124 });
});

test("printf refuses a field that would not fit in memory", async () => {
  expect(wasRefused(await shell.run("printf %999999999d 1"))).toBe(true);
});
