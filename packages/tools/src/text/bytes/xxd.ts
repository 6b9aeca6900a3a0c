import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { toLatin1 } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { Batch, bytesOf, firstBytes, orFail, skipBytes, withInput, withOutput } from "../streams.ts";
import { operandsOf } from "../values.ts";
import { dumpLayout, includeLayout, type Layout, plainLayout } from "./xxd-dump.ts";
import { reverse } from "./xxd-reverse.ts";

const MAX_COLUMNS = 256;
const MAX_PLAIN_COLUMNS = 1_000_000;
const FILE_FAILURE = 2;

/** As C's `strtol` with any base: it stops at what is no digit. */
function numberOf(text: string): number {
  const [, sign, hex, octal, decimal] = /^\s*([+-]?)(?:0x([\da-f]+)|0([0-7]*)|(\d+))/i.exec(text) ?? [];
  const size = hex ? Number.parseInt(hex, 16) : octal ? Number.parseInt(octal, 8) : Number(decimal ?? 0);
  if (!Number.isSafeInteger(size)) throw new Refusal(`this shell does not take the number ${text}`);
  return sign === "-" ? -size : size;
}

/** xxd goes by the first letter of an option, so `-ps` is `-p`, and `-rp` only `-r`. */
function prepare(words: string[]): string[] {
  const prepared: string[] = [];
  let at = 0;
  for (; /^-./s.test(words[at] ?? "") && words[at] !== "--"; at++) {
    const word = (words[at] ?? "").replace(/^--/, "-");
    const letter = word.startsWith("-capitalize") ? "C" : word.charAt(1);
    prepared.push(`-${letter}`);
    if (!"cglnos".includes(letter)) continue;
    const isApart = /^-(.$|cols|group|len|name|offset|skip|seek)/.test(word);
    const value = isApart ? words[++at] : word.slice(2);
    if (value !== undefined) prepared.push(value);
  }
  return [...prepared, ...words.slice(at)];
}

/** The position is relative with `+`, and from the end with `-`. Resolves to the address of the first byte. */
async function seekInput(call: Call, file: OpenFile, text: string | undefined): Promise<number> {
  if (text === undefined) return 0;
  const [prefix = ""] = /^\+?-?/.exec(text) ?? [];
  const size = numberOf(text.slice(prefix.length));
  if (file.seekable) {
    const from = prefix.startsWith("+") ? file.position : prefix ? (await file.info()).size : 0;
    const position = prefix.endsWith("-") ? from - size : from + size;
    if (position >= 0) {
      file.seek(position);
      return position;
    }
  } else if (!prefix.endsWith("-") && (await skipBytes(call, file, size)) === size) return size;
  throw new ToolError("Sorry, cannot seek.", 4);
}

class Settings {
  readonly style: string | undefined;
  readonly columns: number;
  private readonly group: number;

  constructor(private readonly args: Call["args"]) {
    const style = args.last("b", "e", "i", "p");
    const given = numberOf(args.value("c") ?? "0");
    this.style = style;
    this.columns = given || (style === "p" ? 30 : style === "i" ? 12 : style === "b" ? 6 : 16);
    if (given < 0 || (given > MAX_COLUMNS && style !== "p" && style !== "i"))
      throw new ToolError(`invalid number of columns (max. ${MAX_COLUMNS}).`);
    if (given > MAX_PLAIN_COLUMNS) throw new Refusal("this shell has no rows so long: use -c 0");
    const wanted = numberOf(args.value("g") ?? "-1");
    const group = wanted >= 0 ? wanted : style === "b" ? 1 : style === "e" ? 4 : 2;
    this.group = group < 1 || group > this.columns ? this.columns : group;
    if (style !== "e" || args.has("r")) return;
    if (group === this.group && group & (group - 1))
      throw new ToolError("number of octets per group must be a power of 2 with -e.");
    if (this.columns % this.group > 0 || this.group & (this.group - 1))
      throw new Refusal("this shell shows only whole groups with -e");
  }

  layout(name: string, start: number): Layout {
    const { args, style, columns, group } = this;
    if (style === "p") return plainLayout(args.has("u"), numberOf(args.value("c") ?? "1") > 0);
    const variable = args.value("n") ?? (name === "-" ? undefined : name);
    if (style === "i") return includeLayout(args.has("u"), variable && bytesOf(variable), args.has("C"));
    const address = start + numberOf(args.value("o") ?? "0");
    if (address < 0) throw new Refusal("this shell shows no address below zero");
    return dumpLayout({
      columns,
      group,
      address,
      flags: new Set([style ?? "", ...["a", "d", "u"].filter((key) => args.has(key))]),
    });
  }
}

async function dump(call: Call, file: OpenFile, name: string, settings: Settings): Promise<void> {
  const layout = settings.layout(name, await seekInput(call, file, call.args.value("s")));
  const length = numberOf(call.args.value("l") ?? "-1");
  const batch = new Batch(call);
  let held = "";
  for await (const bytes of firstBytes(call, file, length < 0 ? Infinity : length)) {
    for (held += toLatin1(bytes); held.length >= settings.columns; held = held.slice(settings.columns)) {
      if (batch.add(layout.row(held.slice(0, settings.columns)))) await batch.send();
    }
    await batch.send();
    if (call.due(20 * bytes.length)) await call.rest();
  }
  batch.add((held && layout.row(held)) + layout.end());
  await batch.send();
}

export const xxd: Tool = {
  usage: "[OPTION]... [INPUT [OUTPUT]]",
  options: [
    "-a",
    "-b",
    "-C",
    "-c COLS",
    "-d",
    "-e",
    "-g BYTES",
    "-i",
    "-l LEN",
    "-n NAME",
    "-o OFFSET",
    "-p",
    "-r",
    "-s SEEK",
    "-u",
  ],
  refused: ["-E", "-h", "-v"],
  order: "first",
  prepare,
  async run(call) {
    const { args } = call;
    const settings = new Settings(args);
    const [from = "-", to = "-"] = operandsOf(call, 0, 2);
    try {
      await withInput(call, from, async (input) => {
        if (!args.has("r"))
          return withOutput(call, to === "-" ? undefined : to, (inner) => dump(inner, input, from, settings));
        const output = to === "-" ? call.descriptor(1).retain() : await orFail(to, () => call.open(to, "update"));
        try {
          if (settings.style && settings.style !== "p")
            throw new ToolError("Sorry, cannot revert this type of hexdump", 255);
          await reverse(
            call,
            input,
            output,
            settings.style ? undefined : settings.columns,
            numberOf(args.value("s")?.replace(/^\+/, "") ?? "0"),
          );
        } finally {
          await output.release();
        }
      });
    } catch (error) {
      if (!(error instanceof ToolError) || error.exitCode !== undefined) throw error;
      call.fail(error.message, to !== "-" && error.message.startsWith(`${to}:`) ? FILE_FAILURE + 1 : FILE_FAILURE);
    }
  },
};
