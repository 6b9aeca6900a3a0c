import { isDirectory, isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { inodeKey } from "../../../process/src/files/file-info.ts";
import { joinPath } from "../../../process/src/paths.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { quoteName } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { Glob } from "../../../regex/src/glob.ts";
import { countOf, sizeOf } from "../text/values.ts";
import { blockSizeVariable, defaultBlockSize, diskBytes, inBlocksOf, type SizeText } from "./attributes.ts";
import { statOperand, UNITS_PER_FILE, withoutEndSlashes } from "./operands.ts";

export const du: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [
    "-0, --null",
    "-a, --all",
    "--apparent-size",
    "-B, --block-size=SIZE",
    "-b, --bytes",
    "-c, --total",
    "-D, -H, --dereference-args",
    "-d, --max-depth=N",
    "--exclude=PATTERN",
    "-h, --human-readable",
    "--inodes",
    "-k",
    "-L, --dereference",
    "-l, --count-links",
    "-m",
    "-P, --no-dereference",
    "-S, --separate-dirs",
    "--si",
    "-s, --summarize",
    "-t, --threshold=SIZE",
    "-x, --one-file-system",
  ],
  refused: ["--files0-from=FILE", "--time[=WORD]", "--time-style=STYLE", "-X, --exclude-from=FILE"],
  notes: "It counts a file's size in whole blocks of 4 KiB, holes and shared bytes included.",
  run: (call) => new Usage(call).run(),
};

const BLOCK_SIZES: Record<string, string> = { b: "1", h: "human-readable", k: "1024", m: "1048576", si: "si" };

class Usage {
  private readonly seen = new Set<string>();
  private readonly above = new Set<string>();
  private readonly sizeText: SizeText;
  private readonly maxDepth: number;
  private readonly threshold: number;
  private readonly excluded: Glob[];
  private readonly follows: string | undefined;

  constructor(private readonly call: Call) {
    const { args } = call;
    const chosen = args.last("B", ...Object.keys(BLOCK_SIZES));
    const size = chosen ? (BLOCK_SIZES[chosen] ?? args.value("B")) : blockSizeVariable(call);
    this.sizeText =
      args.has("inodes") && chosen !== "h" && chosen !== "si" ? String : inBlocksOf(size ?? defaultBlockSize(call));
    const depth = args.value("d");
    this.maxDepth = depth === undefined ? (args.has("s") ? 0 : Infinity) : countOf(depth, "invalid maximum depth");
    if (args.has("s") && args.has("a")) throw new ToolError("cannot both summarize and show all entries");
    if (args.has("s") && this.maxDepth > 0)
      throw new ToolError(`warning: summarizing conflicts with --max-depth=${depth}`);
    if (args.has("s") && args.has("d")) call.warn("warning: summarizing is the same as using --max-depth=0");
    const threshold = args.value("t") ?? "0";
    this.threshold = sizeOf(threshold.replace(/^-/, ""), "invalid -t argument") * (threshold.startsWith("-") ? -1 : 1);
    this.excluded = args.values("exclude").map((pattern) => new Glob(pattern));
    this.follows = args.last("D", "L", "P");
  }

  async run(): Promise<void> {
    const { call } = this;
    const { operands } = call.args;
    let total = 0;
    for (const operand of operands.length > 0 ? operands : ["."]) {
      if (operand === "") {
        call.fail("invalid zero-length file name");
        continue;
      }
      const name = operand.length > 2 && operand.endsWith("//") ? joinPath(withoutEndSlashes(operand), "") : operand;
      const info = this.isExcluded(name)
        ? undefined
        : await this.stat(name, this.follows === "D" || this.follows === "L");
      if (info) total += await this.measure(name, info, 0);
    }
    if (call.args.has("c")) this.print(total, "total");
  }

  private stat(name: string, follow: boolean): Promise<FileInfo | undefined> {
    return this.call.attempt(`cannot access ${quoteName(name)}`, () => statOperand(this.call, name, follow));
  }

  /** A pattern may match the whole path, or what follows any slash in it. */
  private isExcluded(name: string): boolean {
    if (this.excluded.length === 0) return false;
    const tails = [name, ...Array.from(name.matchAll(/\/(?!\/)/g), ({ index }) => name.slice(index + 1))];
    this.call.due(tails.length * name.length * this.excluded.length);
    return this.excluded.some((glob) => tails.some((tail) => glob.test(tail)));
  }

  private async measure(name: string, info: FileInfo, depth: number): Promise<number> {
    const { call } = this;
    const { args } = call;
    if (call.due(UNITS_PER_FILE)) await call.rest();
    const key = inodeKey(info);
    if (this.seen.has(key) || this.above.has(key)) return 0;
    const mayRecur = args.operands.length > 1 || this.follows === "L" || (info.nlink > 1 && !isDirectory(info));
    if (mayRecur && !args.has("l")) this.seen.add(key);
    let own = args.has("inodes") ? 1 : args.has("b", "apparent-size") ? info.size : diskBytes(info);
    let below = 0;
    if (isDirectory(info)) {
      this.above.add(key);
      const entries = await call.attempt(`cannot read directory ${quoteName(name)}`, () =>
        call.files.list(call.path(name), true),
      );
      for (const entry of entries ?? []) {
        const path = joinPath(name, entry.name);
        if (this.isExcluded(path)) continue;
        const found = isSymlink(entry) && this.follows === "L" ? await this.stat(path, true) : entry;
        if (!found || (args.has("x") && found.dev !== info.dev)) continue;
        const size = await this.measure(path, found, depth + 1);
        if (isDirectory(found)) below += size;
        else own += size;
      }
      this.above.delete(key);
    }
    const shown = args.has("S") ? own : own + below;
    const passes = this.threshold < 0 ? shown <= -this.threshold : shown >= this.threshold;
    if (passes && depth <= this.maxDepth && (depth === 0 || isDirectory(info) || args.has("a")))
      this.print(shown, name);
    return own + below;
  }

  private print(size: number, name: string): void {
    this.call.print(`${this.sizeText(size)}\t${name}${this.call.args.has("0") ? "\0" : "\n"}`);
  }
}
