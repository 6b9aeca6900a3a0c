/** Parses sed's language. A script comes in parts, and a block or a text may go on from one to the next. */
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { type Charset, toWord } from "../../../process/src/line-reader.ts";
import type { Pace } from "../../../process/src/pace.ts";
import { Regex, RegexError } from "../../../regex/src/index.ts";
import type { Action, Address, Command, Pattern, Substitution } from "./commands.ts";
import { expandEscapes } from "./escapes.ts";
import { PANIC } from "./panic.ts";
import { Replacement } from "./replacement.ts";
import { Scanner } from "./scanner.ts";

/** GNU sed parses each part as it meets it, so only the options before a part count for it. */
export interface Reading {
  extended: boolean;
  sandbox: boolean;
  nulSeparated: boolean;
}

const MAX_COMMANDS = 100_000;

export class Script {
  readonly commands: Command[] = [];
  /** The files of `w`, in order. Even a script with an error empties those before the error. */
  readonly written = new Set<string>();
  /** Whether it starts with `#n`. */
  quiet = false;
  private readonly labels = new Map<string, number>();
  private readonly jumps: [action: { target: number }, label: string][] = [];
  private readonly blocks: { target: number }[] = [];
  /** A command whose text ended in a backslash, at the end of a part. */
  private unfinished: { text: string } | undefined;
  private source = new Scanner("", 0);
  private reading: Reading = { extended: false, sandbox: false, nulSeparated: false };
  private isFirstPart = true;

  constructor(
    private readonly charset: Charset,
    private readonly pace?: Pace,
  ) {}

  /** Parses a part. It yields after each command, so that the caller can rest. */
  *add(source: Scanner, reading: Reading): Generator<void, void> {
    [this.source, this.reading] = [source, reading];
    this.quiet ||= this.isFirstPart && source.text.startsWith("#n");
    this.isFirstPart = false;
    if (this.unfinished) this.readText(this.unfinished);
    for (source.read(/[\t-\r ;]*/y); !source.atEnd; source.read(/[\t-\r ;]*/y)) {
      if (this.commands.length > MAX_COMMANDS) throw new Refusal("the script is too long for this shell");
      this.command();
      yield;
    }
  }

  finish(): void {
    if (this.blocks.length > 0) throw this.source.error("unmatched `{'");
    for (const [action, label] of this.jumps) {
      const target = label === "" ? this.commands.length : this.labels.get(label);
      if (target === undefined) throw new ToolError(`can't find label for jump to \`${label}'`, PANIC);
      action.target = target;
    }
  }

  private command(): void {
    const { source } = this;
    let from = this.address();
    if (from?.type === "more" || from?.type === "multiple") {
      if (from.number > 0) throw source.error("invalid usage of +N or ~N as first address");
    }
    const isRange = from !== undefined && source.skipBlanks().skip(",");
    const to = isRange ? this.address() : undefined;
    if (isRange && !to) throw source.error("unexpected `,'");
    const isZero = from?.type === "line" && from.number === 0;
    if (isZero && (to ? to.type !== "match" : source.skipBlanks().peek() !== "r")) {
      throw source.error("invalid usage of line address 0");
    }
    const negated = source.skipBlanks().skip("!");
    const name = source.skipBlanks().take();
    if (name === "!") throw source.error("multiple `!'s");
    if (from && name === "#") throw source.error("comments don't accept any addresses");
    if (from && (name === ":" || name === "}")) throw source.error(`${name} doesn't want any addresses`);
    if (to && (name === "q" || name === "Q")) throw source.error("command only uses one address");
    const action = this.action(name);
    if (isZero && !to && action?.name === "r") [from, action.name] = [{ type: "line", number: 1 }, "0r"];
    if (action) this.commands.push({ from, to, negated, action });
  }

  private address(): Address | undefined {
    const source = this.source.skipBlanks();
    const number = source.number();
    if (number !== undefined) {
      const step = source.skipBlanks().skip("~") ? source.number() : 0;
      return step ? { type: "every", first: number, step } : { type: "line", number };
    }
    if (source.skip("$")) return { type: "last" };
    if (source.skip("+")) return { type: "more", number: source.number() ?? 0 };
    if (source.skip("~")) return { type: "multiple", number: source.number() ?? 0 };
    if (!source.skip("\\") && source.peek() !== "/") return undefined;
    const text = source.delimited(source.delimiter(this.charset.bytes), true, "unterminated address regex");
    return { type: "match", pattern: this.pattern(text, source.read(/[IM \t]*/y), true) };
  }

  private pattern(text: string, flags: string, isAddress: boolean): Pattern | undefined {
    const { source, charset, reading, pace } = this;
    const ignoreCase = /i/i.test(flags);
    const multiline = /m/i.test(flags);
    if (text === "") {
      if (ignoreCase || multiline) throw source.error("cannot specify modifiers on empty regexp");
      return undefined;
    }
    if (multiline && reading.nulSeparated) throw new Refusal("this shell does not have the flag M together with -z");
    const syntax = reading.extended ? "sed-extended" : "sed";
    try {
      const options = { syntax, ignoreCase, multiline, bytes: charset.bytes, pace } as const;
      return { regex: new Regex(expandEscapes(text, "pattern", charset), options), isAddress };
    } catch (error) {
      if (!(error instanceof RegexError)) throw error;
      throw error.message.includes("[:space:]") ? new ToolError(error.message, PANIC) : source.error(error.message);
    }
  }

  /** Undefined for what only the parser needs, such as a label. */
  private action(name: string): Action | undefined {
    const { source } = this;
    switch (name) {
      case "":
        throw source.error("missing command");
      case "#":
        return void source.restOfLine();
      case "v":
        if (source.label().localeCompare("4.9", "en", { numeric: true }) > 0) {
          throw source.error("expected newer version of sed");
        }
        return undefined;
      case ":": {
        const label = source.label();
        if (label === "") throw source.error('":" lacks a label');
        return void this.labels.set(label, this.commands.length);
      }
      case "}": {
        const block = this.blocks.pop();
        if (!block) throw source.error("unexpected `}'");
        block.target = this.commands.length;
        return void source.endOfCommand();
      }
      case "{":
      case "b":
      case "t":
      case "T": {
        const action = { name, target: 0 };
        if (name === "{") this.blocks.push(action);
        else this.jumps.push([action, source.label()]);
        return action;
      }
      case "e":
        this.checkSandbox();
        return "\n".includes(source.skipBlanks().peek()) ? { name, text: "" } : this.withText({ name, text: "" });
      case "a":
      case "i":
      case "c":
        if (source.skipBlanks().atEnd) throw source.error("expected \\ after `a', `c' or `i'");
        return this.withText({ name, text: "" });
      case "q":
      case "Q":
      case "l": {
        const number = source.number();
        source.endOfCommand();
        return { name, number };
      }
      case "r":
      case "R":
      case "w":
      case "W":
        return { name, file: this.fileName(name === "w" || name === "W") };
      case "s":
        return { name, substitution: this.substitution() };
      case "y":
        return { name, map: this.transliteration() };
      default: {
        const plain = PLAIN_COMMANDS.find((known) => known === name);
        if (!plain) throw source.error(`unknown command: \`${name}'`);
        source.endOfCommand();
        return { name: plain };
      }
    }
  }

  private withText<T extends Action & { text: string }>(action: T): T {
    const { source } = this;
    if (source.skip("\\")) {
      if (source.atEnd) {
        this.unfinished = action;
        return action;
      }
      // The first character is taken as it is, so `a\\  x` keeps its spaces and `a\tx` starts with a `t`.
      if (!source.skip("\n")) action.text = source.take();
    }
    this.readText(action);
    return action;
  }

  private readText(action: { text: string }): void {
    const { source } = this;
    for (action.text += source.read(/[^\\\n]*/y); source.take() === "\\"; action.text += source.read(/[^\\\n]*/y)) {
      if (source.atEnd) {
        // If no other part follows, the text stays as it is here, with its escapes.
        action.text += "\n";
        this.unfinished = action;
        return;
      }
      action.text += `\\${source.take()}`;
    }
    action.text = expandEscapes(`${action.text}\n`, "text", this.charset);
    this.unfinished = undefined;
  }

  private checkSandbox(): void {
    if (this.reading.sandbox) throw this.source.error("e/r/w commands disabled in sandbox mode");
  }

  private fileName(writes: boolean): string {
    this.checkSandbox();
    const name = toWord(this.source.restOfLine(), this.charset);
    if (name === "") throw this.source.error("missing filename in r/R/w/W commands");
    if (writes) this.written.add(name);
    return name;
  }

  private twoParts(name: "s" | "y"): [string, string] {
    const { source } = this;
    const delimiter = source.delimiter(this.charset.bytes);
    const unterminated = `unterminated \`${name}' command`;
    return [source.delimited(delimiter, name === "s", unterminated), source.delimited(delimiter, false, unterminated)];
  }

  private substitution(): Substitution {
    const { source, charset } = this;
    const [left, right] = this.twoParts("s");
    const replacement = new Replacement(expandEscapes(right, "replacement", charset), charset.bytes);
    let flags = "";
    let first: number | undefined;
    let file: string | undefined;
    while (!/[}#]/.test(source.skipBlanks().peek()) && file === undefined) {
      const number = source.number();
      if (number !== undefined) {
        if (first) throw source.error("multiple number options to `s' command");
        if (number === 0) throw source.error("number option to `s' command may not be zero");
        first = number;
        continue;
      }
      const flag = source.take();
      if ("\n;".includes(flag) || (flag === "\r" && source.skip("\n"))) break;
      if (!"gpeiImMw".includes(flag)) throw source.error("unknown option to `s'");
      if (/[gp]/.test(flag) && flags.includes(flag) && !(flag === "p" && /^[^p]*p[^p]*e[^p]*$/.test(flags))) {
        throw source.error(`multiple \`${flag}' options to \`s' command`);
      }
      flags += flag;
      if (flag === "w") file = this.fileName(true);
    }
    const pattern = this.pattern(left, flags, false);
    if (pattern && replacement.highestGroup > pattern.regex.groups) {
      throw source.error(`invalid reference \\${replacement.highestGroup} on \`s' command's RHS`);
    }
    const evaluates = flags.includes("e");
    if (evaluates) this.checkSandbox();
    const [printsBefore, printsAfter] = [/^[^e]*p/.test(flags), /e.*p/.test(flags)];
    const global = flags.includes("g");
    return { pattern, replacement, first: first ?? 1, global, printsBefore, printsAfter, evaluates, file };
  }

  private transliteration(): Map<string, string> {
    const [from = [], to = []] = this.twoParts("y").map((part) => [...expandEscapes(part, "text", this.charset)]);
    if (from.length !== to.length) throw this.source.error("strings for `y' command are different lengths");
    this.source.endOfCommand();
    const pairs = from.map((char, i): [string, string] => [char, to[i] ?? char]);
    // Of two pairs for one character, GNU sed takes the last in the C locale, and else the first.
    return new Map(this.charset.bytes ? pairs : pairs.reverse());
  }
}

const PLAIN_COMMANDS = ["=", "d", "D", "F", "g", "G", "h", "H", "n", "N", "p", "P", "x", "z"] as const;
