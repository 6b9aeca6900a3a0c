import { FileError } from "../../../../process/src/files/file-error.ts";
import type { CurrentRecord } from "../runtime/record.ts";
import type { Slot } from "../runtime/slots.ts";
import type { State } from "../runtime/state.ts";
import { fatal, fromInput, toNumber } from "../runtime/values.ts";
import { type Work, wait } from "../runtime/work.ts";
import { isReserved, lacking, unescapeString } from "../syntax/tokens.ts";
import type { InPlace } from "./in-place.ts";
import { Reader } from "./reader.ts";
import type { Streams } from "./streams.ts";

const ASSIGNMENT = /^((?:[A-Za-z_]\w*::)?[A-Za-z_]\w*)=(.*)$/s;

/** Does `name=value` from the command line. False if the word is not of that form. */
export function assign(state: State, word: string): boolean {
  const [, name, raw = ""] = ASSIGNMENT.exec(word) ?? [];
  if (name === undefined) return false;
  if (isReserved(name)) throw fatal(`cannot use gawk builtin \`${name}' as variable name`);
  if ((name.includes("::") && name !== "inplace::suffix") || name === "LINT") throw lacking(name);
  if (/^@\/.*\/$/s.test(raw)) throw lacking("what starts with @");
  state.global(name).write(fromInput(state.fromOutside(unescapeString(raw, (message) => state.warn(message)))));
  return true;
}

/** Runs the BEGINFILE or ENDFILE rules, and says whether they said `nextfile`. */
export type FileRules = (phase: "BEGINFILE" | "ENDFILE") => Work<boolean>;

/** The records of the files in ARGV. */
export class MainInput {
  private reader: Reader | undefined;
  private index = 1;
  private hadFile = false;
  private readonly total: Slot;
  private readonly inFile: Slot;

  constructor(
    private readonly state: State,
    private readonly record: CurrentRecord,
    private readonly streams: Streams,
    private readonly fileRules: FileRules,
    private readonly inPlace: InPlace | undefined,
  ) {
    const counter = (name: string): Slot => {
      const slot: Slot = state.watch(name, 0, (value) => {
        slot.content = Math.trunc(toNumber(value));
      });
      return slot;
    };
    this.total = counter("NR");
    this.inFile = counter("FNR");
    state.global("ARGIND").write(0);
    state.global("FILENAME").write("");
    state.global("RT").write("");
  }

  /** For messages. */
  get where(): string {
    const { state, inFile } = this;
    const count = toNumber(inFile.read());
    return count > 0 ? `(FILENAME=${state.text(state.global("FILENAME").read())} FNR=${count})` : "";
  }

  /** The next record, if it takes no waiting. */
  atHand(): string | undefined {
    return this.counted(this.reader?.atHand());
  }

  /** Undefined after the last file. */
  *next(): Work<string | undefined> {
    while (this.reader || (yield* this.openNext())) {
      const record = this.reader && (yield* this.reader.next());
      if (record !== undefined) return this.counted(record);
      yield* this.endFile();
    }
    return undefined;
  }

  *endFile(): Work {
    if (!this.reader) return;
    yield* wait(this.release());
    yield* this.fileRules("ENDFILE");
  }

  async release(): Promise<void> {
    const { reader } = this;
    this.reader = undefined;
    await reader?.file.release();
  }

  private counted(record: string | undefined): string | undefined {
    if (record === undefined) return undefined;
    this.total.content = toNumber(this.total.read()) + 1;
    this.inFile.content = toNumber(this.inFile.read()) + 1;
    return record;
  }

  private *nextName(): Work<string | undefined> {
    const { state } = this;
    while (this.index < toNumber(state.global("ARGC").read())) {
      const word = state.text(
        state
          .global("ARGV")
          .array()
          .elements.get(this.index++)
          ?.read() ?? null,
      );
      if (state.pace.due(20)) yield;
      if (word !== "") state.global("ARGIND").write(this.index - 1);
      if (word !== "" && !assign(state, state.toOutside(word))) return word;
    }
    return this.hadFile ? undefined : "-";
  }

  /** False if no file is left. A file that is skipped leaves no reader. */
  private *openNext(): Work<boolean> {
    const { state } = this;
    const name = yield* this.nextName();
    if (name === undefined) return false;
    this.hadFile = true;
    state.global("FILENAME").write(name);
    state.global("ERRNO").write("");
    this.inFile.content = 0;
    const file = yield* wait(this.streams.openToRead(name));
    if (!(file instanceof FileError)) this.reader = new Reader(file, state, this.record);
    if (this.inPlace) yield* wait(this.inPlace.begin(name));
    const skipped = yield* this.fileRules("BEGINFILE");
    if (skipped) yield* this.endFile();
    else if (file instanceof FileError) {
      if (file.code !== "EISDIR") throw fatal(`cannot open file \`${name}' for reading: ${file.reason}`);
      state.warn(`command line argument \`${name}' is a directory: skipped`);
    }
    return true;
  }
}
