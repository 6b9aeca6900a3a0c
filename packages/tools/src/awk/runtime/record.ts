import { Slot } from "./slots.ts";
import {
  byBlanks,
  byCharacter,
  byContent,
  byEachCharacter,
  byRegex,
  byWidths,
  MAX_FIELDS,
  Pieces,
  type Splitter,
  tooManyFields,
} from "./splitters.ts";
import type { State } from "./state.ts";
import { fatal, fromInput, toNumber, type Value } from "./values.ts";
import { atOnce, type Work } from "./work.ts";

/** A longer record is split ahead of need, where the work can rest. */
const SHORT_RECORD = 4096;

/** What a field separator, as FS or as an argument of `split`, stands for. */
export function splitterFor(state: State, separator: string): Splitter {
  if (separator === " ") return byBlanks;
  if (separator === "") return byEachCharacter;
  return separator.length === 1 ? byCharacter(separator) : byRegex(state.regex(separator), state.pace);
}

/** `$0` and its fields. Each is made from the other only when it is asked for. */
export class CurrentRecord {
  /** RS. */
  terminator = "\n";
  /** Whether the program has any use for fields. */
  wantsFields = false;
  private text: string | undefined = "";
  /** `$0` with its type, where that is known. */
  private whole: Value | undefined = "";
  private fields: string[] | undefined = [];
  /** The fields whose type is known, because they were read or assigned. */
  private values: (Value | undefined)[] = [];
  private mode: "FS" | "FPAT" | "FIELDWIDTHS" = "FS";
  private splitter: Splitter = byBlanks;
  private splitterOfText: Splitter = byBlanks;
  private splitterIgnoresCase = false;

  constructor(private readonly state: State) {
    for (const [mode, initial] of [
      ["FS", " "],
      ["FPAT", "[^[:space:]]+"],
      ["FIELDWIDTHS", ""],
    ] as const) {
      state.watch(mode, initial, () => {
        this.mode = mode;
        this.chooseSplitter();
      });
    }
    state.watch("RS", "\n", (value) => {
      this.terminator = state.text(value);
      if (this.terminator.length > 1) state.regex(this.terminator);
      this.chooseSplitter();
    });
    state.beforeChange = () => void this.line();
    state.globals.set("NF", new FieldCount(this));
  }

  /** A change of FS counts from the next record on. */
  set(text: string, whole?: Value): void {
    if (this.splitterIgnoresCase !== this.state.ignoreCase) this.chooseSplitter();
    this.state.pace.due(text.length >> 3);
    this.text = text;
    this.whole = whole;
    this.fields = undefined;
    this.splitterOfText = this.splitter;
    if (text.length > SHORT_RECORD && this.wantsFields) {
      this.state.postponed = this.splitAhead();
      this.state.restless = true;
    }
  }

  line(): string {
    if (this.text !== undefined) return this.text;
    const { state, values } = this;
    let text = "";
    for (const [i, field] of this.split().entries()) {
      const value = values[i];
      if (i > 0) text = state.join(text, state.fieldSeparator.text);
      text = state.join(text, value === undefined ? field : state.text(value));
    }
    state.pace.due(10 * this.count());
    this.text = this.whole = text;
    return text;
  }

  count(): number {
    return this.split().length;
  }

  /** `$0` stays as it is. */
  extend(count: number): string[] {
    if (count > MAX_FIELDS) throw tooManyFields();
    const fields = this.split();
    this.state.pace.due(Math.abs(count - fields.length));
    while (fields.length < count) fields.push("");
    return fields;
  }

  resize(count: number): void {
    if (count < 0) throw fatal("NF set to negative value");
    this.extend(count).length = count;
    this.values.length = Math.min(count, this.values.length);
    this.text = undefined;
  }

  read(index: number): Value {
    if (index === 0) {
      const text = this.line();
      if (this.whole === undefined) this.whole = fromInput(text);
      return this.whole;
    }
    const field = this.split()[index - 1];
    if (field === undefined) return "";
    this.state.pace.due(field.length >> 3);
    const value = this.values[index - 1];
    return value === undefined ? fromInput(field) : value;
  }

  /** As `read`, where only the text matters. */
  readText(index: number): string {
    if (index === 0) return this.line();
    const field = this.split()[index - 1] ?? "";
    const value = this.values[index - 1];
    return value === undefined ? field : this.state.text(value);
  }

  /** Whether `print` might show a field otherwise than as its text. */
  get wasAssigned(): boolean {
    return this.values.length > 0 || typeof this.whole === "number";
  }

  write(index: number, value: Value): void {
    if (index === 0) this.set(this.state.text(value), value);
    else {
      this.resize(Math.max(index, this.count()));
      this.values[index - 1] = value;
    }
  }

  private split(): string[] {
    if (this.fields) return this.fields;
    const pieces = new Pieces(this.state.pace);
    if (this.text) atOnce(this.splitterOfText(this.text, pieces));
    return this.keep(pieces);
  }

  private *splitAhead(): Work {
    if (this.fields || !this.text) return;
    const pieces = new Pieces(this.state.pace);
    yield* this.splitterOfText(this.text, pieces);
    this.keep(pieces);
  }

  private keep({ fields }: Pieces): string[] {
    if (this.values.length > 0) this.values = [];
    this.fields = fields;
    return fields;
  }

  private chooseSplitter(): void {
    const { state, mode } = this;
    const setting = state.text(state.global(mode).read());
    this.splitterIgnoresCase = state.ignoreCase;
    if (mode === "FPAT") this.splitter = byContent(state.regex(setting));
    else if (mode === "FIELDWIDTHS") this.splitter = byWidths(setting);
    else if (this.terminator === "" && setting.length === 1 && setting !== " ") {
      const quoted = /[\\^\]]/.test(setting) ? `\\${setting}` : setting;
      this.splitter = byRegex(state.regex(`[${quoted}\n]`, false), state.pace);
    } else this.splitter = splitterFor(state, setting);
  }
}

class FieldCount extends Slot {
  constructor(private readonly record: CurrentRecord) {
    super(0);
  }

  override peek(): Value {
    return this.read();
  }

  override read(): Value {
    return this.record.count();
  }

  override write(value: Value): void {
    this.record.resize(Math.trunc(toNumber(value)));
  }
}

/** A field that may be written to. That alone adds to NF, even if `sub` then finds no match. */
export class Field extends Slot {
  constructor(
    private readonly record: CurrentRecord,
    private readonly index: number,
  ) {
    super(null);
    if (index > 0) record.extend(index);
  }

  override peek(): Value {
    return this.read();
  }

  override read(): Value {
    return this.record.read(this.index);
  }

  override write(value: Value): void {
    this.record.write(this.index, value);
  }
}
