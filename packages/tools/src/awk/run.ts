import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { isByteLocale } from "../../../process/src/locale.ts";
import { MIB } from "../../../process/src/protocol.ts";
import { type CommandLine, readCommandLine } from "./command-line.ts";
import { Code, DONE, Exit, type Label, NEXT, NEXT_FILE } from "./compile/code.ts";
import { Compiler } from "./compile/statements.ts";
import { InPlace } from "./io/in-place.ts";
import { assign, MainInput } from "./io/main-input.ts";
import { Streams } from "./io/streams.ts";
import { CurrentRecord } from "./runtime/record.ts";
import { type Slot, toKey, weigh } from "./runtime/slots.ts";
import { State } from "./runtime/state.ts";
import { fatal, fromInput, type Value } from "./runtime/values.ts";
import { perform, type Work, wait } from "./runtime/work.ts";
import { parse } from "./syntax/parse.ts";
import { type Source, unescapeString } from "./syntax/tokens.ts";
import { PHASES, type Phase, type Program } from "./syntax/tree.ts";

const MAX_HELD_BYTES = 72 * MIB;
/** Weighing all variables takes time too, so the more there are, the more rests lie between. */
const SLOTS_WEIGHED_PER_REST = 50_000;

class Interpreter {
  private readonly record: CurrentRecord;
  private readonly streams: Streams;
  private readonly input: MainInput;
  private readonly code: Code;
  private readonly compiler: Compiler;
  private readonly inPlace: InPlace | undefined;
  private readonly starts = new Map<Phase, Label>();
  private restsUntilWeighing = 1;

  constructor(
    private readonly state: State,
    program: Program,
    inPlace: boolean,
  ) {
    const record = new CurrentRecord(state);
    const streams = new Streams(state, record);
    this.inPlace = inPlace ? new InPlace(state) : undefined;
    const input = new MainInput(state, record, streams, (phase) => this.rules(phase), this.inPlace);
    const code = new Code(state);
    [this.record, this.streams, this.input, this.code] = [record, streams, input, code];
    this.compiler = new Compiler({
      state,
      record,
      streams,
      input,
      code,
      lines: program.lines,
      functions: (name) => this.functionNamed(name),
    });
    this.compiler.definitions(program.functions);
    state.where = () => [code.where, input.where].map((part) => part && `${part} `).join("");
    code.holds = 0;
    for (const phase of [...PHASES, "record"] as const) {
      const rules = program.rules.filter((rule) => rule.phase === phase);
      if (rules.length > 0) this.starts.set(phase, this.compiler.rules(rules));
    }
  }

  async run(): Promise<void> {
    const { streams, state } = this;
    try {
      await perform(this.phases(), () => this.rest());
      await streams.closeAll();
      state.release();
    } catch (error) {
      if (error instanceof ToolError) {
        error.message = state.where() + error.message;
        state.release();
        await streams.closeAll();
      }
      throw error;
    } finally {
      await streams.abandon();
      await this.input.release();
    }
  }

  private *phases(): Work {
    yield* untilExit(this.beginAndRecords());
    if (this.inPlace) yield* wait(this.inPlace.end());
    yield* untilExit(this.rules("END"));
  }

  private *beginAndRecords(): Work {
    const { input, record, code } = this;
    yield* this.rules("BEGIN");
    if (!this.inPlace && [...this.starts.keys()].every((phase) => phase === "BEGIN")) return;
    const start = this.starts.get("record") ?? this.compiler.rules([]);
    const advance = (text: string | undefined): boolean => {
      if (text !== undefined) record.set(text);
      return text !== undefined;
    };
    while (advance(yield* input.next())) {
      if ((yield* code.run(start, () => advance(input.atHand()))) === NEXT_FILE) yield* input.endFile();
    }
  }

  /** Says whether they ended with `nextfile`. */
  private *rules(phase: Phase): Work<boolean> {
    const start = this.starts.get(phase);
    // In gawk, `-i inplace` is a BEGINFILE rule too.
    if ((start || this.inPlace) && phase === "BEGINFILE") this.record.set("");
    const outcome = start ? yield* this.code.call(start, [], 0) : DONE;
    if (outcome === NEXT || (outcome === NEXT_FILE && phase !== "BEGINFILE")) {
      throw fatal(`\`next' or \`nextfile' cannot be called from a \`${phase}' rule`);
    }
    return outcome === NEXT_FILE;
  }

  private functionNamed(name: string): ((args: Slot[]) => Work<Value>) | undefined {
    const { code } = this;
    const entry = this.compiler.entries.get(name);
    if (!entry) return undefined;
    return function* (args) {
      yield* code.call(entry, args, entry.count);
      return code.result;
    };
  }

  private async rest(): Promise<void> {
    const { state } = this;
    const { postponed } = state;
    [state.restless, state.postponed] = [false, undefined];
    if (state.pace.due(0) && --this.restsUntilWeighing <= 0) {
      const { bytes, count } = weigh([...state.globals.values(), ...this.code.locals()]);
      this.restsUntilWeighing = count / SLOTS_WEIGHED_PER_REST;
      if (bytes > MAX_HELD_BYTES) throw new Refusal(`its variables need over ${MAX_HELD_BYTES / MIB} MiB of memory`);
    }
    await this.streams.keepUp();
    await state.call.rest();
    if (postponed) await perform(postponed, () => state.call.rest());
  }
}

function* untilExit(work: Work<unknown>): Work {
  try {
    yield* work;
  } catch (error) {
    if (!(error instanceof Exit)) throw error;
  }
}

async function readSources(call: Call, { sources }: CommandLine): Promise<Source[]> {
  const texts: Source[] = [];
  for (const source of sources) {
    try {
      if ("text" in source) texts.push({ name: "cmd. line", text: source.text });
      else texts.push({ name: source.file, text: await call.readText(source.file) });
    } catch (error) {
      if (!(error instanceof FileError && "file" in source)) throw error;
      throw fatal(`cannot open source file \`${source.file}' for reading: ${error.reason}`);
    }
  }
  return texts;
}

function setVariables(state: State, operands: string[]): void {
  const { call } = state;
  const environment = state.global("ENVIRON").array();
  for (const [name, value] of call.process.env) {
    environment.at(toKey(state.fromOutside(name))).write(fromInput(state.fromOutside(value)));
  }
  const words = state.global("ARGV").array();
  for (const [i, word] of [call.name, ...operands].entries()) words.at(i).write(fromInput(state.fromOutside(word)));
  state.global("ARGC").write(operands.length + 1);
  for (const [key, value = ""] of call.args.given) {
    if (key === "F")
      state.global("FS").write(state.fromOutside(unescapeString(value, (message) => state.warn(message))));
    if (key === "v" && !assign(state, value)) {
      if (value.includes("=")) throw fatal(`\`${value.split("=")[0]}' is not a legal variable name`);
      throw new ToolError(`\`${value}' argument to \`-v' not in \`var=value' form`, 1);
    }
  }
}

export async function run(call: Call): Promise<void> {
  const line = readCommandLine(call.args);
  const state = new State(call, !call.args.has("b") && !isByteLocale(call.process.env));
  const program = parse(await readSources(call, line), (message) => state.warn(message), call.name);
  const interpreter = new Interpreter(state, program, line.inPlace);
  setVariables(state, line.operands);
  await interpreter.run();
}
