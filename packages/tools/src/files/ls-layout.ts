/** How `ls` prints a group of files. */

import { isDirectory, isFile } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { timeOf } from "../../../process/src/files/file-info.ts";
import { modeText, typeLetter } from "../../../process/src/modes.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { columnsOf } from "../text/characters.ts";
import { deviceNumbers, diskBytes, isDevice, OWNER } from "./attributes.ts";
import type { LsSettings } from "./ls-settings.ts";
import { UNITS_PER_FILE } from "./operands.ts";

export interface Listed {
  name: string;
  info: FileInfo;
  /** Of a symlink, what it leads to, where that matters. */
  behind?: FileInfo;
  /** -L could not follow it, so only its type is known. */
  isBroken?: boolean;
}

const TAB = 8;
const NARROWEST_COLUMN = 3;

export function widthOfText(text: string): number {
  let width = 0;
  for (const character of text) width += Math.max(0, columnsOf(character.codePointAt(0) ?? 0));
  return width;
}

function indicator(info: FileInfo | undefined, { indicators }: LsSettings): string {
  if (!info || indicators === "none") return "";
  if (isDirectory(info)) return "/";
  if (indicators === "slash") return "";
  if (isFile(info)) return indicators === "classify" && info.mode & 0o111 ? "*" : "";
  return { l: "@", p: "|", s: "=" }[typeLetter(info.mode)] ?? "";
}

/** The fields before the name. */
function fieldsOf({ args }: Call, { name, info, isBroken }: Listed, settings: LsSettings): string[] {
  const known = (text: string | number): string => (isBroken ? "?" : String(text));
  const fields: string[] = [];
  if (args.has("i")) fields.push(known(info.ino));
  if (args.has("s")) fields.push(known(settings.blocks(diskBytes(info))));
  if (settings.layout !== "long") return fields;
  const owner = known(args.has("n") ? OWNER.id : OWNER.name).padEnd(OWNER.name.length);
  fields.push(isBroken ? "l?????????" : modeText(info.mode), known(info.nlink));
  if (!args.has("g")) fields.push(owner);
  if (!args.has("G", "o")) fields.push(owner);
  fields.push(known(isDevice(info) ? deviceNumbers(name).join(", ") : settings.fileSize(info.size)));
  return fields;
}

function nameText({ name, info, behind, isBroken }: Listed, settings: LsSettings): string {
  const quoted = settings.quote(name);
  if (settings.layout !== "long") return quoted + indicator(info, settings);
  const time = settings.timeText(timeOf(info, settings.time));
  if (isBroken) return `${"?".padStart(time.length)} ${quoted}`;
  if (info.target === undefined) return `${time} ${quoted}${indicator(info, settings)}`;
  return `${time} ${quoted} -> ${settings.quote(info.target)}${indicator(behind, settings)}`;
}

/** `unseen` are not printed, but count for the widths, as directories among the operands do. */
export async function printFiles(call: Call, files: Listed[], unseen: Listed[], settings: LsSettings): Promise<void> {
  const { layout } = settings;
  const widths: number[] = [];
  const rows: string[][] = [];
  for (const file of [...files, ...unseen]) {
    const fields = fieldsOf(call, file, settings);
    for (const [i, { length }] of fields.entries())
      widths[i] = layout === "commas" ? 0 : Math.max(widths[i] ?? 0, length);
    rows.push(fields);
    if (call.due(UNITS_PER_FILE)) await call.rest();
  }
  const cells: string[] = [];
  for (const [row, file] of files.entries()) {
    const fields = (rows[row] ?? []).map((text, i) => `${text.padStart(widths[i] ?? 0)} `);
    const cell = fields.join("") + nameText(file, settings);
    if (layout === "long" || layout === "single-column") call.print(`${cell}\n`);
    else cells.push(cell);
    if (call.due(UNITS_PER_FILE)) await call.rest();
  }
  if (cells.length === 0) return;
  if (layout === "commas" || settings.width === 0)
    printInLine(call, cells, layout === "commas" ? "," : " ", settings.width);
  else await printColumns(call, cells, layout === "across", settings.width);
}

function printInLine(call: Call, cells: string[], separator: string, limit: number): void {
  let used = 0;
  for (const [i, cell] of cells.entries()) {
    const width = widthOfText(cell);
    const fits = limit === 0 || used + width + 2 < limit;
    if (i > 0) call.print(separator + (fits ? " " : "\n"));
    used = i > 0 && fits ? used + 2 + width : width;
    call.print(cell);
  }
  call.print("\n");
}

async function printColumns(call: Call, cells: string[], across: boolean, limit: number): Promise<void> {
  const lengths = cells.map(widthOfText);
  let widths: number[] = [];
  let rows = cells.length;
  // The most columns that fit.
  for (let count = Math.min(Math.ceil(limit / NARROWEST_COLUMN), cells.length); count > 0; count--) {
    rows = Math.ceil(cells.length / count);
    widths = Array(count).fill(NARROWEST_COLUMN);
    for (const [i, length] of lengths.entries()) {
      const column = across ? i % count : Math.floor(i / rows);
      widths[column] = Math.max(widths[column] ?? 0, length + (column === count - 1 ? 0 : 2));
    }
    const total = widths.reduce((sum, width) => sum + width);
    if (total < limit || total === count * NARROWEST_COLUMN) break;
    if (call.due(2 * cells.length)) await call.rest();
  }
  for (let row = 0; row < rows; row++) {
    let [at, start] = [0, 0];
    for (const [column, width] of widths.entries()) {
      const i = across ? row * widths.length + column : column * rows + row;
      if (i >= cells.length) break;
      while (at < start) {
        const tabs = Math.floor(start / TAB) > Math.floor((at + 1) / TAB);
        call.print(tabs ? "\t" : " ");
        at += tabs ? TAB - (at % TAB) : 1;
      }
      call.print(cells[i] ?? "");
      at += lengths[i] ?? 0;
      start += width;
    }
    call.print("\n");
    if (call.due(UNITS_PER_FILE)) await call.rest();
  }
}
