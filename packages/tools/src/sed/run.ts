import type { Arguments } from "../../../process/src/arguments.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { charsetOf, fromWord, UTF8 } from "../../../process/src/line-reader.ts";
import { absolutePath } from "../../../process/src/paths.ts";
import { type Foresight, UNKNOWN } from "../../../process/src/tool.ts";
import { Editor } from "./editor.ts";
import { Input } from "./input.ts";
import { Outputs } from "./outputs.ts";
import { orPanic, PANIC } from "./panic.ts";
import { Scanner } from "./scanner.ts";
import { type Reading, Script } from "./script.ts";

const DEFAULT_WIDTH = 70;
const UNITS_PER_COMMAND = 300;
/** A longer script is not read ahead of time, since nothing can rest there. */
const MAX_FORESEEN = 65_536;

interface Part {
  /** The script itself, or the name of its file. */
  value: string;
  /** The number of an expression. Undefined for a file. */
  number: number | undefined;
  reading: Reading;
}

function divide({ given, operands }: Arguments): { parts: Part[]; files: string[] } {
  const parts: Part[] = [];
  let reading: Reading = { extended: false, sandbox: false, nulSeparated: false };
  let expressions = 0;
  for (const [key, value = ""] of given) {
    if (key === "E") reading = { ...reading, extended: true };
    if (key === "z") reading = { ...reading, nulSeparated: true };
    if (key === "sandbox") reading = { ...reading, sandbox: true };
    if (key === "e" || key === "f") parts.push({ value, number: key === "e" ? ++expressions : undefined, reading });
  }
  if (parts.length > 0) return { parts, files: operands };
  const [value, ...files] = operands;
  if (value === undefined) throw new ToolError("no script was given: see sed --help");
  return { parts: [{ value, number: 1, reading }], files };
}

export async function run(call: Call): Promise<number> {
  const { args } = call;
  const { env } = call.process;
  if (env.has("POSIXLY_CORRECT")) throw new Refusal("this shell does not have sed's behaviour under POSIXLY_CORRECT");
  const { parts, files } = divide(args);
  const charset = charsetOf(env);
  const script = new Script(charset, call.machine.pace);
  const outputs = new Outputs(call, charset, args.has("z") ? "\0" : "\n");
  const input = new Input(call, files.length > 0 ? files : ["-"], outputs);
  try {
    try {
      for (const { value, number, reading } of parts) {
        const bytes = number ? undefined : await orPanic(`couldn't open file ${value}`, call.readAll(value));
        const source = new Scanner(bytes ? charset.decode(bytes) : fromWord(value, charset), number ?? value);
        for (const _ of script.add(source, reading)) if (call.due(UNITS_PER_COMMAND)) await call.rest();
      }
      script.finish();
    } catch (error) {
      if (error instanceof ToolError) await outputs.open(script.written);
      throw error;
    }
    await outputs.open(script.written);
    if (args.has("i") && files.length === 0) throw new ToolError("no input files", PANIC);
    const columns = Number.parseInt(env.get("COLS") ?? "", 10);
    const given = args.value("l");
    const width = given === undefined ? (columns > 1 ? columns - 1 : DEFAULT_WIDTH) : Number.parseInt(given, 10) || 0;
    const exitCode = await new Editor(call, script, input, outputs, {
      quiet: script.quiet || args.has("n"),
      width,
    }).run();
    await outputs.edits.store();
    return call.exitCode || exitCode;
  } catch (error) {
    // GNU's has stored the files before the one that failed.
    if (error instanceof ToolError) await outputs.edits.store();
    throw error;
  } finally {
    await input.close();
    await outputs.close();
  }
}

/** Parses the script, which throws what would be refused, and tells of the commands that `e` runs. */
export async function foresee(call: Foresight): Promise<void> {
  const script = new Script(UTF8);
  try {
    for (const { value, number, reading } of divide(call.args).parts) {
      const text = number ? value : await foreseeFile(call, value);
      if (text === undefined || text.includes(UNKNOWN) || text.length > MAX_FORESEEN) break;
      Array.from(script.add(new Scanner(text, number ?? value), reading));
    }
  } catch (error) {
    // GNU's would fail in the same way.
    if (!(error instanceof ToolError)) throw error;
  }
  for (const { action } of script.commands) {
    if (action.name === "e" && action.text) call.runs(["sh", "-c", action.text]);
    else if (action.name === "e" || (action.name === "s" && action.substitution.evaluates)) {
      call.doubt("sed runs commands that it makes from its input");
    }
  }
}

async function foreseeFile({ cwd, files }: Foresight, name: string): Promise<string | undefined> {
  if (cwd === undefined || name === "-" || name.startsWith("/dev/") || name.includes(UNKNOWN)) return undefined;
  const bytes = await orFailure(files.read(absolutePath(cwd, name)));
  return bytes instanceof FileError ? undefined : UTF8.decode(bytes);
}
