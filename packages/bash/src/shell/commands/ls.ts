import { isDirectory, isFile, isSymlink } from "../../../../dofs/src/model.ts";
import { ifPresent } from "../../../../process/src/files/file-error.ts";
import { joinPath } from "../../../../process/src/paths.ts";
import type { Entry } from "../../../../process/src/protocol.ts";
import { modeText } from "./stat.ts";
import type { Invocation, Tool } from "./tool.ts";

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const HALF_A_YEAR_MS = 182 * 24 * 3600 * 1000;

export const ls: Tool = {
  usage: "[-1aAdFhilLprRSt] [FILE...]",
  letters: "1aAdFhilLprRSt",
  long: {
    all: "a",
    "almost-all": "A",
    classify: "F",
    color: "",
    dereference: "L",
    directory: "d",
    "human-readable": "h",
    inode: "i",
    recursive: "R",
    reverse: "r",
  },
  failure: 2,
  async run(call) {
    const operands = call.operands.length > 0 ? call.operands : ["."];
    const found: Entry[] = [];
    for (const name of operands) {
      await call.attempt(`cannot access '${name}'`, async () => {
        const path = call.path(name);
        const info = await call.fs.info(path, call.has("L") || name.endsWith("/"));
        const behind = isSymlink(info) && !call.has("dFl") ? await ifPresent(call.fs.info(path, true)) : undefined;
        found.push({ ...(behind && isDirectory(behind) ? behind : info), name });
      });
    }
    const opens = (entry: Entry): boolean => isDirectory(entry) && !call.has("d");
    const ordered = sorted(call, found);
    print(
      call,
      ordered.filter((entry) => !opens(entry)),
    );
    for (const { name } of ordered.filter(opens)) await listDirectory(call, name, operands.length > 1 || call.has("R"));
  },
};

async function listDirectory(call: Invocation, name: string, titled: boolean): Promise<void> {
  await call.attempt(`cannot open directory '${name}'`, async () => {
    const entries = (await call.fs.entries(call.path(name))).filter(
      (entry) => call.has("aA") || !entry.name.startsWith("."),
    );
    for (const dots of call.has("a") ? [".", ".."] : []) {
      entries.push({ ...(await call.fs.info(call.path(joinPath(name, dots)), true)), name: dots });
    }
    for (const [i, entry] of entries.entries()) {
      if (!call.has("L") || !isSymlink(entry) || call.has("R")) continue;
      const behind = await ifPresent(call.fs.info(call.path(joinPath(name, entry.name)), true));
      if (behind) entries[i] = { ...behind, name: entry.name };
    }
    if (titled) call.stdout += `${call.stdout ? "\n" : ""}${name}:\n`;
    if (call.has("l")) call.stdout += `total ${entries.reduce((sum, { size }) => sum + Math.ceil(size / 1024), 0)}\n`;
    const ordered = sorted(call, entries);
    print(call, ordered);
    for (const entry of call.has("R") ? ordered : []) {
      if (isDirectory(entry) && !/^\.\.?$/.test(entry.name))
        await listDirectory(call, joinPath(name, entry.name), true);
    }
  });
}

function sorted(call: Invocation, entries: Entry[]): Entry[] {
  const key = call.has("S") ? "size" : call.has("t") ? "mtimeMs" : undefined;
  const ordered = entries.toSorted((a, b) => (key && b[key] - a[key]) || (a.name < b.name ? -1 : 1));
  return call.has("r") ? ordered.reverse() : ordered;
}

function print(call: Invocation, entries: Entry[]): void {
  const rows = entries.map((entry) => [
    ...(call.has("i") ? [String(entry.ino)] : []),
    ...(call.has("l")
      ? [modeText(entry), String(entry.nlink), "user user", sizeText(call, entry.size), dateText(entry.mtimeMs)]
      : []),
  ]);
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  for (const [i, entry] of entries.entries()) {
    const columns = (rows[i] ?? []).map((text, column) => text.padStart(widths[column] ?? 0));
    call.stdout += `${[...columns, entry.name + suffix(call, entry)].join(" ")}\n`;
  }
}

function suffix(call: Invocation, entry: Entry): string {
  if (isSymlink(entry) && call.has("l")) return ` -> ${entry.target}`;
  if (isDirectory(entry)) return call.has("Fp") ? "/" : "";
  if (!call.has("F")) return "";
  return isSymlink(entry) ? "@" : isFile(entry) && entry.mode & 0o111 ? "*" : "";
}

function sizeText(call: Invocation, size: number): string {
  if (!call.has("h") || size < 1024) return String(size);
  const power = Math.floor(Math.log2(size) / 10);
  const tenths = Math.ceil((size * 10) / 1024 ** power);
  return (tenths < 100 ? (tenths / 10).toFixed(1) : Math.ceil(tenths / 10)) + " KMGT".charAt(power);
}

function dateText(ms: number): string {
  const date = new Date(ms);
  const recent = Math.abs(Date.now() - ms) < HALF_A_YEAR_MS;
  const last = recent ? date.toISOString().slice(11, 16) : String(date.getUTCFullYear()).padStart(5);
  return `${MONTHS[date.getUTCMonth()]} ${String(date.getUTCDate()).padStart(2)} ${last}`;
}
