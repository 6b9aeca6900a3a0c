import {
  fileType,
  PERMISSION_BITS,
  S_IFBLK,
  S_IFCHR,
  S_IFDIR,
  S_IFIFO,
  S_IFLNK,
  S_IFREG,
  S_IFSOCK,
} from "../../../../dofs/src/model.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { type Tool, ToolError } from "./tool.ts";

const TYPES: Record<number, [letter: string, name: string]> = {
  [S_IFREG]: ["-", "regular file"],
  [S_IFDIR]: ["d", "directory"],
  [S_IFLNK]: ["l", "symbolic link"],
  [S_IFIFO]: ["p", "fifo"],
  [S_IFSOCK]: ["s", "socket"],
  [S_IFCHR]: ["c", "character special file"],
  [S_IFBLK]: ["b", "block special file"],
};
const DEFAULT_FORMAT =
  "  File: %N\n  Size: %-10s\tBlocks: %-10b %F\nDevice: %d\tInode: %-11i Links: %h\nAccess: (%04a/%A)\nAccess: %x\nModify: %y\nChange: %z";

/** As in `-rwxr-xr-x`. */
export function modeText(info: FileInfo): string {
  const triples = [6, 3, 0].map((shift, i) => {
    const bits = info.mode >> shift;
    const special = info.mode & (0o4000 >> i) ? (i === 2 ? "Tt" : "Ss") : "-x";
    return (bits & 4 ? "r" : "-") + (bits & 2 ? "w" : "-") + special.charAt(bits & 1);
  });
  return (TYPES[fileType(info)]?.[0] ?? "?") + triples.join("");
}

export const typeText = (info: FileInfo): string | undefined =>
  fileType(info) === S_IFREG && info.size === 0 ? "regular empty file" : TYPES[fileType(info)]?.[1];

const timeText = (ms: number): string => `${new Date(ms).toISOString().replace("T", " ").slice(0, -1)}000000 +0000`;

function fields(name: string, info: FileInfo): Record<string, string | number | undefined> {
  return {
    "%": "%",
    a: (info.mode & PERMISSION_BITS).toString(8),
    A: modeText(info),
    b: Math.ceil(info.size / 512),
    B: 512,
    d: info.dev,
    f: info.mode.toString(16),
    F: typeText(info),
    g: 1000,
    G: "user",
    h: info.nlink,
    i: info.ino,
    n: name,
    N: info.target === undefined ? `'${name}'` : `'${name}' -> '${info.target}'`,
    s: info.size,
    u: 1000,
    U: "user",
    x: timeText(info.atimeMs),
    X: Math.floor(info.atimeMs / 1000),
    y: timeText(info.mtimeMs),
    Y: Math.floor(info.mtimeMs / 1000),
    z: timeText(info.ctimeMs),
    Z: Math.floor(info.ctimeMs / 1000),
  };
}

export const stat: Tool = {
  usage: "[-L] [-c FORMAT | --printf FORMAT] FILE...",
  letters: "c:LP:",
  long: { dereference: "L", format: "c", printf: "P" },
  async run(call) {
    if (call.operands.length === 0) throw new ToolError("missing operand");
    const format =
      call.options.get("P")?.replaceAll("\\n", "\n").replaceAll("\\t", "\t") ??
      `${call.options.get("c") ?? DEFAULT_FORMAT}\n`;
    for (const operand of call.operands) {
      await call.attempt(`cannot stat '${operand}'`, async () => {
        const values = fields(operand, await call.fs.info(call.path(operand), call.has("L") || operand.endsWith("/")));
        call.stdout += format.replace(
          /%([-0]?)(\d{0,3})([A-Za-z%])/g,
          (_, flag: string, width: string, letter: string) => {
            const text = String(values[letter] ?? "?");
            return flag === "-" ? text.padEnd(Number(width)) : text.padStart(Number(width), flag || " ");
          },
        );
      });
    }
  },
};
