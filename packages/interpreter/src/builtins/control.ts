/** The builtins that decide what runs next. */
import { isDirectory, isFile } from "../../../dofs/src/model.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { joinPath } from "../../../process/src/paths.ts";
import { decodeText } from "../../../process/src/text.ts";
import { parseDecimal } from "../expansion/integers.ts";
import { Exit, PlainError, ShellError } from "../state/errors.ts";
import { readFile } from "../state/input.ts";
import type { Shell } from "../state/shell.ts";
import { deeper, runTrap } from "../state/traps.ts";
import { type Builtin, type BuiltinCall, UsageError } from "./builtin.ts";

/** The one number that `exit` and its kin take. Undefined after a complaint. */
async function numberOf(call: BuiltinCall, usual: number): Promise<bigint | undefined> {
  const [text, extra] = call.operands[0] === "--" ? call.operands.slice(1) : call.operands;
  const number = text === undefined ? usual : parseDecimal(text);
  if (number === undefined) await call.fail(`${text}: numeric argument required`);
  else if (extra !== undefined) throw new ShellError(`${call.name}: too many arguments`, "outer line");
  return number === undefined ? undefined : BigInt(number);
}

const statusOf = async (call: BuiltinCall, usual: number): Promise<number> =>
  Number(((await numberOf(call, usual)) ?? 2n) & 255n);

const loopJump = (kind: "break" | "continue"): Builtin => ({
  usage: "[n]",
  special: true,
  async run(call) {
    const { shell } = call;
    if (shell.loops === 0) {
      if (!shell.options.has("posix")) await call.fail("only meaningful in a `for', `while', or `until' loop", 0);
      return;
    }
    const levels = await numberOf(call, 1);
    if (levels === undefined) throw new Exit(shell.status | 128);
    if (levels < 1) await call.fail(`${levels}: loop count out of range`);
    shell.jump =
      levels < 1 ? { kind: "break", levels: shell.loops } : { kind, levels: Math.min(Number(levels), shell.loops) };
  },
});

async function findSource(shell: Shell, name: string): Promise<string> {
  if (name.includes("/") || !shell.options.has("sourcepath")) return name;
  for (const directory of shell.variables.text("PATH")?.split(":") ?? []) {
    const path = joinPath(directory || ".", name);
    const found = await ifPresent(shell.machine.files.stat(shell.path(path)));
    if (found && isFile(found)) return path;
  }
  if (shell.options.has("posix")) throw new ShellError(`${name}: file not found`);
  return name;
}

const source: Builtin = {
  usage: "filename [arguments]",
  options: "",
  special: true,
  async run({ shell, operands: [name, ...words] }) {
    if (name === undefined) throw new UsageError("filename argument required");
    const file = await findSource(shell, name);
    if (/^(\/usr)?\/bin\/./.test(file) && (await ifPresent(shell.machine.files.stat(file)))) {
      throw new ShellError(`${file}: cannot execute binary file`, "builtin", 126);
    }
    const bytes = await orFailure(readFile(shell, file));
    if (bytes instanceof FileError) {
      const found = await ifPresent(shell.machine.files.stat(shell.path(file)));
      if (found && isDirectory(found)) throw new ShellError(`${file}: is a directory`);
      throw new PlainError(`${file}: ${bytes.reason}`);
    }
    const { frames, parameters } = shell;
    const debug = shell.options.has("functrace") ? undefined : shell.task.traps.get("DEBUG");
    if (debug) shell.task.traps.delete("DEBUG");
    shell.frames = [{ name: "source", file, line: shell.line }, ...frames];
    if (words.length > 0) shell.parameters = words;
    shell.setsParameters = false;
    let status: number;
    try {
      status = await deeper(shell, () => shell.engine.runText(shell, decodeText(bytes).replaceAll("\0", ""), "", 1));
    } finally {
      shell.frames = frames;
      if (debug && !shell.task.traps.has("DEBUG")) shell.task.traps.set("DEBUG", debug);
      // Parameters that the file set itself stay, outside a function.
      if (words.length > 0 && (!shell.setsParameters || shell.variables.local)) shell.parameters = parameters;
      shell.setsParameters = false;
    }
    if (shell.jump?.kind === "return") shell.jump = undefined;
    await runTrap(shell, "RETURN");
    return status;
  },
};

export const CONTROL: Record<string, Builtin> = {
  ":": { usage: "", special: true, run: () => 0 },
  true: { usage: "", run: () => 0 },
  false: { usage: "", run: () => 1 },
  break: loopJump("break"),
  continue: loopJump("continue"),
  source,
  ".": source,
  exit: {
    usage: "[n]",
    special: true,
    async run(call) {
      const { trap, status } = call.shell;
      throw new Exit(await statusOf(call, trap?.names.at(-1) === "EXIT" ? trap.status : status));
    },
  },
  logout: { usage: "[n]", run: (call) => call.fail("not login shell: use `exit'") },
  return: {
    usage: "[n]",
    special: true,
    async run(call) {
      const { shell } = call;
      const status = await statusOf(call, shell.status);
      if (!shell.variables.local && shell.frames[0]?.name !== "source") {
        throw new ShellError("can only `return' from a function or sourced script", "builtin", 2);
      }
      shell.jump = { kind: "return", levels: 0 };
      return status;
    },
  },
  shift: {
    usage: "[n]",
    special: true,
    async run(call) {
      const { shell } = call;
      const count = Number((await numberOf(call, 1)) ?? Number.NaN);
      if (count < 0 || (count > shell.parameters.length && shell.options.has("shift_verbose"))) {
        throw new ShellError(`${count}: shift count out of range`);
      }
      if (!(count <= shell.parameters.length)) return 1;
      shell.due(shell.parameters.length >> 2);
      shell.parameters = shell.parameters.slice(count);
      return 0;
    },
  },
  eval: {
    usage: "[arg ...]",
    options: "",
    special: true,
    run: ({ shell, operands }) => deeper(shell, () => shell.engine.runText(shell, operands.join(" "), "eval")),
  },
  exec: {
    usage: "[-c] [-a name] [command [argument ...]] [redirection ...]",
    options: "cla:",
    refused: "l",
    special: true,
    async run(call) {
      const { shell, operands } = call;
      shell.keepsRedirections = true;
      if (operands.length === 0) return 0;
      shell.task.replaced = true;
      throw new Exit(
        await shell.engine.runProgram(shell, operands, { noEnvironment: call.has("c"), name: call.value("a") }),
      );
    },
  },
  let: {
    usage: "arg [arg ...]",
    run({ shell, operands }) {
      const expressions = operands[0] === "--" ? operands.slice(1) : operands;
      if (expressions.length === 0) throw new ShellError("expression expected");
      return Number(expressions.map((expression) => shell.engine.calculate(shell, expression)).at(-1) === 0);
    },
  },
  caller: {
    usage: "[expr]",
    options: "",
    async run({ shell, operands: [depth] }) {
      if (depth !== undefined && !/^\d+$/.test(depth)) throw new Refusal("this shell's caller takes only a number");
      const [called, calling] = shell.frames.slice(Number(depth ?? 0));
      if (!called || (depth !== undefined && !calling)) return 1;
      await shell.print(`${called.line} ${depth === undefined ? "" : `${calling?.name} `}${calling?.file ?? "NULL"}\n`);
      return 0;
    },
  },
};
