/** `unzip -l` and `unzip -v`. */
import { decodeName } from "../../../../dofs/src/bytes.ts";
import type { ZipEntry } from "../../../../formats/src/zip/entry.ts";
import { Method } from "../../../../formats/src/zip/format.ts";
import type { Call } from "../../../../process/src/call.ts";
import { strftime, UTC, zoneOf } from "../../../../process/src/time/index.ts";

/** Control characters are printed as `^A`. */
export const visible = (name: string): string =>
  name.replace(/[^ -\uffff]/g, (character) => `^${String.fromCharCode(character.charCodeAt(0) + 64)}`);

export function printComment(call: Call, comment: string): void {
  const text = decodeName(comment).split("\0")[0]?.replaceAll("\r", "").replaceAll("\x1b", "^[") ?? "";
  if (text) call.print(text.endsWith("\n") ? text : `${text}\n`);
}

function saving(size: number, stored: number): string {
  const tenths = size === 0 ? 0 : Math.floor((1000 * Math.abs(size - stored) + (size >> 1)) / size);
  const percent = Math.floor((tenths + 5) / 10);
  return `${stored > size && tenths > 0 ? "-" : ""}${percent}%`.padStart(4);
}

export async function list(call: Call, entries: ZipEntry[], quiet: number): Promise<void> {
  const long = call.args.has("v");
  const zone = zoneOf(call.process.env.get("TZ"));
  const column = (value: number, width: number): string => String(value).padStart(width);
  if (quiet < 2 && long) {
    call.print(" Length   Method    Size  Cmpr    Date    Time   CRC-32   Name\n");
    call.print("--------  ------  ------- ---- ---------- ----- --------  ----\n");
  } else if (quiet < 2) call.print("  Length      Date    Time    Name\n---------  ---------- -----   ----\n");
  let [size, stored] = [0, 0];
  for (const entry of entries) {
    const instant = { seconds: entry.mtime ?? entry.localTime, nanoseconds: 0 };
    const time = strftime("%F %H:%M", instant, entry.mtime === undefined ? UTC : zone);
    const method = entry.method === Method.stored ? "Stored" : `Defl:${"NXFS".charAt(entry.effort)}`;
    const packing = `${method} ${column(entry.storedSize, 8)} ${saving(entry.size, entry.storedSize)}`;
    const details = long
      ? `${column(entry.size, 8)}  ${packing} ${time} ${entry.crc.toString(16).padStart(8, "0")}`
      : `${column(entry.size, 9)}  ${time} `;
    call.print(`${details}  ${visible(decodeName(entry.path))}\n`);
    if (quiet === 0) printComment(call, entry.comment);
    size += entry.size;
    stored += entry.storedSize;
    if (call.due(1000)) await call.rest();
  }
  const count = `${entries.length} file${entries.length === 1 ? "" : "s"}`;
  if (quiet < 2 && long) {
    call.print(`--------          -------  ---${" ".repeat(28)}-------\n`);
    call.print(`${column(size, 8)}         ${column(stored, 8)} ${saving(size, stored)}${" ".repeat(28)}${count}\n`);
  } else if (quiet < 2) call.print(`---------${" ".repeat(21)}-------\n${column(size, 9)}${" ".repeat(21)}${count}\n`);
}
