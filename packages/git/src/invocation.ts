import { maskCredentials } from "../../exec/src/shell/credentials.ts";
import type { Arguments } from "../../process/src/arguments.ts";
import type { Call } from "../../process/src/call.ts";
import { resolvePath } from "../../process/src/paths.ts";
import { fromLatin1, toLatin1 } from "../../process/src/text.ts";
import { fromText } from "./bytes.ts";
import type { CommandLine } from "./command-line.ts";
import { fatal, unsupported } from "./errors.ts";
import { Config, canonicalKey } from "./store/config.ts";
import { Disk } from "./store/disk.ts";
import { readConfig } from "./store/layout.ts";

/** Variables that real git obeys, and that would change a result here. */
const UNSUPPORTED_VARIABLES =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|CEILING_DIRECTORIES|(ALTERNATE_)?OBJECT_DIRECTOR.*|.*_PATHSPECS|EXTERNAL_DIFF|DIFF_OPTS|CONFIG|CONFIG_PARAMETERS|CONFIG_SYSTEM|TEMPLATE_DIR|DEFAULT_HASH|NOTES_.*|REFLOG_ACTION|SHALLOW_FILE|GRAFT_FILE|ALLOW_PROTOCOL)$/;

/** One run of git, before any repository is open. All of its text is bytes. */
export class Invocation {
  readonly disk: Disk;
  readonly args: Arguments;
  cwd: string;
  /** The user's own files, which a repository's overrides. */
  userConfig = new Config([]);
  /** From the environment and `-c`, which override all files. */
  readonly overrides: Config["entries"] = [];
  /** From the first change to a file in the working tree, until the index is saved. */
  isHalfDone = false;
  private unsent = "";

  constructor(
    readonly call: Call,
    readonly line: CommandLine,
  ) {
    this.disk = new Disk(call);
    this.args = line.args;
    this.cwd = fromText(call.process.cwd);
  }

  async begin(): Promise<void> {
    const variable = [...this.call.process.env.keys()].find((name) => UNSUPPORTED_VARIABLES.test(name));
    if (variable) throw unsupported(`the variable ${variable}`);
    for (const directory of this.line.directories.filter(Boolean)) {
      const path = await this.disk.realpath(directory.startsWith("/") ? directory : `${this.cwd}/${directory}`);
      if (!path || !(await this.disk.isDirectory(path))) {
        throw fatal(`cannot change to '${directory}': ${path ? "Not a directory" : "No such file or directory"}`);
      }
      this.cwd = path;
    }
    for (let i = 0; i < Number(this.env("GIT_CONFIG_COUNT") ?? 0); i++) {
      const [key, value] = [this.env(`GIT_CONFIG_KEY_${i}`), this.env(`GIT_CONFIG_VALUE_${i}`)];
      if (key === undefined || value === undefined) throw fatal(`missing config key or value GIT_CONFIG_KEY_${i}`);
      this.override(key, value);
    }
    for (const [key, value] of this.line.settings) this.override(key, value);
    const paths = this.env("GIT_CONFIG_GLOBAL") ? [this.userFile] : [this.inUserFolder("config"), this.userFile];
    const files = paths.filter((path) => path !== "/dev/null").map((path) => readConfig(this.disk, path, this.home));
    this.userConfig = new Config((await Promise.all(files)).flatMap(({ entries }) => entries));
  }

  /** The configuration outside any repository. */
  get config(): Config {
    return new Config([...this.userConfig.entries, ...this.overrides]);
  }

  /** All of them, for a subcommand to which a `--` means no more than the end of the options. */
  get operands(): string[] {
    return [...this.args.operands, ...(this.line.paths ?? [])];
  }

  get home(): string {
    return this.env("HOME") ?? "/nonexistent";
  }

  get userFile(): string {
    return this.path(this.env("GIT_CONFIG_GLOBAL") ?? `${this.home}/.gitconfig`);
  }

  inUserFolder(name: string): string {
    return `${this.env("XDG_CONFIG_HOME") || `${this.home}/.config`}/git/${name}`;
  }

  env(name: string): string | undefined {
    const value = this.call.process.env.get(name);
    return value && fromText(value);
  }

  path(operand: string): string {
    return resolvePath(this.cwd, operand);
  }

  /** A file that an option names, or standard input for `-`. */
  async input(operand: string): Promise<string> {
    if (operand === "-" || operand === "/dev/stdin") return toLatin1(await this.call.readAll("-"));
    const text = await this.disk.readText(this.path(operand));
    if (text === undefined) throw fatal(`could not open '${operand}': No such file or directory`);
    return text;
  }

  print(data: string | Uint8Array): void {
    if (typeof data === "string") this.unsent += data;
    if (typeof data === "string" && this.unsent.length < 16_384) return;
    this.send();
    if (typeof data !== "string") this.call.print(data);
  }

  /** Prints a line, unless `-q` was given. */
  say(line: string): void {
    if (!this.args.has("q")) this.print(`${line}\n`);
  }

  warn(line: string): void {
    this.send();
    this.call.print(fromLatin1(`${maskCredentials(line)}\n`), 2);
  }

  /** Writes a line to standard error, unless `-q` was given. */
  note(line: string): void {
    if (!this.args.has("q")) this.warn(line);
  }

  /** Hands what was printed on to the call. */
  send(): void {
    this.call.print(fromLatin1(this.unsent));
    this.unsent = "";
  }

  private override(key: string, value: string | null): void {
    const canonical = canonicalKey(key);
    if (!canonical) throw fatal(`invalid key: ${key}`);
    if (/^include(if)?\./.test(canonical)) throw unsupported("includes on the command line");
    this.overrides.push([canonical, value]);
  }
}
