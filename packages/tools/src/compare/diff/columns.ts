/** The side-by-side format. */
import type { Lines } from "../../../../process/src/diff/index.ts";
import { decodeText } from "../../../../process/src/text.ts";
import { columnsOf } from "../../text/characters.ts";
import { asBytes, Color, type Difference, type Report, spaces } from "./report.ts";

class Columns {
  /** The width of each column, and where the second starts. */
  private readonly half: number;
  private readonly second: number;
  private readonly expand: boolean;

  constructor(private readonly report: Report) {
    const { width, tabSize } = report.settings;
    this.expand = report.call.args.has("t");
    const step = this.expand ? 1 : tabSize;
    const middle = Math.floor((width + step + 3) / (2 * step)) * step;
    this.half = Math.max(0, Math.min(middle - 3, width - middle));
    this.second = this.half > 0 ? middle : width;
  }

  /** Either line may be missing. */
  async row(left: string | undefined, mark: string, right: string | undefined): Promise<void> {
    const [leftEnds, rightEnds] = [left?.endsWith("\n"), right?.endsWith("\n")];
    let [text, column] = await this.fitted(left ?? "", 0);
    if (mark !== " ") {
      const gutter = Math.floor((this.half + this.second - 1) / 2);
      text += this.gap(column, gutter) + (mark === "|" && leftEnds !== rightEnds ? (leftEnds ? "/" : "\\") : mark);
      column = gutter + 1;
    }
    if (right && right !== "\n") text += this.gap(column, this.second) + (await this.fitted(right, this.second))[0];
    const color = mark === "<" ? Color.old : mark === ">" ? Color.new : undefined;
    const { report } = this;
    if (report.add(report.paint(color, asBytes(text) + (leftEnds || rightEnds ? "\n" : "")))) await report.rest();
  }

  private gap(from: number, to: number): string {
    const { tabSize } = this.report.settings;
    const tabs = this.expand ? 0 : Math.floor(to / tabSize) - Math.floor(from / tabSize);
    return tabs > 0 ? spaces(tabs).replaceAll(" ", "\t") + spaces(to % tabSize) : spaces(to - from);
  }

  /** As much of a line as fits, and its width. */
  private async fitted(line: string, indent: number): Promise<[string, number]> {
    const { half, report } = this;
    // `wanted` is where the line has got to, and runs ahead of `used` once something was left out.
    let [text, wanted, used] = ["", 0, 0];
    for (const character of line) {
      if (report.call.due(5)) await report.call.rest();
      if (character === "\n") break;
      if (character === "\t") {
        const stop = wanted + report.settings.tabSize - (wanted % report.settings.tabSize);
        if (wanted === used && (this.expand || stop < half)) {
          text += this.expand ? spaces(Math.min(stop, half) - used) : "\t";
          used = Math.min(stop, half);
        }
        wanted = stop;
      } else if (character === "\r") [text, wanted, used] = [`${text}\r${this.gap(0, indent)}`, 0, 0];
      else if (character === "\b") {
        if (wanted === 0 || --wanted >= half) continue;
        text += used <= wanted ? spaces(wanted - used) : "\b";
        used = wanted;
      } else if (/^[\0\f\v\p{Cs}]/u.test(character)) text += wanted < half ? character : "";
      else {
        wanted += Math.max(0, columnsOf(character.codePointAt(0) ?? 0));
        if (wanted <= half) [text, used] = [text + character, wanted];
      }
    }
    return [text, used];
  }
}

export async function printColumns(report: Report, differences: Difference[]): Promise<void> {
  const { before, after, call } = report;
  const columns = new Columns(report);
  const line = (lines: Lines, at: number): string => decodeText(lines.at(at));
  let [x, y] = [0, 0];
  const advance = async (oldEnd: number, newEnd: number, [both, right, left]: string): Promise<void> => {
    const leftOnly = both === " " && call.args.has("left-column");
    if (both !== " " || !call.args.has("suppress-common-lines")) {
      while (!leftOnly && x < oldEnd && y < newEnd) await columns.row(line(before, x++), both ?? "", line(after, y++));
      while (!leftOnly && y < newEnd) await columns.row(undefined, right ?? "", line(after, y++));
      while (x < oldEnd) await columns.row(line(before, x++), left ?? "", undefined);
    }
    [x, y] = [oldEnd, newEnd];
  };
  for (const { oldStart, oldEnd, newStart, newEnd, ignored } of differences) {
    if (ignored) continue;
    await advance(oldStart, newStart, " )(");
    await advance(oldEnd, newEnd, "|><");
  }
  await advance(before.count, after.count, " )(");
}
