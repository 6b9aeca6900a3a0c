import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { type Case, hasReal } from "../../bash/test/shell.ts";
import { compareGenerated, type Random, refusedShare } from "./generated.ts";
import { type Flavor, PatternMaker, sourceFile, word } from "./generated-patterns.ts";

const MATCHERS: [option: string[], flavor: Flavor | undefined][] = [
  [[], "basic"],
  [[], "basic"],
  [["-E"], "extended"],
  [["-E"], "extended"],
  [["-P"], "perl"],
  [["-F"], undefined],
];
const COMMON = "-n -n -i -i -v -o -o -w -c -l -A1 -B2 -C1 -m2".split(" ");
const RARE = [
  ..."-x -L -q -s -H -h -b -z -Z -a -I -T -2 -n1 -A0 -m1 -m0 --color=always --color=always --color".split(" "),
  ...["--group-separator=##", "--no-group-separator", "--label=in", "--exclude=b*", "--include=*.py", "-dskip"],
];

function grepCase(random: Random): Case {
  const [matcher, flavor] = random.pick(MATCHERS);
  const pattern = () =>
    flavor ? new PatternMaker(random, flavor).make() : random.several(0, 2, () => word(random)).join("");
  const patterns = random.several(1, flavor !== "perl" && random.chance(0.2) ? random.pick([3, 12]) : 1, pattern);
  // A directory has one entry, since the disk's order of entries is not that of their names.
  const files: Case["files"] = { a: sourceFile(random), "b.py": sourceFile(random), "d/e/f.py": sourceFile(random) };
  let given = patterns.flatMap((each) => ["-e", each]);
  if (random.chance(0.5)) given = ["--", patterns.join("\n")];
  else if (random.chance(0.2)) [files.patterns, given] = [`${patterns.join("\n")}\n`, ["-f", "patterns"]];
  const options = [...matcher, ...random.several(0, 3, () => random.pick(random.chance(0.65) ? COMMON : RARE))];
  const env = random.chance(0.08) ? { LC_ALL: "C" } : undefined;
  if (random.chance(0.2)) return { command: ["grep", ...options, ...given], stdin: sourceFile(random), files, env };
  if (random.chance(0.25)) options.push(random.pick(["-r", "-R", "-rn"]));
  const operands = random.pick([["a"], ["a"], ["a", "b.py"], ["d"], ["a", "d/", "b.py"], ["missing", "a"]]);
  return { command: ["grep", ...options, ...given, ...operands], files, env };
}

describe.runIf(needs(hasReal("grep", /GNU grep\) 3\.8/), "GNU grep 3.8"))("grep", () => {
  test("generated searches find what they find with GNU's, or are refused", { timeout: 3_600_000 }, async () => {
    const tally = await compareGenerated(300, grepCase);
    // Where PCRE gives up, there is no answer to compare with.
    expect(tally.mistakes.filter(({ real }) => !real.stderr.includes("exceeded PCRE's"))).toEqual([]);
    expect(refusedShare(tally), JSON.stringify(tally.refusals)).toBeLessThan(0.02);
  });
});
