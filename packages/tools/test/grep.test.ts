import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";

const shell = new TestShell();
const files = {
  a: "one\ntwo\nthree\n",
  "d/b.py": "one 1\n",
  "d/e/c.txt": "one 2\n",
  "d/lib/f.py": "one 3\n",
  mixed: Buffer.from("a\nb\xff\nc\nd\ne\n", "latin1"),
};

describe.runIf(needs(hasReal("grep", /GNU grep\) 3\.8/), "GNU grep 3.8"))("grep does as GNU's does", () => {
  test.each([
    ["-r with no operand prints no ./", "grep -r one | sort; grep -r one . d// | sort"],
    ["-r skips symlinks that -R follows", "ln -s ../a d/l; ln -s no d/m; grep -r two d; grep -R two d"],
    ["-R stops at a loop", "ln -s .. d/e/up; grep -R one d | sort"],
    ["the last glob that fits decides", "grep -r --include='*.py' --exclude='f*' --exclude-dir=e/ one | sort"],
    ["a glob fits any end of an operand", "grep --exclude='e/*' one d/e/c.txt d/b.py; grep -r --exclude-dir=d one ./d"],
    ["globs come from a file", "echo '*.py ' > x; grep -r --exclude-from=x one d"],
    ["a directory counts as a file with no match", "grep -c one d a; grep -L one d a; grep -d skip one d"],
    ["it does not read its own output", "grep -rh 'one 2' d > d/out"],
    ["-m leaves the rest of a file to the next reader", "{ grep -m1 -A1 o; grep -n ''; } < a"],
    ["-q ends an endless pipe", "yes | grep -q y"],
    ["a binary match is not reported to /dev/null", "grep b mixed > /dev/null"],
    ["a line that is held back does not part a group of -v", "grep -v -A1 e mixed"],
    ["-NUM is context, unless it is a value", "grep -n1 one a; echo -1 | grep -e -1; echo -2 | grep --regexp -2 -c"],
    ["an empty list of patterns matches nothing", "grep -c -f /dev/null a; grep -v -f /dev/null a"],
    ["a { with nothing before it is a character", "echo '{\"a\": {{b}}' | grep -cE '^{\"a|{{c'; grep -E '^{one' a"],
    ["-w does not shorten a match to nothing", "printf '/usr\\na, b\\n' | grep -w '\\W*'"],
    ["egrep and fgrep pick their matchers", "egrep 'o|x' a; fgrep . a; egrep -F o a"],
    ["context and counts carry over from piece to piece", "seq 60000 > n; grep -nb -B3 -A4 '^1823.$\\|999$' n; rm n"],
    ["a NUL far into a file ends the printing there", "{ seq 60000; printf '\\0\\n17\\n'; } > n; grep -x 17 n; rm n"],
    ["thousands of strings", "seq 100 7 20000 > p; seq 3000 | grep -of p | cksum; seq 3000 | grep -cvxFf p; rm p"],
    ["thousands of words in any case", "seq -f 'k%gx' 2000 > p; echo 'K17X k18xy, -k9x' | grep -owif p; rm p"],
    ["thousands of patterns", "seq -f '^%g.$' 100 2100 > p; seq 30000 | grep -cf p; rm p"],
    ["-P has names, \\K and lookbehind", "grep -oP '(?<x>e)\\k<x>|t\\Kw|(?<=o|th)[nr]' a; grep -Pzo '(?s)ne.*?o' a"],
  ])("%s", async (_, command) => {
    const given = { command, files };
    expect(comparable(await shell.play(given))).toEqual(comparable(playOnDisk(given)));
  });
});

test.each([
  ["\\S beyond ASCII, on which releases differ", ["-P", "a\\Sb"], "aéb\n"],
  ["an empty word beyond ASCII", ["-Fw", ""], "a😀b\n"],
  ["an escaped letter where case is ignored", ["-io", "a\\r"], "bar\n"],
  ["an anchor beside a byte that is not UTF-8", ["-aP", "^x*"], Uint8Array.of(0x80, 10)],
  ["the place of a { with nothing before it", ["-oE", "{a"], "{a\n"],
  ["recursion", ["-P", "(a(?1)?b)"], "ab\n"],
  ["a match that would take too long", ["-P", "^(a+)+(?=b)"], `${"a".repeat(50)}\n`],
])("grep refuses %s", async (_, args, stdin) => {
  expect(wasRefused(await shell.run(["grep", ...args], { stdin }))).toBe(true);
});

test("a timeout stops grep on endless input", async () => {
  expect(await shell.run("yes | grep -c '[a-z]$'", { timeoutMs: 50 })).toMatchObject({ exitCode: 124 });
});
