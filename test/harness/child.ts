import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { root } from "../../script/build/root.mjs";

export const dwsPath = join(root, "dist/dws.js");
export const wsdPath = join(root, "dist/wsd.js");

export interface ChildOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  /** The whole input. With null, the input stays open. */
  stdin?: string | Uint8Array | null;
  /** In a process group of its own, as a shell's job is. */
  detached?: boolean;
}

export interface Outcome {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  bytes: Buffer;
}

/** A developer's own settings must not point a test at their server. */
const inheritedEnv = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(DWS_|FORCE_COLOR$|NO_COLOR$)/.test(name)));

/** A process whose output is kept. Nothing here blocks, so it is safe beside a mount and a proxy. */
export class Child {
  readonly process;
  readonly done: Promise<Outcome>;
  readonly #stdout: Buffer[] = [];
  readonly #stderr: Buffer[] = [];

  constructor(command: string, args: string[], { cwd, env, stdin = "", detached }: ChildOptions = {}) {
    this.process = spawn(command, args, { cwd, detached, env: { ...inheritedEnv(), ...env } });
    this.process.stdout.on("data", (data: Buffer) => this.#stdout.push(data));
    this.process.stderr.on("data", (data: Buffer) => this.#stderr.push(data));
    this.process.stdin.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE" && error.code !== "ECONNRESET") throw error;
    });
    if (stdin !== null) this.process.stdin.end(stdin);
    this.done = once(this.process, "close").then(([code, signal]) => {
      return { code, signal, stdout: this.stdout, stderr: this.stderr, bytes: Buffer.concat(this.#stdout) };
    });
  }

  get stdout(): string {
    return Buffer.concat(this.#stdout).toString();
  }

  get stderr(): string {
    return Buffer.concat(this.#stderr).toString();
  }

  /** Waits for `pattern` on stdout. Fails with the output if the process ends first. */
  async printed(pattern: RegExp): Promise<RegExpExecArray> {
    for (let ended = false; ; ) {
      const match = pattern.exec(this.stdout);
      if (match) return match;
      if (ended) throw new Error(`ended without printing ${pattern}:\n${this.stdout}${this.stderr}`);
      ended = await Promise.race([once(this.process.stdout, "data").then(() => false), this.done.then(() => true)]);
    }
  }

  /** Resolves with the exit code. Does not wait for children that hold the output open. */
  async end(signal: NodeJS.Signals): Promise<number | null> {
    if (this.process.exitCode === null && this.process.signalCode === null) {
      const exited = once(this.process, "exit");
      const deadline = setTimeout(() => this.process.kill("SIGKILL"), 30_000);
      this.process.kill(signal);
      await exited;
      clearTimeout(deadline);
    }
    return this.process.exitCode;
  }
}

export function run(command: string, args: string[], options?: ChildOptions): Promise<Outcome> {
  return new Child(command, args, options).done;
}

/** The built `dws`, still running. */
export function spawnDws(args: string[], options?: ChildOptions): Child {
  return new Child(process.execPath, [dwsPath, ...args], options);
}

/** Runs a bash script in `cwd` and returns its stdout, or fails with its stderr. */
export async function bash(script: string, cwd: string): Promise<string> {
  // bash changes folder itself: spawn blocks until its own chdir is answered, which a mount may need us for.
  const { code, stdout, stderr } = await run("bash", ["-euo", "pipefail", "-c", `cd "$0"\n${script}`, cwd]);
  if (code !== 0) throw new Error(`exit ${code} from: ${script}\n${stdout}${stderr}`);
  return stdout;
}
