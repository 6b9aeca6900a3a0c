/** How a builtin declares itself, and one run of it. */
import { Killed, Refusal } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { SIGPIPE } from "../../../process/src/signals.ts";
import { parseDecimal } from "../expansion/integers.ts";
import { Exit, PlainError, ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import type { Item } from "../state/values.ts";

export interface Builtin {
  /** What follows its name in a call. */
  usage: string;
  /** Its option letters, each with a colon if it takes a value. A `+` first allows `+x`. Without this, it has none. */
  options?: string;
  /** Those of the letters that this shell refuses, or true if it refuses the builtin. */
  refused?: string | true;
  /** Throws the `Refusal` that the call would meet, where more than the letters decide. */
  foresee?(words: string[]): void;
  /** One of POSIX's special builtins. In POSIX mode, assignments before it last, and misusing it ends the shell. */
  special?: boolean;
  /** Gives the status, or leaves that to `call.status`. */
  run(call: BuiltinCall): number | void | Promise<number | undefined> | Promise<void>;
}

export type Builtins = ReadonlyMap<string, Builtin>;

export class UsageError extends ShellError {
  constructor(message: string) {
    super(message, "builtin", 2);
  }
}

export const notAName = (text: string): ShellError => new ShellError(`\`${text}': not a valid identifier`);

export class Options {
  readonly operands: string[];
  /** The letters after `-` and after `+`, in order. */
  given = "";
  removed = "";
  private readonly values: [letter: string, value: string][] = [];

  constructor(name: string, { options, refused }: Builtin, words: string[]) {
    if (refused === true) throw new Refusal(`this shell does not have the builtin ${name}`);
    let at = 0;
    for (; options !== undefined && at < words.length; at++) {
      const word = words[at] ?? "";
      if (word.length < 2 || !(word[0] === "-" || (word[0] === "+" && options[0] === "+"))) break;
      if (word === "--help") throw new Refusal(`this shell does not have ${name} --help: try help ${name}`);
      if (word === "--") {
        at++;
        break;
      }
      for (let i = 1; i < word.length; i++) {
        const letter = word.charAt(i);
        if (!/\w/.test(letter) || !options.includes(letter))
          throw new UsageError(`${word[0]}${letter}: invalid option`);
        if (refused?.includes(letter)) throw new Refusal(`this shell does not have ${name} -${letter}`);
        if (word[0] === "-") this.given += letter;
        else this.removed += letter;
        if (!options.includes(`${letter}:`)) continue;
        const value = word.slice(i + 1) || words[++at];
        if (value === undefined) throw new UsageError(`-${letter}: option requires an argument`);
        this.values.push([letter, value]);
        break;
      }
    }
    this.operands = at === 0 ? words : words.slice(at);
  }

  /** Whether any of these letters was given. */
  has(letters: string): boolean {
    return this.given !== "" && this.last(letters) !== undefined;
  }

  last(letters: string): string | undefined {
    return [...this.given].findLast((letter) => letters.includes(letter));
  }

  value(letter: string): string | undefined {
    return this.all(letter).at(-1);
  }

  all(letter: string): string[] {
    return this.values.filter(([key]) => key === letter).map(([, value]) => value);
  }
}

/** The arguments `name=(...)` of `declare` and its kin, by their distance from the end of the command. */
export type ArrayArguments = ReadonlyMap<number, Item[]>;

export class BuiltinCall extends Options {
  status = 0;

  constructor(
    readonly shell: Shell,
    readonly name: string,
    builtin: Builtin,
    words: string[],
    readonly builtins: Builtins,
    readonly arrays?: ArrayArguments,
  ) {
    super(name, builtin, words);
  }

  /** Reports a failure that the builtin goes on after. */
  fail(message: string, status = 1): Promise<void> {
    this.status = status;
    return this.shell.complain(`${this.name}: ${message}`);
  }

  /** Does the work for each operand, and goes on after a mistake in one. */
  async each(work: (operand: string, index: number) => unknown, operands = this.operands): Promise<void> {
    for (const [index, operand] of operands.entries()) {
      try {
        await work(operand, index);
      } catch (error) {
        this.status = await report(this.shell, this.name, error);
      }
      if (this.shell.due(100)) await this.shell.rest();
    }
  }

  /** An option's value as a number that is not negative. */
  count(letter: string, what: string): number | undefined {
    const text = this.value(letter);
    if (text === undefined) return undefined;
    const count = Number(parseDecimal(text) ?? -1);
    if (count < 0) throw new ShellError(`${text}: invalid ${what}`);
    return count;
  }

  printLines(lines: string[]): Promise<void> {
    return this.shell.print(lines.map((line) => `${line}\n`).join(""));
  }
}

/** Prints a failure that ends only the builtin, and gives its status. Any other goes on up. */
export async function report(shell: Shell, name: string, error: unknown): Promise<number> {
  if (error instanceof FileError) await shell.complain(`${name}: write error: ${error.reason}`);
  else if (!(error instanceof ShellError) || error.reach !== "builtin") throw error;
  else await shell.complain(error instanceof PlainError ? error.message : `${name}: ${error.message}`);
  return error instanceof ShellError ? error.status : 1;
}

/** A builtin that `command` or `builtin` runs is never special. */
export async function runBuiltin(
  shell: Shell,
  builtins: Builtins,
  argv: string[],
  arrays?: ArrayArguments,
  maySpecial = false,
): Promise<number> {
  const name = argv[0] ?? "";
  const builtin = builtins.get(name);
  if (!builtin) throw new ShellError(`${name}: not a shell builtin`);
  const isStrict = maySpecial && builtin.special && shell.options.has("posix");
  try {
    const call = new BuiltinCall(shell, name, builtin, argv.slice(1), builtins, arrays);
    const result = builtin.run(call);
    const status = (typeof result === "object" ? await result : result) ?? call.status;
    if (isStrict && call.status !== 0 && (name === "export" || name === "readonly")) throw new Exit(status);
    return status;
  } catch (error) {
    if (error instanceof Killed && error.signal === SIGPIPE && !shell.task.killed && shell.task.traps.has("PIPE")) {
      shell.task.deliver(SIGPIPE);
      await shell.complain(`${name}: write error: Broken pipe`);
      return 1;
    }
    const status = await report(shell, name, error);
    if (error instanceof UsageError) await shell.printError(`${name}: usage: ${name} ${builtin.usage}\n`);
    if (isStrict && name !== "shift" && (shell.testing === 0 || name === "." || name === "source"))
      throw new Exit(status);
    return status;
  }
}
