import { describe, expect, test } from "vitest";
import { Refusal } from "../../process/src/errors.ts";
import { groupText, Regex, RegexError, type RegexSyntax } from "../src/index.ts";

function groups(pattern: string, syntax: RegexSyntax, text: string): string[] | undefined {
  const regex = new Regex(pattern, { syntax });
  const match = regex.exec(text);
  return match && Array.from({ length: regex.groups + 1 }, (_, group) => groupText(text, match, group));
}

describe("a match", () => {
  test.each<[string, RegexSyntax, string, string[] | undefined]>([
    ["foo|foobar", "extended", "foobar", ["foobar"]],
    ["foo|foobar", "perl", "foobar", ["foo"]],
    ["abcd|c", "extended", "abcd", ["abcd"]],
    ["(a|ab)(c|bcd)(d*)", "extended", "abcd", ["abcd", "a", "bcd", ""]],
    ["(a$)|(a)", "extended", "a", ["a", "", "a"]],
    ["(a*)*b", "extended", "aab", ["aab", "aa"]],
    ["(a*)*b", "perl", "aab", ["aab", ""]],
    ["\\(a*\\)b\\1", "basic", "aabaaa", ["aabaa", "aa"]],
    ["*a^b$c", "basic", "*a^b$c", ["*a^b$c"]],
    ["a+\\(b\\|c\\)?x{2}", "emacs", "aacx{2}", ["aacx{2}", "c"]],
    ["\\y[\\]\\t]?\\101{2}\\/", "awk", "b AA/", ["AA/"]],
    ["a.b", "extended", "a\udcffb", undefined],
    ["a.b", "extended", "a😀b", ["a😀b"]],
    ["\\w+", "rust", " été", ["été"]],
    ["\\w+", "perl", " été", ["t"]],
    ["(?i)(?<n>k)+?\\p{Greek}", "rust", "Kkα", ["Kkα", "k"]],
  ])("of %s in the syntax %s on %j is %j", (pattern, syntax, text, expected) => {
    expect(groups(pattern, syntax, text)).toEqual(expected);
  });

  test("sees the text before the place that it starts from", () => {
    const regex = new Regex("^a|\\<b", { syntax: "extended" });
    expect(regex.find("aab b", 1)).toEqual([4, 5]);
  });

  test("takes linear time where a backtracker's would be exponential", () => {
    const text = "a".repeat(20_000);
    expect(groups("(a|aa)+(a*)*[bc]|(a+)", "extended", text)).toEqual([text, "", "", text]);
  });

  test("stays right when the automaton drops its states", () => {
    const regex = new Regex("a[ab]{16}$", { syntax: "extended" });
    for (let n = 0; n < 40_000; n++) {
      const text = (Math.imul(n, 0x9e3779b1) >>> 12).toString(2).replace(/./g, (bit) => "ab"[bit]);
      if (regex.test(text) !== (text.at(-17) === "a")) expect.fail(text);
    }
  });

  test("stays right when the automaton meets ever more kinds of characters", () => {
    const words = Array.from({ length: 300 }, (_, i) => String.fromCodePoint(0x30 + i, 0x4e00 + i));
    const regex = new Regex(words, { syntax: "fixed" });
    expect(words.filter((word, i) => regex.find(`${words[i + 1]?.[0] ?? "!"}${word}`)?.[0] !== 1)).toEqual([]);
  });
});

test.each<[string, RegexSyntax]>([
  ["a\\{2,1\\}", "basic"],
  ["(a)|\\1", "extended"],
  ["[[:word:]]", "extended"],
  ["[à-ü]", "grep"],
  ["(?<=a+)b", "perl"],
  ["(?=a)", "rust"],
  ["f(x", "rust"],
])("%s is an error in the syntax %s", (pattern, syntax) => {
  expect(() => new Regex(pattern, { syntax })).toThrow(RegexError);
});

test.each([
  ["a range of bytes that are not UTF-8", "[\udc80-\udcff]"],
  ["misjudged by the C library", "(.(A.)*)\\1\\>"],
  ["too deep", "(".repeat(5000)],
  ["too big", "((a{1000}){1000}){1000}"],
  ["too big though it is empty", "(((){1000}){1000}){1000}"],
])("a pattern that is %s is refused", (_, pattern) => {
  expect(() => new Regex(pattern, { syntax: "extended" })).toThrow(Refusal);
});
