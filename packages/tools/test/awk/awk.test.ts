import { describe, expect, test } from "vitest";
import { needs } from "../../../../test/harness/needs.ts";
import { type Case, comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../../bash/test/shell.ts";
import { compareGenerated, refusedShare } from "../generated.ts";
import { CORNERS, INPUT, programsIn } from "./corners.ts";
import { awkCase } from "./programs.ts";

const shell = new TestShell();

async function expectAsReal(given: Case): Promise<void> {
  expect(comparable(await shell.play(given)), String(given.command)).toEqual(comparable(playOnDisk(given)));
}

describe.runIf(needs(hasReal("gawk", /GNU Awk 5\.2/), "gawk 5.2"))("awk", () => {
  test.each(Object.entries(CORNERS))("%s", async (_, programs) => {
    for (const program of programsIn(programs)) {
      await expectAsReal({ command: ["gawk", program], stdin: INPUT, files: { f: "one\ntwo" } });
    }
  });

  test.each([
    "gawk -f p -e 'END { print x }' -v 'x=a\\tb' -- f",
    "gawk -f missing; gawk; gawk -v 1=2 1; gawk -v x 1; echo $?",
    "gawk 'BEGIN { x = 0 }\nNR == 2 { print 1 / x }' f 2>&1; gawk 'BEGIN { print() }' 2>&1 | cut -d: -f2-",
    "gawk 'BEGIN { if (1) break; else 1 }\n{ continue }\nEND { next; nextfile }' 2>&1; gawk '{ break; return }' 2>&1",
    String.raw`for l in C C.UTF-8; do printf '\343\n\303\n\377\né\nÉa\nb\nBa\nB\nabc\n' | LC_ALL=$l gawk -v IGNORECASE=1 '{ a[NR] = $0; for (i in a) print (a[i] < $0) (a[i] == $0) } END { for (i = asort(a); i; i--) print a[i] }'; done`,
    `echo 2.50 | gawk '{ print gensub(/z/, "", "g", $1) == 2.5, gensub(/2/, "", 2, $1 "") == 2.5, gensub(/z/, "", 1, u) == 0 }'`,
    `echo 'éo€ 😀' | gawk '{ for (i = 1; i < 13; i++) print gensub(/o*/, "<&>", i); print gsub(//, "é"), $0 }'`,
    String.raw`echo 'oé€' | gawk '{ print gsub(/o*/, "&"), length; print gensub(/(x)?/, "\\1-", "g"), gsub(/o|/, ""), $0 }'`,
    `gawk 'BEGIN { printf "%-8c|%8.1c|%2c|%3c|%3c|", 233, 1e6, 8364, "é", 55296 }'`,
    "mkdir d; gawk 1 d f missing f",
    'gawk \'BEGIN { print 1; print 2 > "/dev/stderr"; print 3 > "-" }\' 2>&1',
    "printf 'é\\n' | gawk -b '{ print length }'",
    "gawk -i inplace -v inplace::suffix=.bak '{ print NR } END { print \"end\" }' f",
    ": > empty; gawk -i inplace '1; END { print NF }' f empty",
    "chmod 750 f; ln -s f l; ln f h; gawk -i inplace 'FNR == 2 { exit } { print FILENAME }' l h",
    "yes | gawk 'NR == 3 { exit } 1'; gawk 'BEGIN { for (;;) print }' | head -n 1",
    "seq 100000 | sed 's/$/é/' | gawk -v RS='0é\\n' '{ n += length } END { print NR, n }'",
    "seq -s ' ' 50000 | gawk '{ $2 = gsub(/1/, \"&&\"); print NF, length, $2, $NF }'",
  ])("gives gawk's answer to %s", (command) =>
    expectAsReal({ command, files: { f: "one\ntwo", p: "# first\nNR == 1 &&\n  1 {\n  print \\\n $1\n}\n" } }),
  );

  test("gives gawk's answer to generated programs", { timeout: 0 }, async () => {
    const tally = await compareGenerated(200, awkCase);
    expect(tally.mistakes).toEqual([]);
    expect(refusedShare(tally)).toBeLessThan(0.02);
  });
});

test.each(['@include "x"', 'BEGIN { print |& "cat" }', "BEGIN { print SYMTAB[1] }", 'END { print PROCINFO["pid"] }'])(
  "awk refuses %s before it runs anything",
  async (program) => {
    const outcome = await shell.play({ command: ["awk", `BEGIN { print > "made" }\n${program}`] });
    expect(wasRefused(outcome)).toBe(true);
    expect(outcome.tree).toEqual({});
  },
);

test("awk refuses to sort elements that have no value, for which gawk has no consistent order", async () => {
  expect(wasRefused(await shell.run(["awk", 'BEGIN { a[1]; a[2]; asort(a, b, "@val_str_asc") }']))).toBe(true);
});

test.each([
  "BEGIN { while (1); }",
  "function f(n) { return n ? f(n - 1) + f(n - 1) : 0 } BEGIN { f(99) }",
  'BEGIN { s = sprintf("%200000s", ""); gsub(/ *x| /, "y", s); print }',
  'function c(i, x, j, y) { for (;;); } BEGIN { a[1]; a[2]; asort(a, b, "c") }',
  'BEGIN { while (("yes" | getline) > 0); }',
])("a timeout stops %s", async (program) => {
  expect(await shell.run(["awk", program], { timeoutMs: 100 })).toMatchObject({ exitCode: 124, stdout: "" });
});

test.each([
  'BEGIN { for (s = "x";;) s = s s }',
  "function f() { f() } BEGIN { f() }",
  'BEGIN { for (;;) a[i++] = sprintf("%100000d", i) }',
  "BEGIN { NF = 1e9 }",
])("awk refuses to fill the memory with %s", async (program) => {
  expect(wasRefused(await shell.run(["awk", program]))).toBe(true);
});
