import type { Arguments } from "../../../../process/src/arguments.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { tooLarge } from "../../../../process/src/files/capture.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { compare, decodeText, fromLatin1 } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { short, skipBlanks, upperCase } from "../characters.ts";
import { separatorOf } from "../sort/keys.ts";
import { type Batch, bytesOf, type LineReader, lineEndOf, withReaders } from "../streams.ts";
import { countOf, invalid, operandsOf } from "../values.ts";

/** About what a field costs in memory, besides its text. */
const FIELD_BYTES = 16;

interface Row {
  fields: string[];
  key: string;
  size: number;
}

/** One of the two files. */
class Side {
  row: Row | undefined;
  /** The field that is joined on, from 0. */
  readonly field: number;
  readonly showsUnpaired: boolean;
  /** For `-o auto`: the number of fields in the first line. */
  width: number | undefined;
  isUnsorted = false;
  private lineNumber = 0;
  private readonly ignoresCase: boolean;

  constructor(
    private readonly run: Join,
    readonly reader: LineReader,
    number: string,
  ) {
    const { args } = run.call;
    const [field = 1, other] = new Set(
      args.values(number, "j").map((text) => countOf(text, "invalid field number", 1)),
    );
    if (other) throw new ToolError(`incompatible join fields ${field - 1}, ${other - 1}`);
    this.field = field - 1;
    this.showsUnpaired = args.values("a", "v").includes(number);
    this.ignoresCase = args.has("i");
  }

  advance(line: string | undefined): void {
    const { row: previous, run } = this;
    this.row = undefined;
    if (line === undefined) return;
    const fields = run.split(line);
    const text = fields[this.field] ?? "";
    this.row = {
      fields,
      key: this.ignoresCase ? upperCase(text) : text,
      size: line.length + fields.length * FIELD_BYTES,
    };
    this.lineNumber++;
    const isChecked = run.checking ? run.checking === "check-order" : run.hasUnpaired;
    if (this.isUnsorted || !isChecked || !previous || previous.key <= this.row.key) return;
    const complaint = `${this.reader.name}:${this.lineNumber}: is not sorted: ${decodeText(fromLatin1(line))}`;
    if (run.checking) throw new ToolError(complaint);
    run.call.warn(complaint);
    this.isUnsorted = true;
  }

  /** Reads all the rows that have this row's key. */
  async group(): Promise<Row[]> {
    const rows: Row[] = [];
    let size = 0;
    for (const key = this.row?.key; this.row && this.row.key === key; ) {
      rows.push(this.row);
      size += this.row.size;
      if (size > MAX_DATA_BYTES) throw tooLarge("a group of lines with one key");
      this.advance(this.reader.take() ?? (await this.reader.next()));
    }
    return rows;
  }
}

/** The file and the field of each column of `-o`. File 0 is the key. */
function columnsOf(args: Arguments): [file: number, field: number][] {
  const specs = args.values("o").flatMap((list) => (list === "auto" ? [] : list.split(/[, \t]/)));
  return specs.map((spec) => {
    if (!/^(0|[12]\.0*[1-9]\d*)$/.test(spec)) throw invalid("invalid field specifier", spec);
    return [Number(spec.charAt(0)), Number(spec.slice(2)) - 1];
  });
}

class Join {
  readonly checking: string | undefined;
  hasUnpaired = false;
  private readonly sides: Side[];
  private readonly separator: string | undefined;
  private readonly columns: [file: number, field: number][];
  private readonly filler: string;
  private readonly end: string;

  constructor(
    readonly call: Call,
    readers: LineReader[],
    private readonly output: Batch,
  ) {
    const { args } = call;
    this.checking = args.last("check-order", "nocheck-order");
    this.sides = readers.map((reader, i) => new Side(this, reader, String(i + 1)));
    this.separator = separatorOf(args)?.padEnd(1, "\n");
    this.columns = columnsOf(args);
    this.filler = bytesOf(args.value("e") ?? "");
    this.end = lineEndOf(call);
  }

  split(line: string): string[] {
    const rest = this.separator ? line : line.slice(skipBlanks(line, 0));
    return rest === "" ? [] : short(rest).split(this.separator ?? /[ \t\n]+/);
  }

  /** Says whether it is time to send the output. */
  private print(...rows: (Row | undefined)[]): boolean {
    const keyed = rows[0] ? 0 : 1;
    const key = rows[keyed]?.fields[this.sides[keyed]?.field ?? 0];
    const others = ({ width, field }: Side, i: number): (string | undefined)[] => {
      const fields = rows[i]?.fields ?? [];
      return (width === undefined ? fields : Array.from({ length: width }, (_, at) => fields[at])).toSpliced(field, 1);
    };
    const fields =
      this.columns.length > 0
        ? this.columns.map(([file, field]) => (file ? rows[file - 1]?.fields[field] : key))
        : [key, ...this.sides.flatMap(others)];
    return (
      this.output.add(fields.map((text) => text || this.filler).join(this.separator ?? " ") + this.end) ||
      this.call.due(50 + 10 * fields.length)
    );
  }

  async run(): Promise<void> {
    const { args } = this.call;
    const [left, right] = this.sides;
    if (!left || !right) return;
    for (const side of this.sides) {
      side.advance(await side.reader.next());
      if (args.values("o").includes("auto")) side.width = side.row?.fields.length ?? 0;
    }
    if (args.has("header") && (left.row || right.row)) {
      this.print(left.row, right.row);
      for (const side of this.sides) {
        side.row = undefined;
        side.advance(await side.reader.next());
      }
    }
    const showsPairs = !args.has("v");
    while (left.row || right.row) {
      const order = !left.row ? 1 : !right.row ? -1 : compare(left.row.key, right.row.key);
      if (order === 0) {
        const [lefts, rights] = [await left.group(), await right.group()];
        if (showsPairs) for (const a of lefts) for (const b of rights) if (this.print(a, b)) await this.output.send();
        continue;
      }
      const side = order < 0 ? left : right;
      const hasBoth = Boolean(left.row && right.row);
      if (!hasBoth && !side.showsUnpaired && (side.isUnsorted || this.checking === "nocheck-order")) break;
      if (side.showsUnpaired && (order < 0 ? this.print(left.row) : this.print(undefined, right.row)))
        await this.output.send();
      side.advance(side.reader.take() ?? (await side.reader.next()));
      this.hasUnpaired ||= hasBoth;
    }
    if (left.isUnsorted || right.isUnsorted) throw new ToolError("input is not in sorted order");
  }
}

export const join: Tool = {
  usage: "[OPTION]... FILE1 FILE2",
  options: [
    "-a FILENUM",
    "-e STRING",
    "-i, --ignore-case",
    "-j FIELD",
    "-o FORMAT",
    "-t CHAR",
    "-v FILENUM",
    "-1 FIELD",
    "-2 FIELD",
    "--check-order",
    "--nocheck-order",
    "--header",
    "-z, --zero-terminated",
  ],
  run(call) {
    const { args } = call;
    if (args.operands.length > 2 && args.has("o", "j"))
      throw new Refusal("this shell takes the fields of -o and -j only as one word");
    const names = operandsOf(call, 2, 2);
    if (names.every((name) => name === "-")) throw new ToolError("both files cannot be standard input");
    if (new Set(args.values("e")).size > 1) throw new ToolError("conflicting empty-field replacement strings");
    for (const text of args.values("a", "v"))
      if (text !== "1" && text !== "2") throw invalid("invalid field number", text);
    return withReaders(call, names, (readers, output) => new Join(call, readers, output).run());
  },
};
