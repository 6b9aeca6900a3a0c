import type { Call } from "../../../../process/src/call.ts";
import { tooLarge } from "../../../../process/src/files/capture.ts";
import type { Pace } from "../../../../process/src/pace.ts";
import { fromByteString, toByteString } from "../../../../process/src/printf/operands.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { encodeText, fromLatin1 } from "../../../../process/src/text.ts";
import { Regex, RegexError } from "../../../../regex/src/index.ts";
import { lacking } from "../syntax/tokens.ts";
import { Characters } from "./characters.ts";
import { Formatter } from "./format.ts";
import type { BytesOf, Key } from "./key-order.ts";
import { Slot, toKey, Watched } from "./slots.ts";
import { fatal, integerText, isTrue, notFiniteText, toNumber, type Value } from "./values.ts";
import type { Work } from "./work.ts";

const KNOWN_ESCAPE = /^.[-abfnrtvx0-7<>`'BywWsS{}()|*+?.^$\\[\]/]/;
const NEEDS_CHARACTERS = /\[\^|\[[^\][]+-[^\]]|\[:|\\[<>yBwWsS]/;
const MAX_REGEXES = 500;
/** The C library's, which decides how standard output and standard error interleave. */
export const STDIO_BUFFER = 4096;
/** V8 keeps a joined string as a tree of its parts, many times its size, until it is read. */
const FLATTEN_BITS = 18;

/** The variables and settings of one run. In the C locale its strings hold one byte in each character. */
export class State {
  readonly pace: Pace;
  readonly characters: Characters;
  readonly formatter: Formatter;
  readonly bytesOf: BytesOf;
  readonly globals = new Map<string, Slot>();
  ignoreCase = false;
  /** Asks for a rest after this statement, because output has gathered or there is `postponed` work. */
  restless = false;
  postponed: Work | undefined;
  /** What is printed to standard output, until a buffer is full. */
  held = "";
  /** Takes the place of standard output, for `-i inplace`. */
  diverted: { pieces: Uint8Array[]; size: number } | undefined;
  /** Hears that a setting is about to change which the record's text or fields depend on. */
  beforeChange = (): void => {};
  /** The line of the program and the record, to start a message with. */
  where = (): string => "";
  /** The patterns that gawk matches byte by byte, even in UTF-8. */
  readonly bytewise = new WeakSet<Regex>();
  private readonly regexes = new Map<string, Regex>();
  private readonly warned = new Set<string>();
  private readonly conversionFormat = this.setting("CONVFMT", "%.6g");
  private readonly outputFormat = this.setting("OFMT", "%.6g");
  readonly fieldSeparator = this.setting("OFS", " ");
  readonly recordSeparator = this.setting("ORS", "\n");
  readonly subscriptSeparator = this.setting("SUBSEP", "\x1c");

  constructor(
    readonly call: Call,
    readonly utf8: boolean,
  ) {
    this.pace = call.machine.pace;
    this.bytesOf = utf8 ? toByteString : (text) => text;
    this.characters = new Characters(utf8, this.pace, (message) => this.warn(message));
    this.formatter = new Formatter(utf8, this.pace, (value) => this.text(value));
    this.watch("IGNORECASE", 0, (value) => {
      this.beforeChange();
      this.ignoreCase = isTrue(value);
    });
    this.global("PROCINFO").array();
    this.global("RSTART").write(0);
    this.global("RLENGTH").write(0);
    this.global("ERRNO").write("");
  }

  global(name: string): Slot {
    const slot = this.globals.get(name) ?? new Slot(undefined);
    this.globals.set(name, slot);
    return slot;
  }

  watch(name: string, initial: Value, changed: (value: Value) => void): Slot {
    const slot = new Watched(initial, changed);
    this.globals.set(name, slot);
    return slot;
  }

  /** A word, path or variable of the process as one of our strings. */
  fromOutside(text: string): string {
    return this.utf8 ? text : toByteString(text);
  }

  toOutside(text: string): string {
    return this.utf8 ? text : fromByteString(text);
  }

  encode(text: string): Uint8Array {
    return this.utf8 ? encodeText(text) : fromLatin1(text);
  }

  text(value: Value): string {
    if (typeof value === "string") return value;
    if (typeof value === "number") return this.numberText(value, this.conversionFormat.text);
    return value === null ? "" : value.text;
  }

  printable(value: Value): string {
    return typeof value === "number" ? this.numberText(value, this.outputFormat.text) : this.text(value);
  }

  key(value: Value): Key {
    if (typeof value === "number" && (value | 0) === value) return value | 0;
    const text = this.text(value);
    this.pace.due(text.length);
    return toKey(text);
  }

  join(left: string, right: string): string {
    const length = left.length + right.length;
    if (length > MAX_DATA_BYTES) throw tooLarge("a string");
    const joined = left + right;
    if (length >> FLATTEN_BITS !== Math.max(left.length, right.length) >> FLATTEN_BITS) {
      this.pace.due(length >> 2);
      joined.charCodeAt(0);
    }
    return joined;
  }

  folded(text: string): string {
    return this.ignoreCase ? this.characters.changeCase(text, false) : text;
  }

  compareTexts(a: string, b: string, inSort = false): number {
    return this.ignoreCase ? this.characters.compareIgnoringCase(a, b, inSort) : this.characters.compare(a, b);
  }

  /** Below, at or above 0. NaN if either is. */
  compare(a: Value, b: Value): number {
    if (typeof a === "string" || typeof b === "string") return this.compareTexts(this.text(a), this.text(b));
    const x = toNumber(a);
    const y = toNumber(b);
    return x === y ? 0 : x - y;
  }

  regex(source: string, ignoreCase = this.ignoreCase): Regex {
    const name = (ignoreCase ? "i" : " ") + source;
    this.pace.due(name.length);
    let regex = this.regexes.get(name);
    if (regex) return regex;
    try {
      regex = new Regex(source, { syntax: "awk", ignoreCase, bytes: !this.utf8, pace: this.pace });
    } catch (error) {
      throw error instanceof RegexError ? fatal(`invalid regexp: ${error.message}: /${source}/`) : error;
    }
    for (const sequence of source.match(/\\./gs) ?? []) {
      if (KNOWN_ESCAPE.test(sequence) || this.warned.has(sequence)) continue;
      this.warned.add(sequence);
      this.warn(`regexp escape sequence \`${sequence}' is not a known regexp operator`);
    }
    if (this.utf8 && !ignoreCase && !NEEDS_CHARACTERS.test(source)) this.bytewise.add(regex);
    if (this.regexes.size >= MAX_REGEXES) this.regexes.clear();
    this.regexes.set(name, regex);
    return regex;
  }

  print(text: string): void {
    this.held += text;
    if (this.held.length >= STDIO_BUFFER) this.release();
  }

  /** Hands what is held to the call, which sends it on when it rests. */
  release(): void {
    const { diverted, held } = this;
    this.held = "";
    if (!diverted) {
      this.send(held, 1);
      return;
    }
    diverted.pieces.push(this.encode(held));
    diverted.size += held.length;
    if (diverted.size > MAX_DATA_BYTES) throw tooLarge("the new content of a file");
  }

  send(text: string, descriptor: number): void {
    this.call.print(this.utf8 ? text : fromLatin1(text), descriptor);
    this.restless ||= this.call.due(text.length);
  }

  warn(message: string): void {
    this.release();
    this.send(`${this.call.name}: ${this.where()}warning: ${message}\n`, 2);
  }

  private numberText(number: number, format: string): string {
    if (Number.isInteger(number)) return integerText(number);
    if (!Number.isFinite(number)) return notFiniteText(number);
    return this.formatter.format(format, [number]);
  }

  private setting(name: string, initial: string): { text: string } {
    const setting = { text: initial };
    this.watch(name, initial, (value) => {
      if (name === "OFS" || name === "CONVFMT") this.beforeChange();
      setting.text = this.text(value);
      if (name.endsWith("FMT") && /%[^a-zA-Z%]*s/.test(setting.text)) throw lacking(`%s in ${name}`);
    });
    return setting;
  }
}
