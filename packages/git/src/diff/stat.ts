/** `--stat` and its relatives. */
import { counted } from "../bytes.ts";
import { unsupported } from "../errors.ts";
import { modeText } from "../store/formats.ts";
import type { FileChange } from "./changes.ts";

export interface FileStat {
  change: FileChange;
  /** Lines, or for a binary file the sizes of its two sides. */
  added: number;
  deleted: number;
  binary: boolean;
}

type Quote = (path: string) => string;

/** A rename is written as `src/{old => new}/file`. */
export function statName({ path, oldPath }: FileChange, quote: Quote): string {
  if (oldPath === undefined) return quote(path);
  if (quote(path) !== path || quote(oldPath) !== oldPath) return `${quote(oldPath)} => ${quote(path)}`;
  let [head, tail] = [0, 0];
  for (let i = 0; i < path.length && path[i] === oldPath[i]; i++) if (path[i] === "/") head = i + 1;
  // The two parts may share a slash.
  const room = Math.min(path.length, oldPath.length) - Math.max(0, head - 1);
  for (let i = 1; i <= room && path.at(-i) === oldPath.at(-i); i++) if (path.at(-i) === "/") tail = i;
  const middle = `${oldPath.slice(head, oldPath.length - tail)} => ${path.slice(head, path.length - tail)}`;
  return head + tail > 0 ? `${path.slice(0, head)}{${middle}}${path.slice(path.length - tail)}` : middle;
}

export function totalsOf(stats: FileStat[]): string {
  const files = stats.filter(({ change }) => !change.unmerged);
  const sum = (key: "added" | "deleted") => files.reduce((total, stat) => total + (stat.binary ? 0 : stat[key]), 0);
  const [added, deleted] = [sum("added"), sum("deleted")];
  if (files.length === 0) return " 0 files changed\n";
  const insertions = added || !deleted ? `, ${counted(added, "insertion")}(+)` : "";
  const deletions = deleted || !added ? `, ${counted(deleted, "deletion")}(-)` : "";
  return ` ${counted(files.length, "file")} changed${insertions}${deletions}\n`;
}

export function statTable(stats: FileStat[], columns: number, quote: Quote): string {
  const digits = (n: number): number => String(n).length;
  const names = stats.map(({ change }) => statName(change, quote));
  if (names.some((name) => /[\x80-\xff]/.test(name)))
    throw unsupported("--stat with core.quotepath off, for such names");
  let [nameWidth, most, wordsWidth, numberWidth] = [0, 0, 0, 1];
  for (const [i, { change, added, deleted, binary }] of stats.entries()) {
    nameWidth = Math.max(nameWidth, names[i]?.length ?? 0);
    if (change.unmerged) wordsWidth = Math.max(wordsWidth, "Unmerged".length);
    else if (binary) [wordsWidth, numberWidth] = [Math.max(wordsWidth, 14 + digits(added) + digits(deleted)), 3];
    else most = Math.max(most, added + deleted);
  }
  numberWidth = Math.max(numberWidth, digits(most));
  const fixed = numberWidth + 6;
  const width = Math.max(columns, 16 + fixed);
  let graphWidth = Math.max(most, wordsWidth - 4);
  if (nameWidth + fixed + graphWidth > width) {
    const share = Math.floor((width * 3) / 8) - fixed;
    if (graphWidth > share) graphWidth = Math.max(6, share);
    nameWidth = Math.min(nameWidth, width - fixed - graphWidth);
    graphWidth = width - fixed - nameWidth;
  }
  const scale = (n: number): number => n && 1 + Math.floor((n * (graphWidth - 1)) / most);
  const rows = stats.map(({ change, added, deleted, binary }, i) => {
    let name = names[i] ?? "";
    if (name.length > nameWidth) {
      name = name.slice(name.length - Math.max(0, nameWidth - 3));
      name = `...${name.slice(Math.max(0, name.indexOf("/")))}`;
    }
    const start = ` ${name.padEnd(nameWidth)} | `;
    if (change.unmerged) return `${start}Unmerged\n`;
    if (binary)
      return `${start}${"Bin".padStart(numberWidth)}${added + deleted ? ` ${deleted} -> ${added} bytes` : ""}\n`;
    let [plus, minus] = [added, deleted];
    if (graphWidth <= most) {
      const total = Math.max(scale(added + deleted), added && deleted ? 2 : 0);
      plus = added < deleted ? scale(added) : total - scale(deleted);
      minus = total - plus;
    }
    const graph = "+".repeat(plus) + "-".repeat(minus);
    return `${start}${String(added + deleted).padStart(numberWidth)}${graph && ` ${graph}`}\n`;
  });
  return rows.join("") + totalsOf(stats);
}

export function summaryOf(change: FileChange, quote: Quote): string {
  const { from, to, path, oldPath, score } = change;
  if (!from || !to) {
    const side = from ?? to;
    return side ? ` ${from ? "delete" : "create"} mode ${modeText(side.mode)} ${quote(path)}\n` : "";
  }
  const rename = oldPath ? ` rename ${statName(change, quote)} (${score}%)\n` : "";
  const modes = ` mode change ${modeText(from.mode)} => ${modeText(to.mode)}${oldPath ? "" : ` ${quote(path)}`}\n`;
  return rename + (from.mode === to.mode ? "" : modes);
}
