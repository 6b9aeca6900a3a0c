import { orFailure } from "../../../process/src/files/file-error.ts";
import { badDescriptor, type OpenFile } from "../../../process/src/files/open-file.ts";
import type { Place } from "../../../process/src/files/places.ts";
import { absolutePath } from "../../../process/src/paths.ts";
import type { Machine } from "../../../process/src/process.ts";
import { encodeText } from "../../../process/src/text.ts";
import type { Dialect } from "../syntax/scanner.ts";
import type { Command, Part, Word } from "../syntax/tree.ts";
import { DEFAULT_OPTIONS } from "./options.ts";
import type { Task } from "./tasks.ts";
import { Variables } from "./variables.ts";

/** How long the shell waits for something before it stores what open files hold back. */
const FLUSH_AFTER_MS = 50;

/** A number where that is exact, since a bigint is many times slower. */
export type Integer = number | bigint;

/** What the lower folders need from those above them. A word can hold commands, and a builtin can run them. */
export interface Engine {
  calculate(shell: Shell, expression: string): Integer;
  /** Expands a subscript that was found in a value. */
  subscript(shell: Shell, name: string, subscript: Word): string;
  /** Resolves to what `$(...)` or `<(...)` stands for. */
  substitute(shell: Shell, part: Extract<Part, { kind: "command" | "process" }>): Promise<string>;
  run(shell: Shell, command: Command): Promise<number>;
  /** Reads and runs a line at a time. `origin` is for messages. */
  runText(shell: Shell, text: string, origin: string, firstLine?: number): Promise<number>;
  runProgram(shell: Shell, argv: string[], options?: ProgramOptions): Promise<number>;
}

export interface ProgramOptions {
  /** In the place of `$PATH`. */
  directories?: string;
  noEnvironment?: boolean;
  /** What the program is told its name is. */
  name?: string;
}

export interface ShellFunction {
  body: Command;
  /** The script that defined it. */
  file: string;
  flags: string;
}

/** A function that was called, or a file that is being sourced. */
export interface Frame {
  name: string;
  file: string;
  /** Of the call. */
  line: number;
}

export interface Job {
  /** As in `%1`. Zero for what `wait` knows only by its process id. */
  number: number;
  task: Task;
  parent: Task;
  command: Command;
  ended: Promise<number>;
  status?: number;
}

/** All that one shell or subshell knows. */
export class Shell {
  variables = new Variables();
  functions = new Map<string, ShellFunction>();
  aliases = new Map<string, string>();
  options = new Set(DEFAULT_OPTIONS);
  /** Where programs were found. */
  hashed = new Map<string, { path: string; hits: number }>();
  /** Variables such as `RANDOM` that `unset` has made ordinary. */
  ordinary = new Set<string>();
  jobs: Job[] = [];
  /** The innermost first. */
  frames: readonly Frame[] = [];
  /** Of `pushd`, without the current one. */
  directories: readonly string[] = [];
  /** The descriptors of process substitutions, which close when their command ends. */
  substituted: number[] = [];
  /** Complaints from code that cannot wait for a write. They are printed before the next command runs. */
  warnings: string[] = [];
  /** What `trap` lists in a subshell that has set none of its own. */
  parentTraps: ReadonlyMap<string, string> | undefined;

  /** The standard input that the script began with. A background job does not get it. */
  firstInput: OpenFile | undefined;

  /** `$0`, then `$1` and on. */
  name = "bash";
  parameters: readonly string[] = [];
  /** The letter in `$-` for where the script comes from. */
  input: "c" | "s" | "" = "";
  /** `$$`, `$PPID`, `$!`, `$_`, `$?` and `$PIPESTATUS`. */
  pid: number;
  parentPid = 1;
  lastBackground: number | undefined;
  lastArgument = "";
  status = 0;
  stageStatuses: readonly number[] | number = [];
  /** Of the last command substitution in the current command. */
  substitutionStatus: number | undefined;

  /** Without symlinks, and as `cd` reached it. */
  place: Readonly<Place> = { path: "/" };
  logicalCwd = "/";
  umask = 0o022;
  /** False in the C locale, where each byte is a character. */
  utf8 = false;
  /** How many programs, subshells, and calls of any kind it runs within. */
  depth = 0;
  subshells = 0;
  nesting = 0;
  /** How often `set -x` repeats the first character of `$PS4`. */
  traceLevel = 1;

  line = 0;
  command: Command | undefined;
  /** The last command of `bash -c`. If it is a program and no trap is set, it replaces the shell. */
  finalCommand: Command | undefined;
  /** The tokens of arithmetic since the last command or rest. A calculation cannot rest, so they are bounded. */
  calculated = 0;
  /** The traps that are running, the innermost last, and `$?` from before it. */
  trap: { names: string[]; status: number } | undefined;
  /** Above zero where a failure is being tested, so that `set -e` and the ERR trap let it pass. */
  testing = 0;
  loops = 0;
  /** While set, commands are skipped, up to the loop or function that it aims at. */
  jump: { kind: "break" | "continue" | "return"; levels: number } | undefined;
  /** Whether `set` gave new parameters since a file was sourced. */
  setsParameters = false;
  /** Whether it is a subshell whose EXIT trap still sees a function's locals after `set -e` has ended it. */
  keepsLocals = false;
  /** Set by `exec`. */
  keepsRedirections = false;
  /** The place of `getopts` within a word such as `-abc`. */
  optionOffset = 0;
  /** When `$SECONDS` was zero. */
  startMs = Date.now();
  hasReadSeconds = false;
  randomSeed: number | undefined;
  lastRandom = 0;

  constructor(
    readonly engine: Engine,
    readonly machine: Machine,
    readonly task: Task,
  ) {
    this.pid = task.pid;
  }

  get descriptors(): Map<number, OpenFile> {
    return this.task.descriptors;
  }

  get cwd(): string {
    return this.place.path;
  }

  set cwd(path: string) {
    this.place = this.machine.files.places.at(path);
  }

  get isSubshell(): boolean {
    return this.task.pid !== this.pid;
  }

  /** The file that is being run, if any. */
  get file(): string | undefined {
    return this.frames[0]?.file;
  }

  /** A subshell. Whoever makes it ends it, which releases its descriptors. */
  fork(): Shell {
    const task = this.task.table.start();
    task.ignored = this.task.ignored;
    task.leader = this.task.leader;
    for (const [number, file] of this.descriptors) task.descriptors.set(number, file.retain());
    for (const [name, action] of this.task.traps) {
      const option = name === "ERR" ? "errtrace" : name === "DEBUG" || name === "RETURN" ? "functrace" : "";
      if (action === "" || this.options.has(option)) task.traps.set(name, action);
    }
    return Object.assign(Object.create(Shell.prototype), this, {
      task,
      variables: new Variables(this.variables),
      functions: new Map(this.functions),
      aliases: new Map(this.aliases),
      options: new Set(this.options),
      hashed: new Map(this.hashed),
      ordinary: new Set(this.ordinary),
      jobs: [...this.jobs],
      substituted: [],
      warnings: [],
      parentTraps: this.parentTraps ?? this.task.traps,
      subshells: this.subshells + 1,
      randomSeed: undefined,
    } satisfies Partial<Shell>);
  }

  dialect(warn: (message: string) => void): Dialect {
    const { options, aliases } = this;
    const alias = (name: string) => (options.has("expand_aliases") ? aliases.get(name) : undefined);
    return { extglob: () => options.has("extglob"), alias, warn };
  }

  path(operand: string): string {
    return absolutePath(this.cwd, operand);
  }

  due(units: number): boolean {
    return this.machine.pace.due(units) || this.task.killed !== undefined;
  }

  rest(): Promise<void> {
    this.calculated = 0;
    return this.machine.pace.rest(this.task.signal);
  }

  print(data: string | Uint8Array, descriptor = 1): Promise<void> {
    if (data.length === 0) return Promise.resolve();
    this.machine.pace.due(data.length);
    const bytes = typeof data === "string" ? encodeText(data) : data;
    return this.descriptors.get(descriptor)?.write(bytes, this.task.signal) ?? Promise.reject(badDescriptor());
  }

  /** A complaint that has nowhere to go is lost, as in bash. */
  async printError(text: string, descriptor = 2): Promise<void> {
    await orFailure(this.print(text, descriptor));
  }

  complain(message: string): Promise<void> {
    return this.printError(`${this.file ?? this.name}: line ${this.line}: ${message}\n`);
  }

  async printWarnings(): Promise<void> {
    for (const warning of this.warnings.splice(0)) await this.complain(warning);
  }

  /** Waits for what may take long. Meanwhile others can see what was written so far. */
  async waitFor<T>(work: Promise<T>): Promise<T> {
    const flush = () => this.machine.files.flush().catch((error) => this.task.table.fail(error));
    const timer = setTimeout(flush, FLUSH_AFTER_MS);
    try {
      return await work;
    } finally {
      clearTimeout(timer);
    }
  }
}
