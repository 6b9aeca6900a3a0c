import { Buffer } from "node:buffer";
import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { type Case, comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";
import { compareGenerated, Random } from "./generated.ts";
import { dateCase, RECIPES, textCase } from "./text-cases.ts";

const shell = new TestShell();
const hasTools =
  hasReal("sort", /GNU coreutils\) 9\.1\b/) &&
  hasReal("column", /2\.38/) &&
  hasReal("xxd") &&
  hasReal("strings", /GNU/);

async function expectAsReal(given: Case): Promise<void> {
  expect(comparable(await shell.play(given))).toEqual(comparable(playOnDisk(given)));
}

describe.runIf(needs(hasTools, "coreutils 9.1, column, xxd and strings"))(
  "the text tools do as the real ones do",
  () => {
    test.each(Object.keys(RECIPES))("%s, with options and input at random", async (tool) => {
      const tally = await compareGenerated(tool === "sort" ? 40 : 8, (random) => textCase(tool, random));
      expect(tally.mistakes).toEqual([]);
      expect(tally.equal).toBeGreaterThan(tally.refused);
    });

    test("date, with dates, formats and zones at random", async () => {
      const tally = await compareGenerated(60, dateCase);
      expect(tally.mistakes).toEqual([]);
      expect(tally.equal).toBeGreaterThan(10 * tally.refused);
    });

    const random = new Random(1);
    const long = random
      .several(14_000, 14_000, () => `${random.below(999)} é\t日本 v${random.below(50)}.1\r\n`)
      .join("");
    test.each([
      "sort -k1,1n -k4V f",
      "sort -su -k1,1 f",
      "tail -n 13000 f",
      "tail -n 13000",
      "head -n -13000",
      "wc -lwmL",
      "cat -nE f",
      "fold -sw 9 f",
      "base64 f",
      "split -C 100K f",
    ])("%s, with input that comes in several pieces", (line) =>
      expectAsReal({ command: line.split(" "), stdin: long, files: { f: long } }),
    );

    test.each([
      "tail -c 5 d f",
      "sort -o out d f",
      "od -j 16 /dev/null",
      "column -t none f",
      "iconv -c -f UTF-16 -t ASCII f f",
      "split -n 2",
    ])("%s, which fails in a way of its own", (line) =>
      expectAsReal({ command: line.split(" "), stdin: "a\n", files: { f: "abc\n", "d/f": "" } }),
    );

    test.each([
      "{ head -n 1; echo -; head -c 2; echo -; head -n -1; echo -; cat; } < f",
      "{ dd bs=1 count=3 status=none; echo -; od -An -N2 -c; cat; } < f",
      "cat f >> f",
      "sort -r f -o f",
      "printf XY | dd of=f bs=1 seek=3 conv=notrunc status=none; echo '1: 41' | xxd -r - f",
      "printf 'a\\nb\\n' | split -l1 -d; yes | head -n 92 | split -l1 -d - y",
      "yes ab | head -n 2",
      "tail -n1 -f f | { read -r a; echo 6 >> f; read -r b; echo $a $b; }; cat f | tail -f",
      "touch -d 2012-01-23T12:34:56.123456789 f; date -r f -Ins",
      "printf abc | dd bs=2 conv=sync status=noxfer 2>&1",
    ])("%s", (command) => expectAsReal({ command, files: { f: "1\n2\n3\n4\n5\n" } }));
  },
);

test("shuf gives each line once, also from a range too large to hold", async () => {
  const lines = Array.from({ length: 200 }, (_, i) => String(i));
  const shuffled = (await shell.run(["shuf"], { stdin: lines.join("\n") })).stdout.trim().split("\n");
  expect(shuffled).not.toEqual(lines);
  expect(shuffled.toSorted()).toEqual(lines.toSorted());
  expect((await shell.run(["shuf", "-n2", "-i", "1-999999999999"])).stdout).toMatch(/^\d+\n\d+\n$/);
});

test.each(["cat /dev/zero", "yes", "shuf -r -e a", "wc /dev/zero", "od /dev/zero", "dd if=/dev/zero of=/dev/null"])(
  "a timeout ends %s",
  async (line) => {
    expect((await shell.run(`${line} > /dev/null`, { timeoutMs: 30 })).exitCode).toBe(124);
  },
);

test.each([
  "tail -F f",
  "sort -g f -o f",
  "iconv -f UTF-8 -t ASCII//TRANSLIT -o f f",
  "iconv -f SHIFT_JIS -o f f",
  "dd of=f conv=ebcdic",
])("%s is refused before anything is written", async (line) => {
  const f = "1.00000000000000000002 ☃\n1.00000000000000000001\n";
  const outcome = await shell.play({ command: line.split(" "), files: { f } });
  expect(wasRefused(outcome)).toBe(true);
  expect(outcome).toMatchObject({ stdout: "", tree: { f: `100644 ${Buffer.from(f).toString("latin1")}` } });
});
