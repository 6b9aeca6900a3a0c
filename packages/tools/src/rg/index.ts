import { ToolError } from "../../../process/src/errors.ts";
import type { Tools } from "../../../process/src/tool.ts";

const split = (list: string): string[] => list.trim().split(/\s*[;\n]\s*/);

const OPTIONS = split(`
  -e, --regexp=PATTERN; -f, --file=FILE; -F, --fixed-strings; --no-fixed-strings; -P, --pcre2; --no-pcre2
  -s, --case-sensitive; -i, --ignore-case; -S, --smart-case; -v, --invert-match; -x, --line-regexp; -w, --word-regexp
  -m, --max-count=NUM; -U, --multiline; --no-multiline; --multiline-dotall; -a, --text; --binary; -z, --search-zip
  -L, --follow; --no-follow; -g, --glob=GLOB; --iglob=GLOB; --glob-case-insensitive; -., --hidden; --no-hidden
  -d, --max-depth, --maxdepth=NUM; --max-filesize=SIZE; -u, --unrestricted; --ignore-file=FILE; --no-ignore; --ignore
  --no-ignore-dot; --no-ignore-exclude; --no-ignore-files; --no-ignore-global; --no-ignore-parent; --no-ignore-vcs
  --no-require-git; -t, --type=TYPE; -T, --type-not=TYPE; --type-add=NAME:GLOB; --type-clear=TYPE
  -A, --after-context=NUM; -B, --before-context=NUM; -C, --context=NUM; --passthru, --passthrough
  --context-separator=SEP; --no-context-separator; --field-context-separator=SEP; --field-match-separator=SEP
  -b, --byte-offset; --color=WHEN; --column; --no-column; --heading; --no-heading; -p, --pretty; --vimgrep
  -n, --line-number; -N, --no-line-number; -H, --with-filename; -I, --no-filename; -0, --null; --trim
  -M, --max-columns=NUM; --max-columns-preview; -o, --only-matching; -r, --replace=TEXT; -q, --quiet
  --sort=KEY; --sortr=KEY; --sort-files; -c, --count; --count-matches; --include-zero; -l, --files-with-matches
  --files-without-match; --files; --json; --stats; --no-messages; --no-config; -j, --threads=NUM; --line-buffered`);

const REFUSED = split(`
  --pre=COMMAND; --pre-glob=GLOB; --crlf; --dfa-size-limit=NUM; -E, --encoding=NAME; --engine=NAME; --mmap; --null-data
  --regex-size-limit=NUM; --stop-on-nonmatch; --auto-hybrid-regex; --ignore-file-case-insensitive; --one-file-system
  --block-buffered; --colors=SPEC; -h, --help; --hostname-bin=COMMAND; --hyperlink-format=FORMAT; --path-separator=SEP
  --debug; --trace; --generate=KIND; --pcre2-version; --type-list; -V, --version; --unicode; --pcre2-unicode; --messages
  --require-git; --ignore-dot; --ignore-exclude; --ignore-files; --ignore-global; --ignore-messages; --ignore-parent
  --ignore-vcs; --no-auto-hybrid-regex; --no-binary; --no-block-buffered; --no-byte-offset; --no-crlf; --no-encoding
  --no-glob-case-insensitive; --no-ignore-file-case-insensitive; --no-ignore-messages; --no-include-zero; --no-json
  --no-invert-match; --no-line-buffered; --no-max-columns-preview; --no-mmap; --no-multiline-dotall; --no-pre
  --no-one-file-system; --no-pcre2-unicode; --no-search-zip; --no-sort-files; --no-stats; --no-text; --no-trim
  --no-unicode`);

const SHORT_WITH_VALUE = /^(-[^-efmgdtTABCMrjE]*[efmgdtTABCMrjE])(=?)(.*)$/s;

/** Unlike getopt, ripgrep takes no long option that is cut short, and takes `-A=2`. */
function prepare(words: string[]): string[] {
  let [isValue, isOver] = [false, false];
  return words.flatMap((word) => {
    const isOption = !isValue && !isOver;
    isValue = false;
    isOver ||= isOption && word === "--";
    if (!isOption || isOver) return word;
    if (word.startsWith("--")) {
      const [name = ""] = word.split("=");
      const entry = [...OPTIONS, ...REFUSED].find((option) => option.split(/, |=/).includes(name));
      if (!entry) throw new ToolError(`unrecognized flag ${name}`);
      isValue = entry.includes("=") && name === word;
      return word;
    }
    const [, letters, equals, value = ""] = SHORT_WITH_VALUE.exec(word) ?? [];
    isValue = letters === word;
    return letters && equals ? [letters, value] : word;
  });
}

export const RG_TOOLS: Tools = {
  rg: {
    usage: "[OPTION]... {PATTERN | -e PATTERN | -f FILE | --files} [PATH]...",
    options: OPTIONS,
    refused: REFUSED,
    notes: "As ripgrep 15. Files come in the order of their names. -t knows the common types, and -z only gzip.",
    failure: 2,
    prepare,
    foresee: async (call) => (await import("./foresee.ts")).foresee(call),
    run: async (call) => (await import("./run.ts")).run(call),
  },
};
