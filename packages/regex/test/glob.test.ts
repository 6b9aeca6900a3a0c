import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { hasReal, playOnDisk } from "../../bash/test/shell.ts";
import { fnmatch, type GlobOptions } from "../src/glob.ts";

const PATTERNS =
  String.raw`* ? a* *a a*b*c ?*? [ab] [!a]* [a-c]b []] [a [[:upper:]]* [![:alpha:]] \* a\b [a\-c] é? @(a|ab)c
  +(a|b) *(ab) ?(a)b !(a) !(a*)c a!(b)c @(a|+(b|c))`.split(/\s+/);
const TEXTS = ["", "a", "b", "ab", "abc", "abab", "ac", "A", "]", "[a", "*", "-", "é😀", "bc", "aXbXc"];

describe.runIf(needs(hasReal("bash"), "bash"))("a pattern matches what it does in bash", () => {
  test("with wildcards, sets and groups", () => {
    const script = 'for t; do [[ $t == $P ]] && printf "<%s>" "$t"; done';
    for (const P of PATTERNS) {
      const { stdout } = playOnDisk({ command: ["bash", "-c", script, "bash", ...TEXTS], env: { P } });
      const ours = TEXTS.filter((text) => fnmatch(P, text, { extglob: true })).map((text) => `<${text}>`);
      expect([P, ours.join("")]).toEqual([P, Buffer.from(stdout, "latin1").toString()]);
    }
  });
});

test.each<[GlobOptions, string, string, boolean]>([
  [{ pathname: true }, "a*c", "a/c", false],
  [{ period: true }, "*.a", ".a", false],
  [{ period: true, pathname: true }, "a/?b", "a/.b", false],
  [{ ignoreCase: true }, "[a-c]É", "Bé", true],
  [{ noEscape: true }, "\\*", "\\a", true],
  [{ leadingDirectory: true }, "a", "a/b", true],
  [{ pathname: true, globstar: true }, "a/**/d", "a/d", true],
])("the options %j decide whether %s matches %s", (options, pattern, text, matches) => {
  expect([fnmatch(pattern, text, options), fnmatch(pattern, text)]).toEqual([matches, !matches]);
});

test("a pattern that would backtrack for ever is answered", () => {
  expect(fnmatch(`${"*a".repeat(30)}+(+(a)|a)b`, "a".repeat(100_000), { extglob: true })).toBe(false);
});
