import { type Command, type CommandContext, defineCommand, stdoutKind } from "just-bash";
import { FileError } from "../../../../process/src/files/file-error.ts";
import { resolvePath } from "../../../../process/src/paths.ts";
import { MAX_DATA_BYTES, MIB } from "../../../../process/src/protocol.ts";
import { decodeText, fromLatin1 } from "../../../../process/src/text.ts";
import type { ShellFileSystem } from "../file-system.ts";

/** A mistake in how a tool was called, or a refusal in the tool's own words. */
export class ToolError extends Error {}

export interface Syntax {
  /** Option letters. One that takes a value is followed by a colon. */
  letters: string;
  /**
   * Long options, with the letter that each stands for. An empty one is accepted and changes nothing. One with no
   * letter has "=", takes a value and goes by its own name.
   */
  long: Record<string, string>;
  usage: string;
  /** Rewrites arguments that the rules above do not cover. */
  prepare?(args: string[]): string[];
  /** The exit code after an error; 1 by default. */
  failure?: number;
}

/** One run of a tool. */
export class Invocation {
  readonly options = new Map<string, string>();
  /** Every option in order, with its repeats. */
  readonly given: [option: string, value: string][] = [];
  readonly operands: string[] = [];
  /** The words that are not operands, as they were typed. */
  readonly switches: string[] = [];
  stdout = "";
  stderr = "";
  /** Unless a tool sets it, any complaint is a failure. */
  exitCode: number | undefined;

  constructor(
    readonly name: string,
    readonly fs: ShellFileSystem,
    readonly context: CommandContext,
  ) {}

  has(letters: string): boolean {
    return [...letters].some((letter) => this.options.has(letter));
  }

  /** An empty operand, most often an unset variable, names nothing. It must never mean the current directory. */
  path(operand: string): string {
    if (operand === "") throw new FileError("ENOENT", operand);
    return resolvePath(this.context.cwd, operand);
  }

  /** Adds output that has no bound of its own. */
  print(text: string): void {
    if (this.stdout.length + text.length > MAX_DATA_BYTES) {
      throw new ToolError(`the output is too large for this shell, which holds ${MAX_DATA_BYTES / MIB} MiB of it`);
    }
    this.stdout += text;
  }

  get stdin(): string {
    return decodeText(fromLatin1(this.context.stdin as unknown as string));
  }

  /** Runs another command, takes its output over, and resolves to its exit code. */
  async spawn([program = "", ...args]: string[], cwd = this.context.cwd): Promise<number> {
    const { exec, signal, exportedEnv: env } = this.context;
    if (!exec) throw new Error(`just-bash gave ${this.name} no way to run a command`);
    const result = await exec(`'${program.replaceAll("'", `'"'"'`)}'`, { cwd, env, signal, args });
    this.print(stdoutKind(result) === "bytes" ? decodeText(fromLatin1(result.stdout)) : result.stdout);
    this.stderr += result.stderr;
    return result.exitCode;
  }

  /** Reports a failure and goes on, as a tool does with each of its operands. */
  async attempt(failure: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (error instanceof FileError) this.stderr += `${this.name}: ${failure}: ${error.reason}\n`;
      else if (error instanceof ToolError) this.stderr += `${this.name}: ${error.message}\n`;
      else throw error;
    }
  }

  parse(args: string[], { letters, long }: Syntax): void {
    const pending = [...args].reverse();
    const set = (letter: string, attached: string | undefined, spelled: string): void => {
      const takesValue = letter.length > 1 || letters.includes(`${letter}:`);
      const value = takesValue ? (attached ?? pending.pop()) : "";
      if (value === undefined) throw new ToolError(`option '${spelled}' requires an argument`);
      if (takesValue && attached === undefined) this.switches.push(value);
      this.options.set(letter, value);
      this.given.push([letter, value]);
    };
    for (let arg = pending.pop(); arg !== undefined; arg = pending.pop()) {
      if (/^-./s.test(arg)) this.switches.push(arg);
      if (arg === "--") while (pending.length > 0) this.operands.push(pending.pop() ?? "");
      else if (arg.startsWith("--")) {
        const [, name = "", value] = /^--([^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
        if (!Object.hasOwn(long, name)) throw new ToolError(`unrecognized option '${arg}'`);
        if (long[name]) set(long[name] === "=" ? name : long[name], value, arg);
      } else if (arg.startsWith("-") && arg !== "-") {
        for (let i = 1; i < arg.length; i++) {
          const letter = arg.charAt(i);
          if (letter === ":" || !letters.includes(letter)) throw new ToolError(`invalid option -- '${letter}'`);
          set(letter, arg.slice(i + 1) || undefined, `-${letter}`);
          if (letters.includes(`${letter}:`)) break;
        }
      } else this.operands.push(arg);
    }
  }
}

export interface Tool extends Syntax {
  run(call: Invocation): Promise<void>;
}

export function toCommand(name: string, tool: Tool, fs: ShellFileSystem): Command {
  return defineCommand(name, async (args, context) => {
    if (args[0] === "--help") return { stdout: `Usage: ${name} ${tool.usage}\n`, stderr: "", exitCode: 0 };
    const call = new Invocation(name, fs, context);
    await call.attempt("failed", async () => {
      call.parse(tool.prepare?.(args) ?? args, tool);
      await tool.run(call);
    });
    const { stdout, stderr, exitCode = stderr ? (tool.failure ?? 1) : 0 } = call;
    return { stdout, stderr, exitCode };
  });
}
