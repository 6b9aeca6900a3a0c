/** The texts of `--json` and `--stats`. */
import { Buffer } from "node:buffer";
import { encodeText } from "../../../process/src/text.ts";
import { type Lines, sizeOf } from "./search.ts";

/** In the order and with the names that `--json` gives them. */
export const emptyTotals = () => ({
  searches: 0,
  searches_with_match: 0,
  bytes_searched: 0,
  bytes_printed: 0,
  matched_lines: 0,
  matches: 0,
});

export type Totals = ReturnType<typeof emptyTotals>;

const seconds = (ms: number): string => (ms / 1000).toFixed(6);
const duration = (ms: number) => ({ secs: Math.floor(ms / 1000), nanos: (ms % 1000) * 1e6, human: `${seconds(ms)}s` });
const message = (type: string, data: object): string => `${JSON.stringify({ type, data })}\n`;

const content = (text: string): object =>
  /[\udc80-\udcff]/u.test(text) ? { bytes: Buffer.from(encodeText(text)).toString("base64") } : { text };

export const jsonBegin = (name: string): string => message("begin", { path: content(name) });

export function jsonLines(name: string, { text, selected, number, offset, matches }: Lines, numbers: boolean): string {
  let [counted, end] = [0, 0];
  const submatches = matches.map(([from = 0, to = 0]) => {
    const start = end + sizeOf(text.slice(counted, from));
    [counted, end] = [to, start + sizeOf(text.slice(from, to))];
    return { match: content(text.slice(from, to)), start, end };
  });
  return message(selected ? "match" : "context", {
    path: content(name),
    lines: content(text),
    line_number: numbers ? number : null,
    absolute_offset: offset,
    submatches,
  });
}

export const jsonEnd = (name: string, totals: Totals, ms: number): string =>
  message("end", { path: content(name), binary_offset: null, stats: { elapsed: duration(ms), ...totals } });

/** Here alone, the keys are sorted. */
export function jsonSummary(totals: Totals, ms: number): string {
  const elapsed = duration(ms);
  const keys = ["data", "type", "stats", "elapsed", "elapsed_total", ...Object.keys({ ...totals, ...elapsed })].sort();
  return `${JSON.stringify({ type: "summary", data: { elapsed_total: elapsed, stats: { ...totals, elapsed } } }, keys)}\n`;
}

export const statistics = (totals: Totals, ms: number): string => `
${totals.matches} matches
${totals.matched_lines} matched lines
${totals.searches_with_match} files contained matches
${totals.searches} files searched
${totals.bytes_printed} bytes printed
${totals.bytes_searched} bytes searched
${seconds(ms)} seconds spent searching
${seconds(ms)} seconds total
`;
