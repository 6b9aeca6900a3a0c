import { readFileSync } from "node:fs";

export const FILESYSTEM_TYPE = "fuse.wsd";

export interface MountRecord {
  id: number;
  type: string;
  major: number;
  minor: number;
}

/** The topmost mount at an absolute path with no symlinks in it. It reads the table, so a dead mount cannot hang it. */
export function mountAt(path: string): MountRecord | undefined {
  const unescaped = (field: string): string =>
    field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  for (const line of readFileSync("/proc/self/mountinfo", "utf8").split("\n").reverse()) {
    const fields = line.split(" ");
    const [id, , device = "", , point = ""] = fields;
    if (unescaped(point) !== path) continue;
    const [major = 0, minor = 0] = device.split(":").map(Number);
    return { id: Number(id), type: fields[fields.indexOf("-") + 1] ?? "", major, minor };
  }
  return undefined;
}

/** The mount's `st_dev`, as `makedev(3)` packs it. */
export function deviceNumber({ major, minor }: MountRecord): bigint {
  return BigInt(minor & 0xff) | (BigInt(major) << 8n) | (BigInt(minor >> 8) << 20n);
}
