/** Compares the contents of two files. */
import { Buffer } from "node:buffer";
import type { Call } from "../../../../process/src/call.ts";
import { diffLines, Lines } from "../../../../process/src/diff/index.ts";
import { type Instant, strftime, zoneOf } from "../../../../process/src/time/index.ts";
import { printColumns } from "./columns.ts";
import { type Heading, printContext, printNormal, printUnified } from "./hunks.ts";
import { printMerged } from "./merged.ts";
import { type LineTest, lineTest } from "./patterns.ts";
import { asBytes, Color, type Difference, Report } from "./report.ts";
import type { Settings, Style } from "./settings.ts";

export interface Content {
  name: string;
  bytes: Uint8Array;
  mtime: Instant;
}

/** GNU's looks for a null byte in the first block that it reads. */
const FIRST_BLOCK = 4096;
const HEADING_BYTES = 40;
const [NEWLINE, RETURN, SPACE] = [10, 13, 32];
const ESCAPES = '\x07a\bb\tt\nn\vv\ff\rr""\\\\';

const PRINTERS: Record<Style, typeof printUnified> = {
  normal: printNormal,
  unified: printUnified,
  context: printContext,
  columns: printColumns,
  merged: printMerged,
};

const isSpace = (byte: number): boolean => byte === SPACE || (byte >= 9 && byte <= RETURN && byte !== NEWLINE);

/** A name as `patch` can read it back. */
function headerName(name: string): string {
  const bytes = asBytes(name);
  if (!/[^!-\x7f]|["\\]/.test(bytes)) return bytes;
  const escaped = (character: string): string => {
    const at = ESCAPES.indexOf(character);
    return `\\${at < 0 ? character.charCodeAt(0).toString(8).padStart(3, "0") : ESCAPES.charAt(at + 1)}`;
  };
  return `"${bytes.replace(/[^ -\x7f]|["\\]/g, escaped)}"`;
}

export class Comparer {
  private readonly ignores: LineTest | undefined;
  private readonly heads: LineTest | undefined;

  constructor(
    private readonly call: Call,
    private readonly settings: Settings,
  ) {
    this.ignores = lineTest(call, call.args.values("I"));
    this.heads = lineTest(call, [...call.args.values("F"), ...(call.args.has("p") ? ["^[[:alpha:]$_]"] : [])]);
  }

  /** Whether equal files are printed too. */
  get printsAll(): boolean {
    const { args } = this.call;
    const { style } = this.settings;
    return !args.has("q") && (style === "merged" || (style === "columns" && !args.has("suppress-common-lines")));
  }

  /** Says whether they differ. `command` starts the line that names the pair, within directories. */
  async compare(left: Content, right: Content, command: string | undefined): Promise<boolean> {
    const { call, settings } = this;
    const { args } = call;
    const names = `${settings.labels[0] ?? left.name} and ${settings.labels[1] ?? right.name}`;
    const binary = !args.has("a") && [left, right].some(({ bytes }) => bytes.subarray(0, FIRST_BLOCK).includes(0));
    const same = Buffer.compare(left.bytes, right.bytes) === 0;
    if (same && (binary || !this.printsAll)) return false;
    if (binary || (args.has("q") && !args.has("i", "Z", "b", "w", "B", "I", "strip-trailing-cr"))) {
      call.print(`${args.has("q") ? "Files" : "Binary files"} ${names} differ\n`);
      return true;
    }
    const report = new Report(call, settings, await this.linesOf(left), await this.linesOf(right));
    const differences = await this.differences(report);
    const differ = differences.some(({ ignored }) => !ignored);
    if (!differ && !this.printsAll) return false;
    if (args.has("q")) call.print(`Files ${names} differ\n`);
    else {
      this.printHeader(report, [left, right], command);
      await PRINTERS[settings.style](report, differences, this.headings(report.before));
      await report.rest();
    }
    return differ;
  }

  private async linesOf({ bytes }: Content): Promise<Lines> {
    if (!this.call.args.has("strip-trailing-cr")) return Lines.of(bytes, this.call);
    const kept = new Uint8Array(bytes.length);
    let size = 0;
    for (let at = 0; at < bytes.length; at++) {
      if (bytes[at] !== RETURN || bytes[at + 1] !== NEWLINE) kept[size++] = bytes[at] ?? 0;
      if ((at & 0xfff) === 0 && this.call.due(0x1000)) await this.call.rest();
    }
    return Lines.of(kept.subarray(0, size), this.call);
  }

  /** Without the case and the white space that are ignored. A missing last newline counts as white space. */
  private async reduced({ bytes, count }: Lines): Promise<Lines> {
    const { space } = this.settings;
    const foldCase = this.call.args.has("i");
    const kept = new Uint8Array(bytes.length + 1);
    const end = bytes.length + Number(space !== undefined && count > 0 && bytes.at(-1) !== NEWLINE);
    let [size, solid] = [0, 0];
    for (let at = 0; at < end; at++) {
      const byte = bytes[at] ?? NEWLINE;
      if (space && isSpace(byte)) {
        if (space === "Z") kept[size++] = byte;
        else if (space === "b" && size === solid) kept[size++] = SPACE;
      } else {
        if (byte === NEWLINE) size = solid;
        kept[size++] = foldCase && byte >= 65 && byte <= 90 ? byte + 32 : byte;
        solid = size;
      }
      if ((at & 0xfff) === 0 && this.call.due(0x1000)) await this.call.rest();
    }
    return Lines.of(kept.subarray(0, size), this.call);
  }

  private async differences({ before, after }: Report): Promise<Difference[]> {
    const { call, settings, ignores } = this;
    const compared: [Lines, Lines] | undefined =
      settings.space || call.args.has("i") ? [await this.reduced(before), await this.reduced(after)] : undefined;
    const changes = await diffLines(before, after, call, {
      horizon: settings.horizon,
      minimal: call.args.has("d"),
      compared,
    });
    const blank = call.args.has("B") ? (settings.space ? /^[ \t-\r]*$/ : /^\n$/) : undefined;
    const allIgnored = async (lines: Lines, start: number, end: number): Promise<boolean> => {
      for (let at = start; at < end; at++) {
        if (call.due(20 + lines.lengthOf(at))) await call.rest();
        if (!blank?.test(lines.latin1(at)) && !(await ignores?.(lines.at(at)))) return false;
      }
      return true;
    };
    const differences: Difference[] = [];
    for (const { oldStart, oldEnd, newStart, newEnd } of changes) {
      const ignored =
        Boolean(blank ?? ignores) &&
        (await allIgnored(before, oldStart, oldEnd)) &&
        (await allIgnored(after, newStart, newEnd));
      differences.push({ oldStart, oldEnd, newStart, newEnd, ignored });
    }
    return differences;
  }

  private printHeader(report: Report, files: Content[], command: string | undefined): void {
    const { style, labels } = this.settings;
    const { env } = this.call.process;
    const names = files.map(({ name }, i) => headerName(labels[i] ?? name));
    if (command) report.add(`${asBytes(command)} ${names.join(" ")}\n`);
    if (style !== "unified" && style !== "context") return;
    const locale = ["LC_ALL", "LC_TIME", "LANG"].map((name) => env.get(name)).find(Boolean) ?? "";
    const format = style === "unified" || /^C\.utf-?8$/i.test(locale) ? "%Y-%m-%d %H:%M:%S.%N %z" : "%a %b %e %T %Y";
    for (const [i, { mtime }] of files.entries()) {
      const mark = (style === "unified" ? ["---", "+++"] : ["***", "---"])[i];
      const label = labels[i];
      const time = (): string => strftime(format, mtime, zoneOf(env.get("TZ")));
      const title = label === undefined ? `${names[i]}\t${time()}` : asBytes(label);
      report.add(`${report.paint(Color.header, `${mark} ${title}`)}\n`);
    }
  }

  private headings(lines: Lines): Heading {
    let [searched, latest] = [0, ""];
    return async (start) => {
      for (let at = start - 1; this.heads && at >= searched; at--) {
        if (!(await this.heads(lines.at(at)))) continue;
        const text = lines.latin1(at).replace(/^[ \t-\r]+/, "");
        latest = ` ${text.slice(0, HEADING_BYTES).replace(/[ \t-\r]+$/, "")}`;
        break;
      }
      searched = start;
      return latest;
    };
  }
}
