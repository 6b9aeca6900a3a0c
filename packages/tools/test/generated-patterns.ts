/** Random source files, and patterns that often match them. */
import { Buffer } from "node:buffer";
import type { Random } from "./generated.ts";

const LINES = [
  "import os",
  "from a.b import c, d",
  "def foo(a, b):",
  "    return a + b",
  "    # TODO: fix foo_bar",
  "class Foo(Base):",
  "\tif (x[0] == 10) { y *= 2; }",
  'name = "foo bar"',
  "version: 1.2.3",
  "  port: 8080  ",
  "/usr/local/bin/foo",
  "a,b,,c",
  "aaa bab abab",
  "foobar foo FOO Bar",
  "x=$HOME\\n & y|z",
  "BEGIN",
  "END",
  "---",
  "}",
  "a",
  "",
  "",
  " ",
];
const WIDE_LINES = ["café Éa naïve", "日本語 foo", "a😀b ß"];
const WORDS = "a b o foo bar Foo ab os import def return END BEGIN x 1 0 , : = _ - é".split(" ").concat(" ", "    ");

/** Some have CRLF, no final newline, characters beyond ASCII, or bytes that are not UTF-8. */
export function sourceFile(random: Random): Buffer {
  const ending = random.chance(0.12) ? "\r\n" : "\n";
  const [isWide, isBroken, hasNul] = [random.chance(0.25), random.chance(0.12), random.chance(0.04)];
  const lines = random.several(random.chance(0.05) ? 0 : 3, 10, () => {
    if (isBroken && random.chance(0.3))
      return Buffer.from(random.pick(["caf\xe9 foo", "a\xffb", "\x80 bar"]), "latin1");
    if (hasNul && random.chance(0.3)) return Buffer.from("foo\0a b");
    return Buffer.from(random.pick(isWide && random.chance(0.3) ? WIDE_LINES : LINES));
  });
  const bytes = Buffer.concat(lines.flatMap((line) => [line, Buffer.from(ending)]));
  return random.chance(0.2) ? bytes.subarray(0, -ending.length) : bytes;
}

export const word = (random: Random): string => random.pick(WORDS);

const SETS = [
  ...'. . . [a-z] [A-Z] [0-9] [^,] [ab] [^a-z] [a-zA-Z_] []x[] [.*] [-a] [^"] [éa] \\w \\W \\s \\S'.split(" "),
  ...["[[:space:]]", "[[:alpha:]]", "[[:digit:]]", "[[:upper:]]", "[^[:alnum:]]", "[[:punct:]]", "[^ ]"],
];
const ESCAPED = ["\\.", "\\*", "\\[", "\\]", "\\$", "\\\\", "\\-", "\\d", "\\t", "\\r"];
const PERL_ATOMS = ["\\d", "\\D", "\\h", "[\\w.]", "[^\\s,]", "\\p{L}", "\\p{Lu}", "\\x41", "\\Qa.b\\E", "\\x{e9}"];
/** Slips, and characters that mean something only in the other syntax. */
const ODDITIES = ["(", ")", "{", "}", "+", "?", "|", "\\(", "\\)", "[", "\\{", "[b-a]", "\\3", "[:space:]"];

export type Flavor = "basic" | "extended" | "perl";

export class PatternMaker {
  groups = 0;
  private readonly closed: number[] = [];

  constructor(
    private readonly random: Random,
    private readonly flavor: Flavor,
  ) {}

  make(): string {
    const { random } = this;
    if (random.chance(0.25)) return word(random);
    if (random.chance(0.04)) return random.pick(["^", "$", "^$", ".*", "^\\s*$"]);
    const edges = this.flavor === "perl" ? ["\\b", "\\B"] : ["\\b", "\\<", "\\>"];
    const branches = random.several(1, random.chance(0.2) ? 3 : 1, () => {
      const start = random.chance(0.2) ? "^" : random.chance(0.1) ? random.pick(edges) : "";
      const end = random.chance(0.15) ? "$" : random.chance(0.1) ? random.pick(edges) : "";
      this.closed.length = 0;
      return start + this.sequence(0) + end;
    });
    const flags = this.flavor === "perl" && random.chance(0.1) ? "(?i)" : "";
    return flags + branches.join(this.operator("|")) + (random.chance(0.03) ? random.pick(ODDITIES) : "");
  }

  private operator(text: string): string {
    return this.flavor === "basic" ? text.replace(/[(){}|+?]/g, "\\$&") : text;
  }

  private sequence(depth: number): string {
    return this.random.several(1, depth > 0 ? 2 : 3, () => this.item(depth)).join("");
  }

  private item(depth: number): string {
    const { random } = this;
    const isPerl = this.flavor === "perl";
    if (isPerl && random.chance(0.15)) {
      const ahead = () => `(?${random.pick(["=", "!", ">", ":"])}${this.sequence(depth + 1)})`;
      const behind = () =>
        `(?<${random.pick(["=", "!"])}${random.oneOf(
          () => word(random),
          () => random.pick(SETS),
        )})`;
      return random.oneOf(ahead, behind, () => (depth === 0 ? "\\K" : "a"));
    }
    if (this.closed.length > 0 && depth === 0 && random.chance(0.15)) return `\\${random.pick(this.closed)}`;
    if (depth < 2 && this.groups < 9 && random.chance(0.25)) {
      const index = ++this.groups;
      const body = random
        .several(1, random.chance(0.4) ? 3 : 1, () => this.sequence(depth + 1))
        .join(this.operator("|"));
      const repeat = random.chance(0.3) ? this.repeat() : "";
      // The C library's answers for a reference to a repeated group follow no rule.
      if (depth === 0 && (isPerl || !repeat)) this.closed.push(index);
      return this.operator("(") + body + this.operator(")") + repeat;
    }
    const atom = random.chance(0.1)
      ? random.pick(isPerl ? PERL_ATOMS : ESCAPED)
      : random.chance(0.5)
        ? word(random)
        : random.pick(SETS);
    return random.chance(0.4) ? atom + this.repeat() : atom;
  }

  private repeat(): string {
    const { random } = this;
    const repeat = this.operator(random.pick(["*", "*", "*", "+", "+", "?", "{2}", "{1,3}", "{2,}", "{0,2}"]));
    return this.flavor === "perl" && random.chance(0.3) ? repeat + random.pick(["?", "?", "+"]) : repeat;
  }
}
