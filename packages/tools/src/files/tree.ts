/** `tree`, as version 2.1 prints it. */

import { isDirectory, isFile, isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { timeOf } from "../../../process/src/files/file-info.ts";
import { isByteLocale } from "../../../process/src/locale.ts";
import { modeText, typeLetter } from "../../../process/src/modes.ts";
import { joinPath } from "../../../process/src/paths.ts";
import { formatFloat } from "../../../process/src/printf/conversions.ts";
import type { Entry, FileInfo } from "../../../process/src/protocol.ts";
import { mapPrintable } from "../../../process/src/quoting.ts";
import { strftime, zoneOf } from "../../../process/src/time/index.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { Glob } from "../../../regex/src/glob.ts";
import { statOperand, UNITS_PER_FILE, withoutEndSlashes } from "./operands.ts";
import { asStrayBytes, escapeName } from "./quoting-styles.ts";

export const tree: Tool = {
  usage: "[OPTION]... [DIRECTORY]...",
  options: [
    "-a",
    "--charset=NAME",
    "-d",
    "-D",
    "--dirsfirst",
    "-f",
    "-F",
    "--filesfirst",
    "-h",
    "-i",
    "-I PATTERN",
    "--ignore-case",
    "-L LEVEL",
    "-n",
    "-N",
    "--noreport",
    "-p",
    "-P PATTERN",
    "--prune",
    "-r",
    "-s",
    "-t",
  ],
  refused: [
    ..."AcCgHJloqQRSTuUvxX".split("").map((letter) => `-${letter}`),
    ...`device du fflinks filelimit fromfile gitfile gitignore hintro houtro info infofile inodes matchdirs metafirst
    nolinks si sort timefmt`
      .split(/\s+/)
      .map((name) => `--${name}`),
  ],
  run: (call) => new Tree(call).run(),
};

interface Branch {
  path: string;
  entry: Entry;
  /** What a symlink leads to, or else the entry itself. */
  behind: FileInfo | undefined;
  children?: Branch[];
}

const LINES = { utf8: ["├── ", "└── ", "│\xa0\xa0 "], ascii: ["|-- ", "`-- ", "|   "] };
const SIX_MONTHS_MS = 6 * 31 * 24 * 3600 * 1000;

const isFolder = ({ behind }: Branch): boolean => behind !== undefined && isDirectory(behind);

/** Unlike `ls -h`, it rounds to the nearest. */
function shortSize(bytes: number): string {
  if (bytes < 1024) return String(bytes).padStart(4);
  let [size, power] = [bytes, 0];
  for (; size >= 1024 * 1024; power++) size = Math.floor(size / 1024);
  const conversion = { flags: "", width: 3, precision: size >= 10 * 1024 ? 0 : 1, letter: "f" };
  return formatFloat(conversion, size / 1024) + "KMGT".charAt(power);
}

class Tree {
  private directories = 0;
  private files = 0;
  private readonly levels: number;
  private readonly lines: string[];
  private readonly ignored: Glob[];
  private readonly wanted: Glob[];

  constructor(private readonly call: Call) {
    const { args } = call;
    this.levels = args.has("L") ? Number.parseInt(args.value("L") ?? "", 10) : Infinity;
    if (!(this.levels > 0)) throw new ToolError("Invalid level, must be greater than 0.");
    const charset = args.value("charset") ?? (isByteLocale(call.process.env) ? "ascii" : "utf8");
    if (!/^(utf-?8|(us-)?ascii|unicode)$/i.test(charset))
      throw new Refusal(`this shell does not have the charset ${charset}`);
    this.lines = args.has("i") ? ["", "", ""] : /^utf/i.test(charset) ? LINES.utf8 : LINES.ascii;
    const globs = (key: string): Glob[] =>
      args.values(key).flatMap((patterns) =>
        patterns.split("|").map((pattern) => {
          if (/\/.|\*\*|\[!|^$/.test(pattern))
            throw new Refusal(`this shell's tree does not have patterns such as '${pattern}'`);
          return new Glob(pattern, { ignoreCase: args.has("ignore-case") });
        }),
      );
    [this.ignored, this.wanted] = [globs("I"), globs("P")];
  }

  async run(): Promise<void> {
    const { call } = this;
    const { args } = call;
    for (const operand of args.operands.length > 0 ? args.operands : ["."]) {
      const path = args.has("f") ? withoutEndSlashes(operand) : operand;
      const info = await ifPresent(statOperand(call, path, false));
      const children = info && (await ifPresent(this.read(path, 1)));
      const title = info ? this.attributes(info) + this.shown(path) + this.mark(info) : this.shown(path);
      call.print(`${title}${children ? "" : "  [error opening dir]"}\n`);
      if (!info) call.exitCode = 2;
      else if (!children) this.files++;
      else if (children.length > 0) this.directories++;
      await this.print(children ?? [], "");
    }
    if (args.has("noreport")) return;
    const files = args.has("d") ? "" : `, ${this.files} file${this.files === 1 ? "" : "s"}`;
    call.print(`\n${this.directories} director${this.directories === 1 ? "y" : "ies"}${files}\n`);
  }

  private async read(directory: string, level: number): Promise<Branch[]> {
    const { call } = this;
    const { args } = call;
    const branches: Branch[] = [];
    for (const entry of await call.files.list(call.path(directory), this.levels === Infinity)) {
      if (call.due(UNITS_PER_FILE)) await call.rest();
      if (entry.name.startsWith(".") && !args.has("a")) continue;
      const path = joinPath(directory, entry.name);
      const branch: Branch = {
        path,
        entry,
        behind: isSymlink(entry) ? await ifPresent(statOperand(call, path, true)) : entry,
      };
      const matches = (glob: Glob): boolean =>
        glob.test(entry.name) || (isFolder(branch) && glob.test(`${entry.name}/`));
      if (this.ignored.some(matches) || (args.has("d") && !isFolder(branch))) continue;
      if (this.wanted.length > 0 && !isDirectory(entry) && !this.wanted.some(matches)) continue;
      // Only pruning needs to know what is below before it prints.
      if (args.has("prune") && !args.has("d") && isFolder(branch)) {
        branch.children = isDirectory(entry) && level < this.levels ? await this.read(path, level + 1) : [];
        if (branch.children.length === 0) continue;
      }
      branches.push(branch);
    }
    if (args.has("t")) branches.sort((a, b) => timeOf(a.entry).seconds - timeOf(b.entry).seconds);
    if (args.has("r")) branches.reverse();
    const first = args.last("dirsfirst", "filesfirst");
    const rank = (branch: Branch): number => Number(isFolder(branch) === (first === "filesfirst"));
    return first ? branches.sort((a, b) => rank(a) - rank(b)) : branches;
  }

  private async print(branches: Branch[], indent: string, level = 1): Promise<void> {
    const { call } = this;
    const [fork = "", corner = "", bar = ""] = this.lines;
    for (const branch of branches) {
      const { path, entry, behind } = branch;
      const isLast = branch === branches.at(-1);
      const name = this.shown(call.args.has("f") ? path : entry.name);
      const target = entry.target === undefined ? "" : ` -> ${this.shown(entry.target)}`;
      call.print(`${indent}${isLast ? corner : fork}${this.attributes(entry)}${name}${target}${this.mark(behind)}\n`);
      if (isFolder(branch)) this.directories++;
      else this.files++;
      if (call.due(UNITS_PER_FILE)) await call.rest();
      if (!isDirectory(entry) || level >= this.levels) continue;
      const children = branch.children ?? (await this.read(path, level + 1));
      await this.print(children, indent + (isLast ? " ".repeat(bar.length) : bar), level + 1);
    }
  }

  private attributes(info: FileInfo): string {
    const { args, process } = this.call;
    const fields: string[] = [];
    if (args.has("p")) fields.push(modeText(info.mode));
    if (args.has("s", "h")) fields.push(args.has("h") ? shortSize(info.size) : String(info.size).padStart(11));
    if (args.has("D")) {
      const age = Date.now() + 1000 - info.mtimeMs;
      fields.push(
        strftime(
          age >= 0 && age < SIX_MONTHS_MS ? "%b %e %R" : "%b %e  %Y",
          timeOf(info),
          zoneOf(process.env.get("TZ")),
        ),
      );
    }
    return fields.length > 0 ? `[${fields.join(" ")}]  ` : "";
  }

  private mark(info: FileInfo | undefined): string {
    const { args } = this.call;
    if (!info || !args.has("F")) return "";
    if (isFile(info)) return info.mode & 0o111 ? "*" : "";
    return { d: args.has("d") ? "" : "/", l: "@", p: "|", s: "=" }[typeLetter(info.mode)] ?? "";
  }

  private shown(name: string): string {
    const { call } = this;
    if (call.args.has("N")) return name;
    const octal = (character: string): string => `\\${(character.codePointAt(0) ?? 0).toString(8).padStart(3, "0")}`;
    // A name that is not UTF-8 is printed as in the C locale.
    if (isByteLocale(call.process.env) || /\p{Cs}/u.test(name)) return escapeName(asStrayBytes(name));
    return mapPrintable(name, String, (run) => [...run].map(octal).join(""));
  }
}
