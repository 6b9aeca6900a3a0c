import type { Arguments } from "../../../process/src/arguments.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";

const MODES = ["c", "count-matches", "l", "files-without-match", "json"] as const;
const SIZES: Record<string, number> = { K: 2 ** 10, M: 2 ** 20, G: 2 ** 30 };
const CONTROLS: Record<string, string> = { t: "\t", n: "\n", r: "\r", 0: "\0", "\\": "\\" };

export type Settings = ReturnType<typeof settingsOf>;

function count(args: Arguments, key: string): number | undefined {
  const wrong = args.values(key).find((value) => !/^\+?\d+$/.test(value));
  if (wrong !== undefined) throw new ToolError(`error parsing flag -${key}: value is not a valid number: ${wrong}`);
  return args.has(key) ? Number(args.value(key)) : undefined;
}

function choice(args: Arguments, keys: string[], choices: string[]): string | undefined {
  const wrong = args.values(...keys).find((value) => !choices.includes(value));
  if (wrong !== undefined) throw new ToolError(`error parsing flag --${keys[0]}: choice '${wrong}' is unrecognized`);
  return args.value(...keys);
}

function separator(args: Arguments, key: string, otherwise: string): string {
  return (args.value(key) ?? otherwise).replace(/\\(?:x([0-7][\da-fA-F])|([tnr0\\]))/g, (_, hex, letter) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (CONTROLS[letter] ?? ""),
  );
}

function modeOf(args: Arguments): (typeof MODES)[number] | "files" | "lines" {
  const last = args.last(...MODES, "files");
  const mode = last === "files" ? last : (MODES.find((key) => key === last) ?? "lines");
  if (mode === "count-matches" && args.has("v")) return "c";
  return mode === "c" && args.has("o") && !args.has("v") ? "count-matches" : mode;
}

function largestFile(args: Arguments): number {
  const [, digits, unit = ""] = /^(\d+)([KMG]?)$/.exec(args.value("max-filesize") ?? "") ?? [];
  if (args.has("max-filesize") && !digits) throw new ToolError("error parsing flag --max-filesize: invalid size");
  return digits ? Number(digits) * (SIZES[unit] ?? 1) : Infinity;
}

export function settingsOf(args: Arguments) {
  const mode = modeOf(args);
  const unrestricted = args.given.filter(([key]) => key === "u").length;
  if (unrestricted > 3) throw new ToolError("error parsing flag -u: flag can only be repeated up to 3 times");
  const color = choice(args, ["color"], ["never", "auto", "always", "ansi"]);
  const sortKey = choice(args, ["sort", "sortr"], ["none", "path", "modified", "accessed", "created"]);
  if (sortKey === "accessed" || sortKey === "created") throw new Refusal(`this shell does not sort by ${sortKey}`);
  count(args, "j");
  const passthru = args.last("A", "B", "C", "passthru") === "passthru";
  const vimgrep = args.has("vimgrep");
  const column = args.has("column", "no-column") ? args.last("column", "no-column") === "column" : vimgrep;
  const numbering = args.last("n", "N", "p");
  return {
    mode,
    inverts: args.has("v"),
    quiet: args.has("q"),
    stats: args.has("stats") || mode === "json",
    most: count(args, "m") ?? Infinity,
    passthru,
    before: passthru ? 0 : (count(args, "B") ?? count(args, "C") ?? 0),
    after: passthru ? 0 : (count(args, "A") ?? count(args, "C") ?? 0),
    asText: args.last("a", "binary") === "a",
    searchesBinary: args.has("binary") || unrestricted === 3,
    hidden: args.has(".", "no-hidden") ? args.last(".", "no-hidden") === "." : unrestricted >= 2,
    ignores: (args.last("no-ignore", "ignore", "u") ?? "ignore") === "ignore",
    followsLinks: args.last("L", "no-follow") === "L",
    deepest: count(args, "d") ?? Infinity,
    largestFile: largestFile(args),
    sortKey: sortKey === "none" ? undefined : sortKey,
    reversed: args.last("sort", "sortr", "sort-files") === "sortr",
    vimgrep,
    column,
    numbers: numbering ? numbering !== "N" : column || vimgrep || mode === "json",
    offsets: args.has("b"),
    heading: !vimgrep && (args.last("heading", "no-heading", "p") ?? "no-heading") !== "no-heading",
    colors: args.last("color", "p") === "p" || color === "always" || color === "ansi",
    onlyMatches: args.has("o"),
    replacement: args.value("r"),
    trims: args.has("trim"),
    widest: count(args, "M") || Infinity,
    previews: args.has("max-columns-preview"),
    nulAfterName: args.has("0"),
    includesZero: args.has("include-zero"),
    matchMark: separator(args, "field-match-separator", ":"),
    contextMark: separator(args, "field-context-separator", "-"),
    gap:
      args.last("context-separator", "no-context-separator") === "no-context-separator"
        ? ""
        : `${separator(args, "context-separator", "--")}\n`,
  };
}
