import { Buffer } from "node:buffer";
import { S_IFCHR, S_IFMT } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { toByteString } from "../../../process/src/printf/operands.ts";
import { compare, decodeText } from "../../../process/src/text.ts";
import { contentOf } from "./content.ts";
import { compile, type Matcher, takesPatternOperand, writtenPatterns } from "./patterns.ts";
import { Printer } from "./printer.ts";
import { emptyTotals, jsonBegin, jsonEnd, jsonLines, jsonSummary, statistics, type Totals } from "./reports.ts";
import { countLines, type Lines, Search, sizeOf } from "./search.ts";
import { type Settings, settingsOf } from "./settings.ts";
import { type Found, Walk } from "./walk.ts";

/** ripgrep reads this much at first. What it makes of a later NUL depends on how its buffer happened to fill. */
const FIRST_BUFFER = 65_536;
const MAX_SORTED_FILES = 100_000;
const NO_MATCH = 1;
const TROUBLE = 2;

class Searcher {
  readonly totals = emptyTotals();
  readonly printer: Printer;
  /** With no lines to print, context would only cost time. */
  private readonly searching: Settings;

  constructor(
    private readonly call: Call,
    private readonly settings: Settings,
    private readonly matcher: Matcher,
  ) {
    const { mode, quiet, stats, most } = settings;
    const stopsAtFirst = !stats && !matcher.spansLines && (quiet || mode === "l" || mode === "files-without-match");
    const prints = !quiet && (mode === "lines" || mode === "json");
    this.printer = new Printer(call, settings, matcher);
    this.searching = prints
      ? settings
      : { ...settings, before: 0, after: 0, passthru: false, most: stopsAtFirst ? 1 : most };
  }

  /** Says whether the file counts as a success. */
  async file(found: Found, showsName: boolean): Promise<boolean> {
    const { call, settings, printer, matcher } = this;
    const { mode, quiet } = settings;
    const [started, printedBefore] = [Date.now(), printer.printed];
    const totals = { ...emptyTotals(), searches: 1 };
    const skipsBinary = !found.explicit && !settings.searchesBinary;
    let nul = -1;
    let beginsWithContext: boolean | undefined;
    printer.beginFile(showsName ? found.name : undefined);
    const search = new Search(call, matcher, this.searching, (lines) => {
      beginsWithContext ??= !lines.selected;
      if (lines.selected) {
        totals.matches += lines.matches.length;
        totals.matched_lines += matcher.spansLines ? countLines(lines.text.slice(0, -1)) + 1 : 1;
      }
      return quiet || nul >= 0 ? undefined : this.show(found.name, lines, totals);
    });
    for await (const bytes of contentOf(call, found, { atOnce: matcher.spansLines, skipsBinary })) {
      const at = settings.asText || nul >= 0 ? -1 : Buffer.prototype.indexOf.call(bytes, 0);
      if (at >= 0) nul = totals.bytes_searched + at;
      if (skipsBinary && nul >= 0) {
        if (nul >= FIRST_BUFFER) await search.feed(decodeText(bytes.subarray(0, at)));
        break;
      }
      totals.bytes_searched += bytes.length;
      const text = decodeText(bytes);
      // A named file is mapped into memory as it is. In any other, a NUL ends a line.
      await search.feed(nul >= 0 && (found.operand === "-" || !found.explicit) ? text.replaceAll("\0", "\n") : text);
      if (search.isOver) break;
    }
    // ripgrep stops at the first line of a binary file that it would print, even if that comes before the match.
    const matched = search.count > 0 && !(nul >= 0 && nul < FIRST_BUFFER && beginsWithContext);
    const prints = !quiet && (mode === "lines" || mode === "json");
    if (nul >= 0 && matched && ((nul >= FIRST_BUFFER && (prints || skipsBinary)) || settings.stats)) {
      throw new Refusal(`${found.name}: this shell cannot tell what ripgrep makes of this binary file. Use -a`);
    }
    if (prints && nul >= 0 && matched) printer.binary(nul);
    totals.searches_with_match = Number(matched);
    totals.bytes_printed += printer.printed - printedBefore;
    if (mode === "json" && totals.bytes_printed > 0) call.print(jsonEnd(found.name, totals, Date.now() - started));
    if (mode !== "json" || quiet || totals.bytes_printed > 0) {
      for (const key of Object.keys(totals) as (keyof Totals)[]) this.totals[key] += totals[key];
    }
    if (!quiet && !(skipsBinary && nul >= 0)) this.summarize(found.name, search.count, totals.matches);
    return matched !== (mode === "files-without-match");
  }

  private show(name: string, lines: Lines, totals: Totals): Promise<void> | undefined {
    const { mode, numbers } = this.settings;
    if (mode !== "json") return mode === "lines" ? this.printer.lines(lines) : undefined;
    const text = (totals.bytes_printed === 0 ? jsonBegin(name) : "") + jsonLines(name, lines, numbers);
    totals.bytes_printed += sizeOf(text);
    this.call.print(text);
    return undefined;
  }

  private summarize(name: string, count: number, matches: number): void {
    const { mode, includesZero, inverts } = this.settings;
    if (mode === (count > 0 ? "l" : "files-without-match")) this.printer.path(name);
    else if ((mode === "c" || mode === "count-matches") && (count > 0 || includesZero)) {
      this.printer.count(mode === "c" && (inverts || !this.matcher.spansLines) ? count : matches);
    }
  }
}

async function readPatterns(call: Call): Promise<string[]> {
  let patterns = writtenPatterns(call.args);
  if (takesPatternOperand(call.args) && patterns.length === 0) {
    throw new ToolError("ripgrep requires at least one pattern to execute a search");
  }
  for (const name of call.args.values("f")) {
    const text = await call.readText(name);
    if (text) patterns = patterns.concat(text.replace(/\r?\n$/, "").split(/\r?\n/));
  }
  return patterns;
}

async function* sorted(files: AsyncIterable<Found>, { sortKey, reversed }: Settings): AsyncGenerator<Found> {
  const all: [Found, string][] = [];
  for await (const found of files) {
    // A slash sorts before all else, since paths are compared name by name.
    if (all.push([found, toByteString(found.name).replaceAll("/", "\0")]) > MAX_SORTED_FILES) {
      throw new Refusal(`this shell sorts at most ${MAX_SORTED_FILES} files`);
    }
  }
  all.sort(([a, x], [b, y]) => (sortKey === "path" ? compare(x, y) : a.modified - b.modified) * (reversed ? -1 : 1));
  for (const [found] of all) yield found;
}

async function searchesInput({ args, process }: Call): Promise<boolean> {
  const input = await process.descriptors.get(0)?.identity();
  return input !== undefined && (input.mode & S_IFMT) !== S_IFCHR && !args.values("f").includes("-");
}

export async function run(call: Call): Promise<number> {
  const { args } = call;
  const started = Date.now();
  const settings = settingsOf(args);
  const { mode, quiet, sortKey } = settings;
  if (call.process.env.get("RIPGREP_CONFIG_PATH") && !args.has("no-config")) {
    throw new Refusal("this shell does not read RIPGREP_CONFIG_PATH");
  }
  if (settings.stats && (settings.most < Infinity || (mode === "json" && args.has("r")))) {
    throw new Refusal("this shell does not have -m with --json or --stats, nor -r with --json");
  }
  const patterns = await readPatterns(call);
  if (mode !== "files" && (settings.most === 0 || (patterns.length === 0 && !settings.inverts))) return NO_MATCH;
  const searcher = new Searcher(call, settings, compile(patterns, args, call.machine.pace));
  const operands = args.operands.slice(Number(takesPatternOperand(args)));
  if (operands.length === 0 && mode !== "files" && (await searchesInput(call))) operands.push("-");
  const walk = new Walk(call, settings);
  const files = walk.files(operands);
  const naming = args.last("H", "I");
  let [succeeded, searched] = [false, false];
  for await (const found of sortKey === "modified" || (sortKey && settings.reversed)
    ? sorted(files, settings)
    : files) {
    searched = true;
    const showsName = naming ? naming === "H" : settings.vimgrep || operands.length > 1 || walk.sawDirectory;
    const outcome = mode === "files" || (await orFailure(searcher.file(found, showsName)));
    if (mode === "files" && !quiet) searcher.printer.path(found.name);
    if (outcome instanceof FileError) walk.complain(found.name, outcome.reason);
    succeeded ||= outcome === true;
    if (succeeded && quiet && !settings.stats) break;
  }
  if (!searched && operands.length === 0 && mode !== "files") {
    walk.complain("No files were searched", "a filter such as -g or an ignore file left none");
  }
  if (settings.stats && mode !== "files") {
    call.print((mode === "json" ? jsonSummary : statistics)(searcher.totals, Date.now() - started));
  }
  return succeeded && (quiet || !walk.failed) ? 0 : walk.failed ? TROUBLE : NO_MATCH;
}
