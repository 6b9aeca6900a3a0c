import { posix } from "node:path";
import type { Client } from "../client/client.ts";
import { withClient } from "../client/connect.ts";
import { type Entry, list, remotePath, stat } from "../client/files.ts";
import { defineCommand, optionsOf } from "../command.ts";
import { unless } from "../errors.ts";
import { formatTime, paint, print, printable, printJson } from "../terminal.ts";

interface Options {
  long?: boolean;
  recursive?: boolean;
}

const TYPE_LETTERS: Record<string, string> = { file: "-", symlink: "l", fifo: "p" };

function modeText({ type, mode }: Entry): string {
  const bits = [..."rwxrwxrwx"].map((letter, index) => (mode & (0o400 >> index) ? letter : "-"));
  return (TYPE_LETTERS[type] ?? type.charAt(0)) + bits.join("");
}

function line(entry: Entry, name: string, long: boolean | undefined): string {
  const colour = entry.type === "directory" ? "blue" : entry.type === "symlink" ? "cyan" : undefined;
  const shown = colour ? paint(colour, printable(name)) : printable(name);
  if (!long) return shown;
  const target = entry.target === undefined ? "" : ` -> ${printable(entry.target)}`;
  return `${modeText(entry)} ${String(entry.size).padStart(11)} ${formatTime(entry.mtimeMs)} ${shown}${target}`;
}

async function* pagesOf(client: Client, path: string, recursive: boolean | undefined): AsyncGenerator<Entry[]> {
  const followed = await stat(client, path).catch(unless("ENOENT", "ELOOP"));
  if (followed?.type === "directory") yield* list(client, path, { recursive });
  else yield [await stat(client, path, { follow: false })];
}

export const ls = defineCommand("ls", "list a folder, hidden files included", ["dws ls", "dws ls -lR src"])
  .argument("[path]", "a folder or file; a relative path starts at /workspace", ".")
  .option("-l, --long", "show mode, size, time and link target")
  .option("-R, --recursive", "list everything below")
  .option("-a, --all", "no effect: hidden files are always listed")
  .action(run);

async function run(typed: string): Promise<void> {
  const options = optionsOf<Options>(ls);
  const path = remotePath(typed);
  const nameOf = (entry: Entry) => (options.recursive && posix.relative(path, entry.path)) || entry.name;
  await withClient(options, async (client) => {
    const entries: Entry[] = [];
    for await (const page of pagesOf(client, path, options.recursive)) {
      if (options.json) entries.push(...page);
      else await print(...page.map((entry) => line(entry, nameOf(entry), options.long)));
    }
    if (options.json) await printJson({ entries });
  });
}
