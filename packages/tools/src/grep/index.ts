import type { Tool, Tools } from "../../../process/src/tool.ts";

const OPTIONS = [
  "-E, --extended-regexp",
  "-F, --fixed-strings, --fixed-regexp",
  "-G, --basic-regexp",
  "-P, --perl-regexp",
  "-e, --regexp=PATTERNS",
  "-f, --file=FILE",
  "-i, -y, --ignore-case",
  "--no-ignore-case",
  "-w, --word-regexp",
  "-x, --line-regexp",
  "-z, --null-data",
  "-s, --no-messages",
  "-v, --invert-match",
  "-m, --max-count=NUM",
  "-b, --byte-offset",
  "-n, --line-number",
  "--line-buffered",
  "-H, --with-filename",
  "-h, --no-filename",
  "--label=LABEL",
  "-o, --only-matching",
  "-q, --quiet, --silent",
  "--binary-files=TYPE",
  "-a, --text",
  "-I",
  "-d, --directories=ACTION",
  "-D, --devices=ACTION",
  "-r, --recursive",
  "-R, --dereference-recursive",
  "--include=GLOB",
  "--exclude=GLOB",
  "--exclude-from=FILE",
  "--exclude-dir=GLOB",
  "-L, --files-without-match",
  "-l, --files-with-matches",
  "-c, --count",
  "-T, --initial-tab",
  "-Z, --null",
  "-B, --before-context=NUM",
  "-A, --after-context=NUM",
  "-C, --context=NUM",
  "--group-separator=SEP",
  "--no-group-separator",
  "--color, --colour[=WHEN]",
  "-U, --binary",
];

const NEEDS_NEXT_WORD = /^-[^-ABCDdefm]*[ABCDdefm]$/;
const LONG_WITH_VALUE = OPTIONS.flatMap((option) => /--[a-z-]+(?==)/.exec(option) ?? []);

/** Rewrites `-5` and `-n5` to use `-C`. */
function spellContext(words: string[]): string[] {
  let isValue = false;
  let isOver = false;
  return words.flatMap((word) => {
    const isOption = !isValue && !isOver;
    isOver ||= isOption && word === "--";
    const isLong = word.length > 2 && !OPTIONS.some((option) => option.endsWith(` ${word}`));
    isValue =
      isOption && (NEEDS_NEXT_WORD.test(word) || (isLong && LONG_WITH_VALUE.some((name) => name.startsWith(word))));
    const [, before, digits, after] = (isOption && /^-([^-ABCDdefm\d]*)(\d+)(.*)$/s.exec(word)) || [];
    if (digits === undefined) return word;
    return [`-${before}C${digits}`, ...(after ? spellContext([`-${after}`]) : [])];
  });
}

const grepWith = (defaults: string[]): Tool => ({
  usage: "[OPTION]... {PATTERNS | -e PATTERNS | -f FILE} [FILE]...",
  options: OPTIONS,
  refused: ["-V, --version", "-u, --unix-byte-offsets", "-X MATCHER"],
  notes:
    "-NUM is -C NUM. -r takes the files of a directory in the order of their names. -P has no recursion, conditions or verbs.",
  failure: 2,
  prepare: (words) => [...defaults, ...spellContext(words)],
  foresee: async (call) => (await import("./patterns.ts")).foresee(call),
  run: async (call) => (await import("./run.ts")).run(call),
});

export const GREP_TOOLS: Tools = { grep: grepWith([]), egrep: grepWith(["-E"]), fgrep: grepWith(["-F"]) };
