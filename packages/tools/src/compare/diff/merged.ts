/** Output by the user's own line and group formats. */
import type { Arguments } from "../../../../process/src/arguments.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { asBytes, type Difference, type Report } from "./report.ts";

const DIRECTIVE = /(%(?:dn|.|$))/s;

export function checkFormats(args: Arguments): void {
  for (const [key, value = ""] of args.given) {
    if (!key.endsWith("-format")) continue;
    const known = key.endsWith("line-format") ? ["%L", "%l", "%dn", "%%"] : ["%<", "%>", "%=", "%%"];
    const odd = value.split(DIRECTIVE).find((part) => part.startsWith("%") && !known.includes(part));
    if (odd) throw new Refusal(`this shell does not have ${odd} in --${key}`);
  }
}

export async function printMerged(report: Report, differences: Difference[]): Promise<void> {
  const { before, after, call } = report;
  const given = (key: string): string | undefined => call.args.value(`${key}-format`);
  const partsOf = (format: string): string[] => asBytes(format).split(DIRECTIVE);
  const lineFormat = (kind: string): string[] => partsOf(given(`${kind}-line`) ?? given("line") ?? "%l\n");
  const lineFormats = new Map([
    ["%<", lineFormat("old")],
    ["%>", lineFormat("new")],
    ["%=", lineFormat("unchanged")],
  ]);
  const old = given("old-group") ?? given("changed-group") ?? "%<";
  const added = given("new-group") ?? given("changed-group") ?? "%>";
  const changed = given("changed-group") ?? old + added;
  const unchanged = given("unchanged-group") ?? "%=";

  let [x, y] = [0, 0];
  const group = async (format: string, oldEnd: number, newEnd: number): Promise<void> => {
    for (const part of x < oldEnd || y < newEnd ? partsOf(format) : []) {
      const pieces = lineFormats.get(part);
      if (!pieces && report.add(part === "%%" ? "%" : part)) await report.rest();
      const [lines, start, end] = part === "%>" ? [after, y, newEnd] : [before, x, oldEnd];
      for (let at = start; pieces && at < end; at++) {
        const line = call.args.has("t") ? await report.expanded(lines.latin1(at), "") : lines.latin1(at);
        for (const piece of pieces) {
          let text = piece === "%dn" ? `${at + 1}` : piece === "%%" ? "%" : piece;
          if (piece === "%L" || piece === "%l") text = piece === "%l" && line.endsWith("\n") ? line.slice(0, -1) : line;
          if (report.add(text) || call.due(10)) await report.rest();
        }
      }
    }
    [x, y] = [oldEnd, newEnd];
  };
  for (const { oldStart, oldEnd, newStart, newEnd, ignored } of differences) {
    if (ignored) continue;
    await group(unchanged, oldStart, newStart);
    await group(oldStart === oldEnd ? added : newStart === newEnd ? old : changed, oldEnd, newEnd);
  }
  await group(unchanged, before.count, after.count);
}
