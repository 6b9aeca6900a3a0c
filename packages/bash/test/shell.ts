/** The worker shell in this process, and real bash with GNU's tools to judge it by. */
import { Buffer } from "node:buffer";
import { spawnSync } from "node:child_process";
import * as disk from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Core } from "../../core/src/core.ts";
import type { Command, Output } from "../../exec/src/backend.ts";
import { type NetworkOptions, NetworkPolicy } from "../../exec/src/network/policy.ts";
import { REFUSED_EXIT_CODE } from "../../process/src/errors.ts";
import { Fs } from "../../vfs/src/fs.ts";
import { newScratchVolume } from "../../vfs/src/namespace.ts";
import { localCore } from "../../workspace/test/local-workspace.ts";
import { Execution } from "../src/host/execution.ts";
import { Network } from "../src/host/network.ts";
import { judgeJob, runJob } from "../src/shell/job.ts";

export interface Case {
  /** A script, or a program with its arguments. */
  command: string | string[];
  stdin?: string | Uint8Array;
  env?: Record<string, string>;
  /** What the empty directory gets first. */
  files?: Record<string, string | Uint8Array>;
}

/** Bytes are Latin-1 strings, so that a failed comparison can be read. */
export interface Outcome {
  stdout: string;
  stderr: string;
  exitCode: number;
  /** Each path, with its mode and its content or target. */
  tree: Record<string, string>;
}

const ADVICE = "Use another backend.";
const TIMEOUT_MS = 30_000;
const latin1 = (bytes): string => Buffer.from(bytes).toString("latin1");

export class TestShell {
  readonly fs: Fs;
  private readonly scratch = newScratchVolume();
  private runs = 0;

  constructor(
    readonly core: Core = localCore(),
    private readonly network?: NetworkOptions,
  ) {
    this.fs = new Fs(core);
  }

  async run(
    command: Case["command"],
    { stdin, env = {}, cwd = "/workspace", timeoutMs = TIMEOUT_MS }: RunOptions = {},
  ) {
    const printed: Output[] = [];
    const input = stdin === undefined ? undefined : new Blob([Buffer.from(stdin)]).stream();
    const execution = new Execution(
      this.core,
      this.scratch,
      this.network && new Network(new NetworkPolicy(this.network)),
      { origin: {}, stdin: input } as Command,
      async (output) => void printed.push(...output),
    );
    const timer = setTimeout(() => execution.end({ exitCode: 124, timedOut: true }), timeoutMs);
    const job = { command, cwd, env, hasInput: input !== undefined, network: Boolean(this.network), advice: ADVICE };
    try {
      const { exitCode, output } = await runJob(job, execution);
      await execution.output(output);
      const text = (stream: string) =>
        printed.map(({ name, value }) => (name === stream ? latin1(value) : "")).join("");
      return { stdout: text("stdout"), stderr: text("stderr"), exitCode: execution.isOver ? 124 : exitCode };
    } finally {
      clearTimeout(timer);
      execution.end({ exitCode: 0 });
    }
  }

  /** What `backend: "auto"` would hear. */
  async judge(command: Case["command"]) {
    const network = this.network && new Network(new NetworkPolicy(this.network));
    const execution = new Execution(this.core, this.scratch, network, { origin: {} }, async () => {});
    const job = { command, cwd: "/workspace", env: {}, hasInput: false, network: Boolean(network), advice: ADVICE };
    return judgeJob(job, execution).finally(() => execution.end({ exitCode: 0 }));
  }

  /** Runs a case in a new directory, so that thousands can share one workspace. */
  async play({ command, files = {}, ...options }: Case): Promise<Outcome> {
    const cwd = `/workspace/case${++this.runs}`;
    await this.fs.mkdir(cwd);
    for (const [name, content] of Object.entries(files)) {
      await this.fs.mkdir(dirname(join(cwd, name)), { recursive: true });
      await this.fs.writeFile(join(cwd, name), content);
    }
    return { ...(await this.run(command, { ...options, cwd })), tree: await this.treeOf(cwd) };
  }

  async treeOf(cwd: string): Promise<Outcome["tree"]> {
    const tree: Outcome["tree"] = {};
    for (const pending = [""]; pending.length > 0; ) {
      const directory = pending.pop() ?? "";
      for (const name of await this.fs.readdir(join(cwd, directory))) {
        const path = join(cwd, directory, name);
        const { mode } = await this.fs.lstat(path);
        const type = mode & disk.constants.S_IFMT;
        let content = type === disk.constants.S_IFLNK ? await this.fs.readlink(path) : "";
        if (type === disk.constants.S_IFREG)
          content = latin1(await new Response(await this.fs.readFile(path)).arrayBuffer());
        if (type === disk.constants.S_IFDIR) pending.push(join(directory, name));
        tree[join(directory, name)] = `${mode.toString(8)} ${content}`;
      }
    }
    return tree;
  }
}

type RunOptions = Pick<Case, "stdin" | "env"> & { cwd?: string; timeoutMs?: number };

/** `DWS_TEST_TOOLS` names a folder of programs that are newer than the system's. */
const REAL_PATH = [process.env.DWS_TEST_TOOLS, process.env.PATH].filter(Boolean).join(":");

/** Whether the real program is here, and `--version` says what the tests were written against. */
export function hasReal(program: string, version: RegExp = /./): boolean {
  const { stdout, stderr } = spawnSync(program, ["--version"], { env: { PATH: REAL_PATH }, encoding: "utf8" });
  return process.platform === "linux" && version.test(`${stdout ?? ""}${stderr ?? ""}`);
}

/** Runs a case with the real programs, in a new directory on the disk. */
export function playOnDisk({ command, stdin, env, files = {} }: Case): Outcome {
  const cwd = disk.mkdtempSync(join(tmpdir(), "dws-real-"));
  try {
    for (const [name, content] of Object.entries(files)) {
      disk.mkdirSync(dirname(join(cwd, name)), { recursive: true });
      disk.writeFileSync(join(cwd, name), content);
    }
    // Node's own pipe to a child is a socket, which tools such as `wc` and `rg` tell from a pipe.
    const words = typeof command === "string" ? ["bash", "--norc", "-c", command] : command;
    const [program = "", ...args] = stdin === undefined ? words : ["sh", "-c", 'cat | exec "$@"', "sh", ...words];
    const { stdout, stderr, status, error } = spawnSync(program, args, {
      cwd,
      env: { PATH: REAL_PATH, HOME: cwd, LANG: "C.UTF-8", TZ: "UTC", ...env },
      input: stdin,
      stdio: [stdin === undefined ? "ignore" : "pipe", "pipe", "pipe"],
      timeout: TIMEOUT_MS,
      maxBuffer: 1 << 28,
    });
    if (status === null && error) throw error;
    const tree: Outcome["tree"] = {};
    for (const pending = [""]; pending.length > 0; ) {
      const directory = pending.pop() ?? "";
      for (const name of disk.readdirSync(join(cwd, directory))) {
        const path = join(cwd, directory, name);
        const info = disk.lstatSync(path);
        let content = info.isSymbolicLink() ? disk.readlinkSync(path) : "";
        if (info.isFile()) content = latin1(disk.readFileSync(path));
        if (info.isDirectory()) pending.push(join(directory, name));
        tree[join(directory, name)] = `${info.mode.toString(8)} ${content}`;
      }
    }
    return { stdout: latin1(stdout), stderr: latin1(stderr), exitCode: status ?? -1, tree };
  } finally {
    disk.rmSync(cwd, { recursive: true });
  }
}

export const wasRefused = ({ exitCode, stderr }: Pick<Outcome, "exitCode" | "stderr">): boolean =>
  exitCode === REFUSED_EXIT_CODE && stderr.includes(ADVICE);

/** What must be equal on both sides. The words of a complaint need not be. */
export const comparable = ({ stderr, ...rest }: Outcome) => ({ ...rest, complained: stderr !== "" });
