import type { Arguments } from "../../../process/src/arguments.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../process/src/files/open-file.ts";
import { openNull } from "../../../process/src/files/system-files.ts";
import { LETTER_ESCAPES } from "../../../process/src/printf/escapes.ts";
import { fromByteString, toByteString } from "../../../process/src/printf/operands.ts";
import { quoteForShell, quoteWord } from "../../../process/src/quoting.ts";
import { SIGPIPE } from "../../../process/src/signals.ts";
import { toLatin1 } from "../../../process/src/text.ts";
import { type Tool, UNKNOWN } from "../../../process/src/tool.ts";
import { orExit } from "../files/operands.ts";
import { COMMAND_BYTES, commandBytes } from "./command-size.ts";
import { Delimited, InputError, type Item, Quoted } from "./xargs-items.ts";

const EXIT_CODES = { someFailed: 123, aborted: 124, killed: 125, notRunnable: 126, notFound: 127 };
/** The commands share one isolate's memory, and its one thread. */
const MAX_AT_ONCE = 16;
const MAX_COMMAND_BYTES = 2_000_000;

/** How items become commands. Each of the three ways overrides the others. */
interface Grouping {
  marker?: string;
  lines?: number;
  words?: number;
}

function numberOf(key: string, text: string, least: number): number {
  if (!/^\s*[-+]?\d+$/.test(text)) throw new ToolError(`invalid number "${text}" for -${key} option`);
  if (Number(text) < least) throw new ToolError(`value ${text} for -${key} option should be >= ${least}`);
  return Number(text);
}

function groupingOf({ given }: Arguments, warn: (message: string) => void): Grouping {
  let grouping: Grouping = {};
  for (const [key, value] of given) {
    let next: Grouping;
    if (key === "I" || key === "i") next = { marker: value ?? "{}" };
    else if (key === "L" || key === "l") next = { lines: numberOf(key, value ?? "1", 1) };
    else if (key === "n") next = { words: numberOf(key, value ?? "", 1) };
    else continue;
    if (next.words === 1 && grouping.marker !== undefined) continue;
    if (Object.keys(grouping).some((way) => !(way in next))) {
      warn("warning: options -I, -L and -n are mutually exclusive, ignoring the previous one");
    }
    grouping = next;
  }
  return grouping;
}

function delimiterOf(args: Arguments): string | undefined {
  if (args.last("0", "d") === "0") return "\0";
  const text = args.value("d");
  if (text === undefined || toByteString(text).length === 1) return text && toByteString(text);
  const [, hex, octal, letter = ""] = /^\\(?:x([\da-fA-F]+)|([0-7]+)|([abfnrtv\\]).*)$/s.exec(text) ?? [];
  const code = hex
    ? Number.parseInt(hex, 16)
    : octal
      ? Number.parseInt(octal, 8)
      : LETTER_ESCAPES[letter]?.charCodeAt(0);
  if (code !== undefined && code <= 0xff) return String.fromCharCode(code);
  throw new ToolError(
    `Invalid input delimiter specification ${text}: the delimiter must be either a single character or an escape sequence starting with \\.`,
  );
}

export const xargs: Tool = {
  usage: "[OPTION]... [COMMAND [ARGUMENT]...]",
  order: "first",
  options: [
    "-0, --null",
    "-a, --arg-file=FILE",
    "-d, --delimiter=CHARACTER",
    "-E END",
    "-e, --eof[=END]",
    "-I TEXT",
    "-i, --replace[=TEXT]",
    "-L LINES",
    "-l, --max-lines[=LINES]",
    "-n, --max-args=WORDS",
    "-P, --max-procs=COMMANDS",
    "-r, --no-run-if-empty",
    "-s, --max-chars=BYTES",
    "-t, --verbose",
    "-x, --exit",
  ],
  refused: ["-o, --open-tty", "-p, --interactive", "--process-slot-var=NAME", "--show-limits"],
  foresee({ args, runs }) {
    const [program = "echo", ...words] = args.operands;
    const marker = args.has("I", "i") && (args.value("I", "i") ?? "{}");
    runs([program, ...(marker ? words.map((word) => word.replaceAll(marker, UNKNOWN)) : [...words, UNKNOWN])]);
  },
  async run(call) {
    const commands = new Commands(call);
    try {
      await commands.readAndRun();
    } catch (error) {
      // When GNU's stops early, its exit code still tells of an earlier command that failed.
      throw error instanceof ToolError && call.exitCode !== 0 ? new ToolError(error.message, call.exitCode) : error;
    } finally {
      await commands.waitUntil(0);
    }
  },
};

class Commands {
  private readonly grouping: Grouping;
  private readonly command: string[];
  private readonly limit: number;
  /** What the command's own words leave of the limit. */
  private readonly room: number;
  private readonly atOnce: number;
  /** Whether a group that is too long for one command is an error, and is not split. */
  private readonly isStrict: boolean;
  private readonly running = new Set<Promise<void>>();
  private failure: { error: unknown } | undefined;
  private words: string[] = [];
  private bytes = 0;
  private lines = 0;
  private hasRun = false;

  constructor(private readonly call: Call) {
    const { args } = call;
    this.grouping = groupingOf(args, (message) => call.warn(message));
    if (this.grouping.marker === "") throw new ToolError("command too long");
    this.command = args.operands.length > 0 ? args.operands : ["echo"];
    this.limit = Math.min(numberOf("s", args.value("s") ?? String(COMMAND_BYTES), 1), MAX_COMMAND_BYTES);
    this.room = this.limit - commandBytes(this.command);
    this.atOnce = Math.min(numberOf("P", args.value("P") ?? "1", 0) || MAX_AT_ONCE, MAX_AT_ONCE);
    this.isStrict = args.has("x") || this.grouping.lines !== undefined || this.grouping.marker !== undefined;
  }

  async readAndRun(): Promise<void> {
    const { call, grouping } = this;
    const name = call.args.value("a") ?? "-";
    if (grouping.marker === undefined && this.room < 0) {
      throw new ToolError("cannot fit single argument within argument list size limit");
    }
    const input = await orExit(`Cannot open input file ${quoteWord(name)}`, call.open(name));
    try {
      for await (const items of this.itemsOf(input)) {
        for (const item of items) {
          const full = this.add(item);
          for (const argv of full) await this.start(argv);
          if (call.due(100 + item.text.length)) await call.rest();
        }
      }
    } catch (error) {
      // What was read before a fault in the input is still run.
      if (error instanceof InputError && !this.isStrict && this.words.length > 0) await this.start(this.take());
      throw error;
    } finally {
      await input.release();
    }
    const runsAnyway = !this.hasRun && !call.args.has("r") && grouping.marker === undefined;
    if (this.words.length > 0 || runsAnyway) await this.start(this.take());
  }

  async waitUntil(most: number): Promise<void> {
    while (this.running.size > most) await Promise.race(this.running);
    const { failure } = this;
    this.failure = undefined;
    if (failure) throw failure.error;
  }

  /** The items of each piece of input, as far as the word that `-E` names. */
  private async *itemsOf(input: OpenFile): AsyncGenerator<Iterable<Item>> {
    const { call } = this;
    const delimiter = delimiterOf(call.args);
    const end = toByteString(call.args.value("E", "e") ?? "");
    if (end && delimiter !== undefined) call.warn("warning: the -E option has no effect if -0 or -d is used.\n");
    const splitter =
      delimiter === undefined ? new Quoted(this.grouping.marker !== undefined) : new Delimited(delimiter);
    let hasEnded = false;
    let hasWarned = delimiter !== undefined;
    function* upToEnd(items: Iterable<Item>): Generator<Item> {
      for (const item of items) {
        const nul = item.text.indexOf("\0");
        if (nul >= 0 && !hasWarned)
          call.warn("WARNING: a NUL character occurred in the input.  Did you mean to use the --null option?");
        hasWarned ||= nul >= 0;
        hasEnded = end !== "" && delimiter === undefined && item.text === end;
        if (hasEnded) return;
        yield nul < 0 ? item : { ...item, text: item.text.slice(0, nul) };
      }
    }
    for await (const bytes of call.pieces(input)) {
      yield upToEnd(splitter.add(toLatin1(bytes)));
      if (hasEnded) return;
      if (splitter.held > this.limit) throw new InputError("argument line too long");
    }
    yield upToEnd(splitter.add(undefined));
  }

  /** Returns the commands that the item has completed. */
  private add({ text, endsLine }: Item): string[][] {
    const { marker, lines, words } = this.grouping;
    const word = fromByteString(text);
    if (marker !== undefined) {
      const grown = this.command.reduce((sum, part) => sum + (part.split(marker).length - 1) * text.length, 0);
      const argv =
        grown > this.limit ? [] : this.command.map((part, i) => (i > 0 ? part.replaceAll(marker, () => word) : part));
      if (argv.length === 0 || commandBytes(argv) > this.limit) throw new ToolError("argument list too long");
      return [argv];
    }
    if (text.length + 1 > this.room) throw new InputError("argument line too long");
    const full: string[][] = [];
    if (this.bytes + text.length + 1 > this.room) {
      if (this.isStrict && (lines ?? words)) throw new ToolError("argument list too long");
      full.push(this.take());
    }
    this.words.push(word);
    this.bytes += text.length + 1;
    if (endsLine) this.lines++;
    if (this.words.length === words || this.lines === lines) full.push(this.take());
    return full;
  }

  private take(): string[] {
    const argv = [...this.command, ...this.words];
    [this.words, this.bytes, this.lines] = [[], 0, 0];
    return argv;
  }

  private async start(argv: string[]): Promise<void> {
    await this.waitUntil(this.atOnce - 1);
    this.hasRun = true;
    if (this.call.args.has("t")) this.call.print(`${argv.map(quoteForShell).join(" ")}\n`, 2);
    const work: Promise<void> = this.run(argv)
      .catch((error) => {
        this.failure ??= { error };
      })
      .finally(() => this.running.delete(work));
    this.running.add(work);
  }

  private async run(argv: string[]): Promise<void> {
    const { call } = this;
    const [name] = argv;
    const descriptors = new Map(call.process.descriptors);
    if ((call.args.value("a") ?? "-") === "-") descriptors.set(0, openNull());
    const outcome = await orFailure(call.spawn(argv, { descriptors }));
    if (outcome instanceof FileError) {
      if (outcome.code !== "ENOENT") throw new ToolError(`${name}: ${outcome.reason}`, EXIT_CODES.notRunnable);
      throw new ToolError(`${name}: ${outcome.reason}\n${call.machine.advice}`, EXIT_CODES.notFound);
    }
    if (outcome === 255) throw new ToolError(`${name}: exited with status 255; aborting`, EXIT_CODES.aborted);
    if (outcome === 128 + SIGPIPE) throw new ToolError(`${name}: terminated by signal ${SIGPIPE}`, EXIT_CODES.killed);
    if (outcome !== 0) call.exitCode = EXIT_CODES.someFailed;
  }
}
