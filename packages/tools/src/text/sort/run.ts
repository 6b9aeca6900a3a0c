import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { tooLarge } from "../../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { compare, decodeText, fromLatin1 } from "../../../../process/src/text.ts";
import { Batch, inputsOf, lineEndOf, linesOf, withInput, withOutput } from "../streams.ts";
import { choiceOf, countOf } from "../values.ts";
import { keysOf, keyText, separatorOf } from "./keys.ts";
import { type Order, ordersOf, type Value } from "./orders.ts";

/** Lines and their keys. Each costs some tens of bytes besides its text. */
const MAX_VALUES = 2_500_000;
/** The most that is sorted without a rest. */
const RUN_LINES = 2048;
const RUN_BYTES = 131_072;
const UNITS_PER_COMPARISON = 10;

/** Lines and their keys, by number. */
class Table {
  readonly lines: string[] = [];
  private readonly columns: { order: Order; textOf(line: string): string; values: Value[] }[];
  /** How lines with equal keys compare as bytes: forwards, backwards or not at all. */
  private readonly lastResort: number;
  private size = 0;

  constructor({ args }: Call) {
    const separator = separatorOf(args);
    if (separator === "") throw new ToolError("empty tab");
    this.columns = keysOf(args).flatMap((key) =>
      ordersOf(key.flags).map((order) => ({
        order,
        textOf: (line: string) => keyText(line, key, separator),
        values: [],
      })),
    );
    this.lastResort = this.columns.length > 0 && args.has("s", "u") ? 0 : args.has("r") ? -1 : 1;
  }

  /** Gives the line's number. */
  add(line: string): number {
    this.size += line.length;
    if (this.size > MAX_DATA_BYTES) throw tooLarge("the input");
    if (this.lines.length * (1 + this.columns.length) > MAX_VALUES) {
      throw new Refusal(`this shell sorts at most ${this.lines.length - 1} lines by these keys`);
    }
    for (const { order, textOf, values } of this.columns) values.push(order.read(textOf(line)));
    return this.lines.push(line) - 1;
  }

  /** Forgets all lines but the last. */
  keepLast(): void {
    for (const values of [this.lines, ...this.columns.map((column) => column.values)])
      values.splice(0, values.length - 1);
    this.size = 0;
  }

  /** The most work that reading or comparing a line takes. */
  cost(line: number): number {
    return (UNITS_PER_COMPARISON + ((this.lines[line]?.length ?? 0) >> 2)) * (1 + this.columns.length);
  }

  readonly compare = (a: number, b: number): number => {
    for (const { order, values } of this.columns) {
      const result = order.compare(values[a] ?? 0, values[b] ?? 0);
      if (result) return result;
    }
    return this.lastResort && this.lastResort * compare(this.lines[a] ?? "", this.lines[b] ?? "");
  };
}

async function merge(call: Call, table: Table, left: Uint32Array, right: Uint32Array): Promise<Uint32Array> {
  const merged = new Uint32Array(left.length + right.length);
  let [i, j] = [0, 0];
  while (i < left.length && j < right.length) {
    const a = left[i] ?? 0;
    const b = right[j] ?? 0;
    if (table.compare(a, b) <= 0) merged[i++ + j] = a;
    else merged[i + j++] = b;
    if (call.due(table.cost(a))) await call.rest();
  }
  merged.set(i < left.length ? left.subarray(i) : right.subarray(j), i + j);
  return merged;
}

/** Reads all input into runs that are each in order. Under `-m`, a file is taken to be one. */
async function readRuns(call: Call, table: Table): Promise<Uint32Array[]> {
  const sorts = !call.args.has("m");
  const runs: Uint32Array[] = [];
  let run: number[] = [];
  let cost = 0;
  const endRun = async (): Promise<void> => {
    runs.push(Uint32Array.from(sorts ? run.sort(table.compare) : run));
    if (call.due(cost * Math.log2(run.length + 1))) await call.rest();
    [run, cost] = [[], 0];
  };
  for (const name of inputsOf(call)) {
    await withInput(call, name, async (file) => {
      for await (const lines of linesOf(call, file, lineEndOf(call))) {
        for (const line of lines) {
          const number = table.add(line);
          run.push(number);
          cost += table.cost(number);
          if (sorts && (run.length >= RUN_LINES || cost >= RUN_BYTES)) await endRun();
          if (call.due(table.cost(number))) await call.rest();
        }
      }
    });
    await endRun();
  }
  return runs;
}

async function check(call: Call, table: Table, isQuiet: boolean): Promise<number> {
  const [name = "-", extra] = call.args.operands;
  if (extra !== undefined) throw new ToolError(`extra operand '${extra}' not allowed with -c`);
  if (call.args.has("o")) throw new ToolError("options '-co' are incompatible");
  const [end, most] = [lineEndOf(call), call.args.has("u") ? -1 : 0];
  let count = 0;
  return withInput(call, name, async (file) => {
    for await (const lines of linesOf(call, file, end)) {
      for (const line of lines) {
        const number = table.add(line);
        if (++count > 1 && Math.sign(table.compare(number - 1, number)) > most) {
          if (!isQuiet) call.print(`sort: ${name}:${count}: disorder: ${decodeText(fromLatin1(line))}${end}`, 2);
          return 1;
        }
        if (call.due(table.cost(number))) await call.rest();
      }
      table.keepLast();
    }
    return 0;
  });
}

export async function run(call: Call): Promise<number> {
  const { args } = call;
  const table = new Table(call);
  if (new Set(args.values("o")).size > 1) throw new ToolError("multiple output files specified");
  for (const text of args.values("parallel")) countOf(text, "invalid --parallel argument", 1);
  if (args.values("S").some((text) => !/^\d+[%bkKmMgGtT]?$/.test(text))) throw new ToolError("invalid -S argument");
  if (args.has("c", "C", "check")) {
    const modes = args.values("check").map((word) => choiceOf(word, "--check", ["quiet", "silent", "diagnose-first"]));
    const isQuiet = args.has("C") || modes.some((mode) => mode !== "diagnose-first");
    if (isQuiet && args.has("c")) throw new ToolError("options '-cC' are incompatible");
    return check(call, table, isQuiet);
  }
  let runs = await readRuns(call, table).catch(async (error) => {
    // GNU's sort has made its output file by the time it finds that an input is a directory.
    const output = error instanceof ToolError && error.message.endsWith("Is a directory") ? args.value("o") : undefined;
    if (output !== undefined) await (await call.open(output, "append")).release();
    throw error;
  });
  while (runs.length > 1) {
    const merged: Uint32Array[] = [];
    for (let i = 0; i < runs.length; i += 2) {
      merged.push(await merge(call, table, runs[i] ?? new Uint32Array(), runs[i + 1] ?? new Uint32Array()));
    }
    runs = merged;
  }
  const [end, isUnique] = [lineEndOf(call), args.has("u")];
  await withOutput(call, args.value("o"), async (to) => {
    const batch = new Batch(to);
    let previous = -1;
    for (const line of runs[0] ?? []) {
      const isRepeat = isUnique && previous >= 0 && table.compare(previous, line) === 0;
      if (!isRepeat) previous = line;
      if (batch.add(isRepeat ? "" : table.lines[line] + end)) await batch.send();
    }
    await batch.send();
  });
  return 0;
}
