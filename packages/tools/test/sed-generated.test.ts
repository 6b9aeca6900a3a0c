import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { type Case, hasReal, playOnDisk } from "../../bash/test/shell.ts";
import { compareGenerated, type Random, refusedShare } from "./generated.ts";
import { PatternMaker, sourceFile, word } from "./generated-patterns.ts";

const TEXTS = [
  "import sys",
  "    x = 1",
  "\tname: web",
  "one\\ntwo",
  "    if a:\\n        b()",
  "first\\\n  second",
  "\\    kept",
  "\\ttabbed",
  're.compile(r"\\\\s+\\d")',
  "a; b }",
  "# note & more",
  "é\\x41",
  "",
];
const REPLACEMENTS = ["X", "", "&", "[&]", "\\n", "\\t", "\\&", "\\\\", "\\x27", "\\\n", " ", "é", "\\.", "\\r"];
const CASES = ["\\U", "\\L", "\\E", "\\u", "\\l"];
/** Whole scripts with loops, which random commands could make endless. */
const IDIOMS = [
  ":a;N;$!ba;s/\\n/ /g",
  "$!N;P;D",
  "N;/\\n.*foo/!P;D",
  "1!G;h;$!d",
  ":a;s/^ //;ta",
  "/^$/N;/\\n$/D",
  ":a;/^\\n*$/{$d;N;ba};p",
  "H;$!d;x;s/^\\n//;s/^a/A/Mg",
  "/def/{:a;n;/^$/!ba;i\\    pass\n}",
  "$!{:a;N;$!ba};s/a.*\\nb/-/",
];

class ScriptMaker {
  private labels = 0;

  constructor(
    private readonly random: Random,
    private readonly extended: boolean,
  ) {}

  private pattern(): { text: string; groups: number } {
    const { random } = this;
    const maker = new PatternMaker(random, this.extended ? "extended" : "basic");
    const text = maker.make() + (random.chance(0.04) ? random.pick(["\\n", "\\/", "\\xe9", "[/]", "[^\\n]*"]) : "");
    return random.chance(0.02) ? { text: "", groups: 0 } : { text, groups: maker.groups };
  }

  private address(): string {
    const { random } = this;
    const line = () => `${random.between(1, 7)}`;
    const match = () => {
      const { text } = this.pattern();
      return (random.chance(0.1) ? `\\%${text}%` : `/${text}/`) + (random.chance(0.1) ? "I" : "");
    };
    const step = () => `${random.below(4)}~${random.below(4)}`;
    const one = () => random.oneOf(line, line, match, match, match, () => (random.chance(0.7) ? "$" : step()));
    const end = () => (random.chance(0.2) ? `${random.pick(["+", "~"])}${random.below(4)}` : one());
    const range = () => (random.chance(0.1) ? `0,${match()}` : `${one()}${random.pick([",", ",", ", "])}${end()}`);
    return random.oneOf(one, one, range) + (random.chance(0.1) ? "!" : "") + (random.chance(0.15) ? " " : "");
  }

  private substitution(): string {
    const { random } = this;
    const { text, groups } = this.pattern();
    const group = () => (groups > 0 ? `\\${random.between(1, groups)}` : "&");
    const piece = () =>
      random.chance(0.1)
        ? random.pick(CASES) + group()
        : random.oneOf(
            group,
            () => word(random),
            () => random.pick(REPLACEMENTS),
          );
    const flags = ["g", "g", "", "", "", "2", "2g", "p", "gp", "I", "gi", "M", "Mg", " ", "w out\n"];
    return ["s", text, random.several(0, 3, piece).join(""), random.pick(flags)].join(random.pick([..."//////|#@,"]));
  }

  private text(): string {
    const { random } = this;
    return `${random.pick([..."aaic"])}${random.pick([" ", "\\", "\\", "\\\n", "\\\n", "", " \\", "\\ "])}${random.pick(TEXTS)}\n`;
  }

  /** It ends in a newline where nothing else can end it. */
  command(depth = 0): string {
    const { random } = this;
    const address = random.chance(0.65) ? this.address() : "";
    const kind = random.below(100);
    if (kind < 35) return (random.chance(0.5) ? address : "") + this.substitution();
    if (kind < 55) return address + this.text();
    if (kind < 65) return address + random.pick([..."dp"]);
    if (kind < 78) return address + random.pick([..."=nNgGhHxPzlF", "l 12", "$!N"]);
    if (kind < 81) return `${random.between(1, 6)}${random.pick(["q", "Q", "q5", "Q 3", "P"])}`;
    if (kind < 85)
      return `${address}${random.pick(["r other", "R other", "r missing", "w out", "W out", "w /dev/stdout"])}\n`;
    if (kind < 87) return address + random.pick(["y/abc/xyz/", "y/o\\n/0 /", "y,aé,éa,", "y/ab/c/"]);
    if (kind < 88 || depth > 1) return random.pick(["# a comment\n", "p x", "k", "}", "s/a/b", "b", "0r other\n"]);
    const inner = join(
      random,
      random.several(1, 3, () => this.command(depth + 1)),
    );
    if (kind < 96) return `${address}{${random.pick(["", " ", "\n"])}${inner}${random.pick(["", ";", "\n"])}}`;
    const label = `to${++this.labels}`;
    return join(random, [`${address}${random.pick([..."btT"])} ${label}`, inner, `:${label}`]);
  }
}

const join = (random: Random, commands: string[]): string =>
  commands.reduce((all, next) => all + (all.endsWith("\n") ? "" : random.pick([";", "; ", "\n"])) + next);

function sedCase(random: Random): Case {
  const extended = random.chance(0.4);
  const maker = new ScriptMaker(random, extended);
  const commands = random.chance(0.05) ? [random.pick(IDIOMS)] : random.several(1, 3, () => maker.command());
  const files: Case["files"] = { a: sourceFile(random), b: sourceFile(random), other: sourceFile(random) };
  const options = [
    extended && random.pick(["-E", "-r"]),
    random.chance(0.2) && "-n",
    random.chance(0.05) && "-s",
    random.chance(0.04) && "-z",
  ].filter((option) => option !== false);
  let script = [join(random, commands).replace(/\n$/, "")];
  if (random.chance(0.3)) script = commands.flatMap((command) => ["-e", command.replace(/\n$/, "")]);
  else if (random.chance(0.1)) script = (script[0] ?? "").split("\n").flatMap((line) => ["-e", line]);
  else if (random.chance(0.12)) [files.script, script] = [`${script[0]}\n`, ["-f", "script"]];
  const env = random.chance(0.08) ? { LC_ALL: "C" } : undefined;
  if (random.chance(0.15)) return { command: ["sed", ...options, ...script], stdin: sourceFile(random), files, env };
  if (random.chance(0.5)) options.push(random.pick(["-i", "-i", "-i", "-i.bak", "--in-place=old_*"]));
  const operands = random.pick([["a"], ["a"], ["a"], ["a", "b"], ["a", "missing", "b"]]);
  return { command: ["sed", ...options, ...script, ...operands], files, env };
}

describe.runIf(needs(hasReal("sed", /GNU sed\) 4\.9/), "GNU sed 4.9"))("sed", () => {
  test("generated scripts do what they do with GNU's, or are refused", { timeout: 3_600_000 }, async () => {
    const tally = await compareGenerated(300, sedCase, (given) =>
      playOnDisk({ ...given, command: ["timeout", "20", ...given.command] }),
    );
    // The C library never ends on a few repeated groups that can be empty, so there is no answer to compare with.
    expect(tally.mistakes.filter(({ real }) => real.exitCode !== 124)).toEqual([]);
    expect(refusedShare(tally), JSON.stringify(tally.refusals)).toBeLessThan(0.02);
  });
});
