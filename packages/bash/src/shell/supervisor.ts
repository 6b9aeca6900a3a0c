/**
 * What just-bash has no option for: live output, letting a kill through to a busy loop, and true error messages.
 * script/build/just-bash-patches.mjs hands each new interpreter to `attach`, which wraps four of its methods.
 */
import { Buffer, isUtf8 } from "node:buffer";
import { type CommandNode, type ExecResult, type PipelineNode, type ScriptNode, stdoutKind } from "just-bash";
import { FileError } from "../../../process/src/files/file-error.ts";
import { splitPath } from "../../../process/src/paths.ts";
import { MAX_DATA_BYTES, MIB } from "../../../process/src/protocol.ts";
import { decodeText, encodeText, fromLatin1, toLatin1 } from "../../../process/src/text.ts";
import type { ShellFileSystem } from "./file-system.ts";
import type { OutputQueue } from "./output.ts";
import { NEEDS_BACKTRACKING } from "./pattern-error.ts";
import { newStreams } from "./system-files.ts";

/** The private parts of just-bash 3.6's interpreter that are used here. */
export interface Interpreter {
  ctx: { state: ShellState };
  executeScript(node: ScriptNode): Promise<ExecResult>;
  executePipeline(node: PipelineNode): Promise<ExecResult>;
  executeCommand(node: CommandNode, ...rest: unknown[]): Promise<ExecResult>;
  runCommand(name: string, args: string[], quoted: boolean[], stdin: string, ...rest: unknown[]): Promise<ExecResult>;
}

interface ShellState {
  env: Map<string, string>;
  arrays?: Map<string, { elements: Map<string, string> }>;
  functions: Map<string, { redirections: unknown[] }>;
  fileDescriptors?: Map<number, unknown>;
  groupStdin?: string;
}

/** The interpreter awaits only promises, so without a timer a loop would keep every message out. */
const STEPS_BETWEEN_YIELDS = 500;
const MS_BETWEEN_YIELDS = 20;
/** Commands whose output is exactly that of the script that they run. */
const RUNS_A_SCRIPT = /^(bash|sh|eval|source|\.)$|\//;
const READS_VARIABLES = /^(read|mapfile|readarray)$/;
const INPUT_OPERATORS = new Set(["<", "<<", "<<-", "<<<"]);
const NOT_FOUND = /^bash: (.*): command not (found|available in browser .*)\n$/;
/** Refusals that most tools would hide, or report as a missing file. */
const SERIOUS = new Set(["EFBIG", "ENOSPC", "EIO", "ESTALE", "ENXIO", "E2BIG"]);

export class Supervisor {
  attached = false;
  /** How many enclosing constructs take the output for themselves: pipes, redirections and substitutions. */
  private captures = 0;
  private nextScriptIsLive = true;
  private readonly piped = new WeakSet<CommandNode>();
  private readonly refusals: FileError[] = [];
  private steps = 0;
  private lastYield = Date.now();

  constructor(
    private readonly fs: ShellFileSystem,
    private readonly output: OutputQueue,
    private readonly advice: string,
  ) {
    fs.remote.onError = (error) => void (SERIOUS.has(error.code) && this.refusals.push(error));
  }

  attach(interpreter: Interpreter): void {
    this.attached = true;
    const { executeScript, executePipeline, executeCommand, runCommand } = interpreter;

    interpreter.executeScript = (node) => {
      const live = this.nextScriptIsLive;
      this.nextScriptIsLive = false;
      return this.capturing(!live, () => executeScript.call(interpreter, node));
    };

    interpreter.executePipeline = async (node) => {
      this.nextScriptIsLive = false;
      this.output.start();
      if (++this.steps >= STEPS_BETWEEN_YIELDS || Date.now() - this.lastYield >= MS_BETWEEN_YIELDS) await this.yield();
      for (const command of node.commands.slice(0, -1)) this.piped.add(command);
      const result = await executePipeline.call(interpreter, node);
      if (this.captures > 0 || (!result.stdout && !result.stderr)) return result;
      await this.print(result);
      return { ...result, stdout: "", stderr: "", internalOutputAccounting: { stdout: 0, stderr: 0 } };
    };

    interpreter.executeCommand = async (node, ...rest) => {
      const redirected = node.redirections.some(({ operator }) => !INPUT_OPERATORS.has(operator));
      try {
        return this.explain(
          await this.capturing(redirected || this.piped.has(node), () =>
            executeCommand.call(interpreter, node, ...rest),
          ),
        );
      } catch (error) {
        // just-bash would let a redirection that fails end the whole script.
        if (!(error instanceof FileError)) throw error;
        return this.explain({ stdout: "", stderr: `bash: ${error.path}: ${error.reason}\n`, exitCode: 1 });
      }
    };

    interpreter.runCommand = async (name, args, quoted, stdin, ...rest) => {
      const { state } = interpreter.ctx;
      const { system } = this.fs;
      const outer = system.streams;
      const streams = newStreams(stdin || state.groupStdin, name === "head" ? headBytes(args) : undefined);
      const definition = state.functions.get(name);
      system.streams = streams;
      this.nextScriptIsLive = this.captures === 0 && !definition && RUNS_A_SCRIPT.test(name) && !isTool(name);
      try {
        const run = () => runCommand.call(interpreter, name, args, quoted, stdin, ...rest);
        let result = await this.capturing(Boolean(definition?.redirections.length), run);
        if (READS_VARIABLES.test(name) && !definition) decodeVariables(state, args);
        if (streams.stdout)
          result = { ...result, stdout: streams.stdout + toLatin1(stdoutOf(result)), stdoutKind: "bytes" };
        if (streams.stderr) result = { ...result, stderr: decodeText(fromLatin1(streams.stderr)) + result.stderr };
        if (result.exitCode === 127 && NOT_FOUND.exec(result.stderr)?.[1] === name) {
          result = { ...result, stderr: `bash: ${name}: command not found\n${this.advice}\n` };
        }
        if (result.stderr.startsWith(`${name}: `) && NEEDS_BACKTRACKING.test(result.stderr)) {
          result = { ...result, stderr: `${result.stderr}${this.advice}\n` };
        }
        return this.explain(result);
      } finally {
        system.streams = outer;
        this.nextScriptIsLive = false;
      }
    };
  }

  async print(result: ExecResult): Promise<void> {
    await this.output.write("stdout", stdoutOf(result));
    await this.output.write("stderr", encodeText(result.stderr));
  }

  private async yield(): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve));
    this.fs.remote.distrust();
    this.steps = 0;
    this.lastYield = Date.now();
  }

  private async capturing(captured: boolean, run: () => Promise<ExecResult>): Promise<ExecResult> {
    if (!captured) return run();
    this.captures++;
    try {
      return await run();
    } finally {
      this.captures--;
    }
  }

  private explain(result: ExecResult): ExecResult {
    if (this.refusals.length === 0) return result;
    let { stderr } = result;
    for (const { path, reason } of this.refusals.splice(0)) {
      if (stderr.toLowerCase().includes(reason.toLowerCase())) continue;
      const untrue = `${splitPath(path)[1]}: No such file or directory`;
      const corrected = stderr.replace(untrue, () => `${splitPath(path)[1]}: ${reason}`);
      stderr = corrected === stderr ? `${stderr}bash: ${path}: ${reason}\n` : corrected;
    }
    return { ...result, stderr, exitCode: result.exitCode || 2 };
  }
}

const stdoutOf = (result: ExecResult): Uint8Array =>
  stdoutKind(result) === "bytes" ? fromLatin1(result.stdout) : encodeText(result.stdout);

const isTool = (name: string): boolean => /^(\/usr)?\/bin\/(?!(ba)?sh$)/.test(name);

/** Enough of an endless device for `head -c`, however the count is written. */
function headBytes(args: string[]): number {
  const [, count = "0", unit = ""] = /(?:-c|--bytes)[ =]?(\d+)([kKM]?)/.exec(args.join(" ")) ?? [];
  const bytes = Number(count) * (unit === "M" ? MIB : unit ? 1024 : 1);
  if (bytes > MAX_DATA_BYTES && args.some((arg) => /^\/dev\/(zero|u?random)$/.test(arg))) {
    throw new FileError("EFBIG", "head", `this shell reads at most ${MAX_DATA_BYTES / MIB} MiB of a device`);
  }
  return Math.min(Math.max(bytes, MIB), MAX_DATA_BYTES);
}

/** `read` and `mapfile` leave raw bytes in their variables, which would then be encoded a second time. */
function decodeVariables(state: ShellState, args: string[]): void {
  // Descriptors from 3 up hold text already, and nothing tells which one was read.
  const mayBeText = [...(state.fileDescriptors?.keys() ?? [])].some((fd) => fd > 2);
  const decode = (values: Map<string, string>, key: string): void => {
    const value = values.get(key);
    if (!value || !/[\x80-\xff]/.test(value) || /[\u0100-\uffff]/.test(value)) return;
    const bytes = Buffer.from(value, "latin1");
    if (!mayBeText || isUtf8(bytes)) values.set(key, decodeText(bytes));
  };
  const named = args.filter((arg, i) => /^[A-Za-z_]\w*$/.test(arg) && !/^-\w*[dipC]$/.test(args[i - 1] ?? ""));
  for (const name of named.length > 0 ? named : ["REPLY", "MAPFILE"]) {
    decode(state.env, name);
    const elements = state.arrays?.get(name)?.elements;
    for (const key of elements?.keys() ?? []) if (elements) decode(elements, key);
  }
}
