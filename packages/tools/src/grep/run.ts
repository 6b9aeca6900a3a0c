/** Goes through grep's files and directories. */
import { isDirectory, isFile, isSymlink, S_IFCHR, S_IFMT } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { isSameFile } from "../../../process/src/files/file-info.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import { charsetOf, LineReader } from "../../../process/src/line-reader.ts";
import { joinPath } from "../../../process/src/paths.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { compile, fileOperands, readPatterns } from "./patterns.ts";
import { GrepPrinter } from "./printer.ts";
import { FileSearch, type SearchOptions } from "./search.ts";
import { NameFilter, type Settings, settingsOf } from "./settings.ts";

/** What is printed for a file: its lines, a count, its name if it has a match or if it has none, or nothing. */
type Report = "lines" | "c" | "l" | "L" | "q";

const NO_MATCH = 1;
const TROUBLE = 2;
const UNITS_PER_ENTRY = 100;

export async function run(call: Call): Promise<number> {
  const { args } = call;
  const charset = charsetOf(call.process.env);
  const settings = settingsOf(call);
  const patterns = await readPatterns(call, charset);
  const files = await NameFilter.forFiles(call);
  const output = await call.process.descriptors.get(1)?.identity();
  const isDiscarded = output !== undefined && (output.mode & S_IFMT) === S_IFCHR;
  const listing = (["l", "L"] as const).find((key) => key === args.last("l", "L"));
  const report = args.has("q") || isDiscarded ? "q" : (listing ?? (args.has("c") ? "c" : "lines"));
  const inverts = args.has("v");
  const matchesAll = patterns.length === 1 && patterns[0] === "" && !args.has("x", "w");
  // Where no line can be selected, GNU's opens no file and prints no count.
  if (report !== "L" && (settings.most === 0 || (inverts ? matchesAll : patterns.length === 0))) return NO_MATCH;

  const regex = await compile(call, patterns, charset);
  const { binaryFiles, before, after } = settings;
  const search: SearchOptions = {
    regex,
    charset,
    separator: args.has("z") ? "\0" : "\n",
    inverts,
    most: report === "lines" || report === "c" ? settings.most : Math.min(settings.most, 1),
    before,
    after,
    numbers: args.has("n"),
    offsets: args.has("b"),
    onNul: binaryFiles === "text" || args.has("z") ? "text" : binaryFiles === "binary" ? "binary" : "skip",
  };
  const guarded = output && isFile(output) && report === "lines" && settings.most > 1 ? output : undefined;
  return new Walk(call, settings, search, report, files, guarded).run();
}

class Walk {
  private matched = false;
  private failed = false;
  private readonly printer: GrepPrinter;
  private readonly directories: NameFilter;
  private readonly stopsAtMatch: boolean;

  constructor(
    private readonly call: Call,
    private readonly settings: Settings,
    private readonly search: SearchOptions,
    private readonly report: Report,
    private readonly files: NameFilter,
    /** The file that lines are printed to. Reading it too would never end. */
    private readonly output: FileInfo | undefined,
  ) {
    this.printer = new GrepPrinter(call, search, settings.format, settings.binaryFiles === "text");
    this.directories = NameFilter.forDirectories(call);
    this.stopsAtMatch = call.args.has("q");
  }

  private get isOver(): boolean {
    return this.matched && this.stopsAtMatch;
  }

  async run(): Promise<number> {
    const operands = fileOperands(this.call.args);
    if (operands.length > 0) {
      for (const name of operands) if (!this.isOver) await this.attempt(name, this.operand(name, operands.length > 1));
    } else if (this.settings.directories === "recurse") {
      const path = this.call.path(".");
      await this.attempt(
        ".",
        this.directory("", path, this.settings.followsLinks ? [await this.call.files.stat(path)] : []),
      );
    } else await this.attempt("-", this.operand("-", false));
    return this.failed && !this.isOver ? TROUBLE : this.matched ? 0 : NO_MATCH;
  }

  private async attempt(name: string, work: Promise<void>): Promise<void> {
    try {
      await work;
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.complain(name, error.reason);
    }
  }

  private complain(name: string, reason: string): void {
    this.failed = true;
    if (!this.settings.silent) this.call.warn(`${name}: ${reason}`);
  }

  private async operand(name: string, amongOthers: boolean): Promise<void> {
    const { call, settings } = this;
    if (name === "-") return this.file(call.args.value("label") ?? "(standard input)", "-", amongOthers);
    const path = call.path(name);
    // Most operands are plain files, and those need no look before they are opened.
    if (
      this.files.size === 0 &&
      !settings.skipsDevices &&
      settings.directories === "read" &&
      this.directories.size === 0
    ) {
      return this.file(name, path, amongOthers);
    }
    const info = await call.files.stat(path, true, call.process.descriptors);
    if (!(isDirectory(info) ? this.directories : this.files).wants(name)) return;
    if (!isDirectory(info))
      return isFile(info) || !settings.skipsDevices ? this.file(name, path, amongOthers) : undefined;
    if (settings.directories === "recurse") await this.directory(name.replace(/(?<=[^/])\/+$/, "/"), path, [info]);
    else if (settings.directories === "read") await this.file(name, path, amongOthers);
  }

  private async directory(shown: string, path: string, above: FileInfo[]): Promise<void> {
    const { call, settings } = this;
    // An excluded directory is often the largest, so then nothing below is fetched unasked.
    for (const entry of await call.files.list(path, this.directories.size === 0)) {
      if (this.isOver) return;
      if (call.due(UNITS_PER_ENTRY * (1 + this.files.size))) await call.rest();
      const name = shown ? joinPath(shown, entry.name) : entry.name;
      const below = joinPath(path, entry.name);
      try {
        const info = settings.followsLinks && isSymlink(entry) ? await call.files.stat(below) : entry;
        if (!(isDirectory(info) ? this.directories : this.files).wants(entry.name)) continue;
        if (isFile(info)) await this.file(name, below, true);
        else if (!isDirectory(info)) continue;
        else if (!settings.followsLinks || !above.some((ancestor) => isSameFile(ancestor, info))) {
          await this.directory(name, below, [...above, info]);
        } else if (!settings.silent) call.warn(`${name}: warning: recursive directory loop`);
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
        if (!isSymlink(entry) || this.files.wants(entry.name)) this.complain(name, error.reason);
      }
    }
  }

  private async file(name: string, operand: string, amongOthers: boolean): Promise<void> {
    const { call, printer, report, output } = this;
    const { names, format } = this.settings;
    const showsName = names ? names === "H" : amongOthers;
    let file: OpenFile | undefined;
    let count = 0;
    try {
      file = await call.open(operand);
      const info = output || format.aligns ? await file.identity() : undefined;
      if (output && info && isSameFile(info, output)) return this.complain(name, "input file is also the output");
      printer.beginFile(name, showsName, info && isFile(info) ? info.size : undefined);
      count = await this.read(name, file, operand === "-");
    } catch (error) {
      // GNU's can open a directory, and fails only to read it. So it still counts as a file with no match.
      if (!(error instanceof FileError && error.code === "EISDIR")) throw error;
      this.complain(name, error.reason);
      printer.beginFile(name, showsName, 0);
    } finally {
      await file?.release();
    }
    this.matched ||= count > 0;
    if (report === "c") printer.count(count);
    else if (report === (count > 0 ? "l" : "L")) printer.fileName();
  }

  private async read(name: string, file: OpenFile, isStandard: boolean): Promise<number> {
    const { call, search, printer, report, settings } = this;
    const reader = new LineReader(call, file, search.charset, search.separator);
    const searching = new FileSearch(call, search, report === "lines" ? printer : undefined);
    const { count, binary, unused } = await searching.run(reader);
    if (isStandard && file.seekable && count === settings.most) reader.giveBack(unused);
    printer.hasBegun ||= binary;
    if (report === "lines" && settings.binaryFiles === "binary" && (binary || printer.heldBack)) {
      call.warn(`${name}: binary file matches`);
    }
    // GNU's reads its standard input to the end, which spares the writer a broken pipe.
    const drains = isStandard && count < settings.most && report !== "l" && report !== "L" && !this.stopsAtMatch;
    while (drains && (await call.read(file)).length > 0);
    return count;
  }
}
