/** Which files `ls` shows, and in what order. */

import { isDirectory, isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { compareInstants, inodeKey, timeOf } from "../../../process/src/files/file-info.ts";
import { systemInfo } from "../../../process/src/files/open-file.ts";
import { joinPath } from "../../../process/src/paths.ts";
import { toByteString } from "../../../process/src/printf/operands.ts";
import type { Entry } from "../../../process/src/protocol.ts";
import { quoteIfNeeded, quoteName } from "../../../process/src/quoting.ts";
import { compare } from "../../../process/src/text.ts";
import { Glob } from "../../../regex/src/glob.ts";
import { compareVersions } from "../text/sort/versions.ts";
import { diskBytes } from "./attributes.ts";
import { type Listed, printFiles, widthOfText } from "./ls-layout.ts";
import { type LsSettings, lsSettings } from "./ls-settings.ts";
import { endsInDots, statOperand, step, UNITS_PER_FILE, withoutEndSlashes } from "./operands.ts";

/** For trouble below an operand. */
const MINOR_FAILURE = 1;

export const listAll = (call: Call): Promise<void> => new Listings(call).run();

class Listings {
  private readonly settings: LsSettings;
  private readonly ignored: Glob[];
  private readonly above = new Set<string>();
  private hasPrinted = false;

  constructor(private readonly call: Call) {
    const { args } = call;
    this.settings = lsSettings(call);
    const hidden = this.settings.hidden === "none" ? args.values("hide") : [];
    const patterns = [...args.values("I"), ...hidden, ...(args.has("B") ? ["*~", ".*~"] : [])];
    this.ignored = patterns.map((pattern) => new Glob(pattern, { period: true }));
  }

  async run(): Promise<void> {
    const { call, settings } = this;
    const { args } = call;
    const operands = args.operands.length > 0 ? args.operands : ["."];
    const entersLinks = !args.has("d") && settings.indicators !== "classify" && settings.layout !== "long";
    const found: Listed[] = [];
    for (const name of operands) {
      await step(call);
      const info = await call.attempt(`cannot access ${quoteName(name)}`, () =>
        statOperand(call, name, args.has("H", "L")),
      );
      const behind = info && isSymlink(info) ? await ifPresent(statOperand(call, name, true)) : undefined;
      if (info) found.push({ name, info: entersLinks && behind && isDirectory(behind) ? behind : info, behind });
    }
    const opens = ({ info }: Listed): boolean => isDirectory(info) && !args.has("d");
    const ordered = this.sorted(found);
    const [files, directories] = [ordered.filter((file) => !opens(file)), ordered.filter(opens)];
    await printFiles(call, files, directories, settings);
    this.hasPrinted = files.length > 0;
    for (const directory of directories) await this.list(directory, operands.length > 1 || args.has("R"));
  }

  private async list({ name, info }: Listed, titled: boolean): Promise<void> {
    const { call, settings } = this;
    const { args } = call;
    if (this.above.has(inodeKey(info)))
      return call.fail(`${quoteIfNeeded(name)}: not listing already-listed directory`);
    const entries = await call.attempt(`cannot open directory ${quoteName(name)}`, () =>
      call.files.list(call.path(name), args.has("R")),
    );
    if (!entries) return;
    if (titled) call.print(`${this.hasPrinted ? "\n" : ""}${settings.quote(name)}:\n`);
    this.hasPrinted = true;
    const dots =
      settings.hidden === "all"
        ? [
            { ...info, name: "." },
            { ...(await statOperand(call, joinPath(name, ".."), true)), name: ".." },
          ]
        : [];
    const files: Listed[] = [];
    for (const entry of [...dots, ...entries]) {
      if (call.due(UNITS_PER_FILE)) await call.rest();
      if (
        (settings.hidden === "none" && entry.name.startsWith(".")) ||
        this.ignored.some((glob) => glob.test(entry.name))
      )
        continue;
      files.push(isSymlink(entry) ? await this.link(name, entry) : { name: entry.name, info: entry });
    }
    if (settings.layout === "long" || args.has("s")) {
      call.print(`total ${settings.blocks(files.reduce((sum, file) => sum + diskBytes(file.info), 0))}\n`);
    }
    const ordered = this.sorted(files);
    await printFiles(call, ordered, [], settings);
    this.above.add(inodeKey(info));
    for (const file of args.has("R") ? ordered : []) {
      if (isDirectory(file.info) && !endsInDots(file.name)) {
        await this.list({ ...file, name: joinPath(withoutEndSlashes(name), file.name) }, true);
      }
    }
    this.above.delete(inodeKey(info));
  }

  private async link(directory: string, entry: Entry): Promise<Listed> {
    const { call, settings } = this;
    const { args } = call;
    const { name } = entry;
    const isLong = settings.layout === "long";
    const groups = args.has("group-directories-first");
    const isMarked = settings.indicators !== "none";
    const follows =
      args.has("L") &&
      (isLong || groups || isMarked || args.has("i", "s", "R") || ["time", "size"].includes(settings.order));
    if (!follows && !groups && !(isLong && isMarked && settings.indicators !== "slash")) return { name, info: entry };
    const path = directory === "." ? name : joinPath(directory, name);
    const behind = await orFailure(statOperand(call, path, true));
    if (!(behind instanceof FileError)) return follows ? { name, info: behind } : { name, info: entry, behind };
    if (!follows) return { name, info: entry };
    call.fail(`cannot access ${quoteName(path)}: ${behind.reason}`, call.exitCode || MINOR_FAILURE);
    return { name, info: { ...systemInfo(entry.mode), size: 0 }, isBroken: true };
  }

  private sorted(files: Listed[]): Listed[] {
    const { order, time, quote } = this.settings;
    const { args } = this.call;
    if (order === "none") return files;
    const keyed = files.map((file) => ({ file, bytes: toByteString(file.name), time: timeOf(file.info, time) }));
    type Keyed = (typeof keyed)[number];
    const extension = ({ bytes }: Keyed): string => (bytes.includes(".") ? bytes.slice(bytes.lastIndexOf(".")) : "");
    const first: (a: Keyed, b: Keyed) => number = {
      name: () => 0,
      time: (a: Keyed, b: Keyed) => compareInstants(b.time, a.time),
      size: (a: Keyed, b: Keyed) => b.file.info.size - a.file.info.size,
      extension: (a: Keyed, b: Keyed) => compare(extension(a), extension(b)),
      version: (a: Keyed, b: Keyed) => compareVersions(a.bytes, b.bytes),
      width: (a: Keyed, b: Keyed) => widthOfText(quote(a.file.name)) - widthOfText(quote(b.file.name)),
    }[order];
    const ordered = keyed.sort((a, b) => first(a, b) || compare(a.bytes, b.bytes)).map(({ file }) => file);
    if (args.has("r")) ordered.reverse();
    if (!args.has("group-directories-first")) return ordered;
    const rank = ({ info, behind }: Listed): number => Number(!isDirectory(behind ?? info));
    return ordered.sort((a, b) => rank(a) - rank(b));
  }
}
