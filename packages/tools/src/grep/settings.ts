/** Reads grep's options, other than its patterns. */
import type { Arguments } from "../../../process/src/arguments.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { UTF8 } from "../../../process/src/line-reader.ts";
import { Glob } from "../../../regex/src/glob.ts";
import { linesOfOptionFile } from "./patterns.ts";
import type { Format } from "./printer.ts";

const MAX_RULES = 10_000;
const INTEGER = /^[\t-\r ]*[-+]?\d+$/;

/** The last value of an option, once all its values are checked. */
function lastNumber(args: Arguments, key: string, complain: (value: string) => string): number | undefined {
  const wrong = args.values(key).find((value) => !INTEGER.test(value) || (key !== "m" && Number(value) < 0));
  if (wrong !== undefined) throw new ToolError(complain(wrong));
  return args.has(key) ? Number(args.value(key)) : undefined;
}

function binaryFiles(args: Arguments): string {
  const known = ["binary", "text", "without-match"];
  if (args.values("binary-files").some((value) => !known.includes(value)))
    throw new ToolError("unknown binary-files type");
  const last = args.last("a", "I", "binary-files");
  return last === "a" ? "text" : last === "I" ? "without-match" : (args.value("binary-files") ?? "binary");
}

function directoryAction(args: Arguments): string {
  const [action = "read"] = args
    .values("d")
    .map((value) => {
      const [only, other] = ["read", "recurse", "skip"].filter((known) => known.startsWith(value));
      if (!only || other) throw new ToolError(`invalid argument '${value}' for '--directories'`, 1);
      return only;
    })
    .slice(-1);
  return args.has("r", "R") && args.last("r", "R", "d") !== "d" ? "recurse" : action;
}

function usesColors({ args, process }: Call): boolean {
  const when = args.value("color") ?? "auto";
  if (/^(never|no|none|auto|tty|if-tty)$/i.test(when)) return false;
  if (!/^(always|yes|force)$/i.test(when)) throw new Refusal(`--color takes always, never or auto, and not '${when}'`);
  if (process.env.get("GREP_COLORS") || process.env.get("GREP_COLOR")) {
    throw new Refusal("this shell has only grep's default colors, and not GREP_COLORS");
  }
  return true;
}

export function settingsOf(call: Call) {
  const { args } = call;
  const [before, after, around] = ["B", "A", "C"].map((key) =>
    lastNumber(args, key, (value) => `${value}: invalid context length argument`),
  );
  const most = lastNumber(args, "m", () => "invalid max count") ?? -1;
  if (args.values("D").some((value) => value !== "read" && value !== "skip"))
    throw new ToolError("unknown devices method");
  const separates =
    args.has("A", "B", "C") && args.last("group-separator", "no-group-separator") !== "no-group-separator";
  const format: Format = {
    onlyMatches: args.has("o"),
    colors: usesColors(call),
    nulAfterName: args.has("Z"),
    aligns: args.has("T"),
    groupSeparator: separates ? (args.value("group-separator") ?? "--") : undefined,
  };
  return {
    format,
    before: before ?? around ?? 0,
    after: after ?? around ?? 0,
    most: most < 0 ? Infinity : most,
    binaryFiles: binaryFiles(args),
    directories: directoryAction(args),
    skipsDevices: args.value("D") === "skip",
    followsLinks: args.has("R"),
    names: args.last("H", "h"),
    silent: args.has("s"),
  };
}

export type Settings = ReturnType<typeof settingsOf>;

/** `--include` and `--exclude`, or `--exclude-dir`. */
export class NameFilter {
  constructor(private readonly rules: { includes: boolean; glob: Glob }[]) {}

  static async forFiles(call: Call): Promise<NameFilter> {
    const rules: NameFilter["rules"] = [];
    for (const [key, value = ""] of call.args.given) {
      if (key === "include" || key === "exclude") rules.push({ includes: key === "include", glob: new Glob(value) });
      if (key !== "exclude-from") continue;
      for await (const line of linesOfOptionFile(call, value, UTF8)) {
        if (line.trim()) rules.push({ includes: false, glob: new Glob(line.trimEnd()) });
        if (rules.length > MAX_RULES)
          throw new Refusal(`this shell takes at most ${MAX_RULES} globs in --exclude-from`);
      }
    }
    return new NameFilter(rules);
  }

  static forDirectories({ args }: Call): NameFilter {
    const patterns = args.values("exclude-dir").map((value) => value.replace(/(?<=[^/])\/+$/, ""));
    return new NameFilter(patterns.map((pattern) => ({ includes: false, glob: new Glob(pattern) })));
  }

  get size(): number {
    return this.rules.length;
  }

  /**
   * The last rule that fits decides. If none does, a name is wanted unless the first rule is an `--include`.
   * A rule fits a path if it matches all of it, or all that follows any slash.
   */
  wants(path: string): boolean {
    const { rules } = this;
    if (rules.length === 0) return true;
    const endings = [path, ...Array.from(path.matchAll(/\/(?!\/)/g), ({ index }) => path.slice(index + 1))];
    return rules.findLast(({ glob }) => endings.some((ending) => glob.test(ending)))?.includes ?? !rules[0]?.includes;
  }
}
