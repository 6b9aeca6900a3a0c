/** What `dws` prints, and how it looks. */
import type { Writable } from "node:stream";
import { ExitCode } from "./errors.ts";

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, blue: 34, cyan: 36 } as const;

function hasColour(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && !process.env.NO_COLOR && process.env.TERM !== "dumb";
}

export function paint(style: keyof typeof STYLES, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return hasColour(stream) ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
}

/** Names come from whatever ran in the workspace, so they must not steer the terminal or start a new line. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** Resolves once the stream has taken the data, so a slow reader slows the writer. */
export function write(stream: Writable, data: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => stream.write(data, (error) => (error ? reject(error) : resolve())));
}

export const print = (...lines: string[]): Promise<void> =>
  write(process.stdout, lines.map((line) => `${line}\n`).join(""));

export const printJson = (value: unknown): Promise<void> => print(JSON.stringify(value));

export function warn(message: string): void {
  process.stderr.write(`${paint("red", "dws:", process.stderr)} ${printable(message)}\n`);
}

/** For a result that is printed and is itself the bad news. Throwing would add a second value to `--json`. */
export function failAfterResult(message: string): void {
  warn(message);
  process.exitCode = ExitCode.failure;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${"KMGT"[power - 1]}iB`;
}

/** Local time, to the minute. */
export function formatTime(ms: number): string {
  return new Date(ms - new Date(ms).getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Lines with their columns aligned. The first row is the heading. */
export function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const width = (column: number) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0);
  const widths = (cells[0] ?? []).map((_, column) => width(column));
  return cells.map((row, index) => {
    const line = row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
    return index === 0 ? paint("bold", line.trimEnd()) : line.trimEnd();
  });
}
