/** Random edits of real source code, and the calls of `diff`, `cmp` and `patch` that they make. */
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type Case, playOnDisk } from "../../bash/test/shell.ts";
import type { Random } from "./generated.ts";

/** A dependency's code, which changes only with the lockfile. Text here has a character for each byte. */
const SOURCE = readFileSync(createRequire(import.meta.url).resolve("pako"), "latin1").split("\n");
const ODD_LINES = ["", "", "}", "  }", " ", "\tx\ty", "a\r", "caf\xc3\xa9", "\xff", "-- x", "++ y", "\\ z", "# c", "A"];

const bytes = (text: string): Buffer => Buffer.from(text, "latin1");

function passage(random: Random, length: number): string[] {
  if (random.chance(0.2)) return random.several(length, length, () => random.pick(ODD_LINES));
  const start = random.below(SOURCE.length - length);
  return SOURCE.slice(start, start + length);
}

const original = (random: Random): string[] => passage(random, random.below(random.pick([4, 30, 30, 150, 150, 1200])));

function edited(random: Random, before: string[], edits = random.between(1, 7)): string[] {
  const lines = [...before];
  const restyle = (line: string): string =>
    random.pick([
      line.toUpperCase().replace(/[^\0-\x7f]/g, "?"),
      `${line} `,
      `${line}\r`,
      line.replace(" ", "\t "),
      line.trim(),
    ]);
  for (let i = 0; i < edits; i++) {
    const [at, size] = [random.below(lines.length + 1), random.between(1, random.pick([1, 3, 12, 90]))];
    random.oneOf<unknown>(
      () => lines.splice(at, size),
      () => lines.splice(at, 0, ...passage(random, size)),
      () => lines.splice(at, size, ...passage(random, random.between(1, size))),
      () => lines.splice(random.below(lines.length + 1), 0, ...lines.slice(at, at + size)),
      () => lines.splice(random.below(lines.length + 1), 0, ...lines.splice(at, size)),
      () => lines.splice(at, size, ...lines.slice(at, at + size).map(restyle)),
    );
  }
  return lines;
}

const textOf = (lines: string[], end: string, whole: boolean): Buffer =>
  bytes(lines.join(end) + (whole && lines.length > 0 ? end : ""));

const DIFF_STYLES = [
  ...["", "", "-u", "-u", "-u", "-c", "-U0", "-U1", "-C1", "--unified=7", "-q", "-up", "-p", "-u -F ^func"],
  ...[
    "-y",
    "-y -W 61",
    "-y --suppress-common-lines",
    "-y --left-column",
    "--unchanged-group-format= --changed-group-format=%>",
  ],
  "--old-line-format=-%dn:%L --new-line-format=+%l; --unchanged-line-format=",
];
const DIFF_OPTIONS =
  "-b -w -B -i -Z -d -s -t -T -a --strip-trailing-cr --color=always --suppress-blank-empty -I^.*[/}]".split(" ");

export function diffCase(random: Random): Case {
  const before = original(random);
  const options = [
    ...random.pick(DIFF_STYLES).split(" "),
    ...random.several(0, random.pick([0, 3]), () => random.pick(DIFF_OPTIONS)),
  ];
  return {
    command: ["diff", ...options.filter(Boolean), "-L", "old", "-L", "new", "a", "b"],
    files: {
      a: textOf(before, "\n", random.chance(0.85)),
      b: textOf(edited(random, before), "\n", random.chance(0.85)),
    },
  };
}

export function cmpCase(random: Random): Case {
  const before = passage(random, random.below(5));
  const options = random.several(0, 2, () => random.pick(["-l", "-b", "-s", "-n40", "-i3", "-i1:2", "-n1K", "-nx"]));
  const [a, b] = [before, edited(random, before, random.below(2))].map((lines) =>
    textOf(lines, "\n", random.chance(0.7)),
  );
  const operands = random.pick(["a b", "a b", "a b", "a", "- a", "a a", "a none", "a b 1", "a b 2 2", "a ."]);
  return { command: ["cmp", ...options, ...operands.split(" ")], files: { a, b }, stdin: b };
}

const PATCH_OPTIONS =
  "-R -R -N -s -b -f -t -E -l -F0 -F3 --dry-run --binary --no-backup-if-mismatch -oout -rrej -r- -bz.old -Vnumbered".split(
    " ",
  );
const NAMES = ["f", "f", "src/g.js", "src/deep/h", "with space", "é"];

/** Real diff or git makes the patch. The files that it meets may have drifted, and the patch may be damaged. */
export function patchCase(random: Random): Case {
  const [sides, files]: Record<string, Buffer>[] = [{}, {}];
  const end = random.chance(0.1) ? "\r\n" : "\n";
  for (const name of new Set(random.several(1, 3, () => random.pick(NAMES)))) {
    const before = passage(random, random.below(random.pick([4, 40, 120])));
    const after = edited(random, before, random.between(0, 4));
    const [old, changed] = [before, after].map((lines) => textOf(lines, end, random.chance(0.9)));
    const fate = random.pick(["edit", "edit", "edit", "edit", "new", "deleted", "renamed"]);
    if (fate !== "new") sides[`a/${name}`] = old;
    if (fate !== "deleted") sides[`b/${name}${fate === "renamed" ? "2" : ""}`] = changed;
    const drifted = textOf(edited(random, before, random.between(1, 2)), random.chance(0.9) ? end : "\n", true);
    if (random.chance(fate === "new" ? 0.15 : 0.95)) files[name] = random.pick([old, old, drifted, drifted, changed]);
  }
  const git = "git diff --no-index --no-prefix";
  const maker = random.pick([
    "diff -ruN",
    "diff -ruN",
    "diff -rup",
    "diff -rNU1",
    "diff -rNU0",
    "diff -rNc",
    "diff -rNC0",
    "diff -r",
    git,
    git,
    git,
  ]);
  const prepare = maker === git && random.chance(0.2) ? "chmod -R +x b; " : "";
  const command = `mkdir -p a b; ${prepare}find . -exec touch -d @1000000000 {} +; ${maker} a b`;
  const lines = playOnDisk({ command, files: sides }).stdout.split(/(?<=\n)/);
  const at = random.below(lines.length);
  if (random.chance(0.2) && !/c|C0/.test(maker.slice(4))) {
    random.oneOf<unknown>(
      () => lines.splice(at, 1),
      () => lines.splice(at, 0, random.pick(["\n", "text\n", "+more\n", " same\n"])),
      () => lines.splice(at),
      () => lines.push((lines.pop() ?? "").slice(0, -1)),
      () => lines.splice(0, Infinity, ...lines.map((line) => (line === " \n" ? "\n" : line))),
      () => lines.splice(0, Infinity, ...lines.map((line) => line.replace(/\n/, "\r\n"))),
      () => lines.splice(0, Infinity, ...lines.map((line) => `  ${line}`)),
      () => lines.splice(0, Infinity, ...lines.map((line) => line.replace(/^@@ -\d+/, `@@ -${random.below(60)}`))),
    );
  }
  const options = [random.pick(["-p1", "-p1", "-p1", "-p1", "-p1", "-p0", "-p2", "-s"])];
  options.push(...random.several(0, 2, () => random.pick(PATCH_OPTIONS)));
  if (maker === "diff -r" || random.chance(0.05)) options.push("f");
  return { command: ["patch", ...options], files, stdin: bytes(lines.join("")) };
}
