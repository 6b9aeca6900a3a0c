/** Runs one command with just-bash, in any runtime. It must be bundled with `justBashPatches()`. */
import { Bash, type BashOptions, type CommandName, getCommandNames, type SecureFetch } from "just-bash";
import { isDirectory } from "../../../dofs/src/model.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { type Ending, type Job, MAX_DATA_BYTES, MIB, type ShellHost } from "../../../process/src/protocol.ts";
import { encodeText, toLatin1 } from "../../../process/src/text.ts";
import { OWN_COMMANDS, ownCommands } from "./commands/index.ts";
import { ShellFileSystem } from "./file-system.ts";
import { OutputQueue } from "./output.ts";
import { type Interpreter, Supervisor } from "./supervisor.ts";

/** sqlite3 needs a worker thread and wasm that is compiled on the fly. */
const STOCK_COMMANDS = getCommandNames().filter((name) => name !== "sqlite3") as CommandName[];
const ENVIRONMENT = { HOME: "/tmp", TMPDIR: "/tmp", USER: "user", SHELL: "/bin/bash", LANG: "C.UTF-8" };
/** Some of just-bash's counters refuse Infinity. */
const UNLIMITED = Number.MAX_SAFE_INTEGER;
const OVER_A_LIMIT = /limit exceeded|exceeded maximum|too many iterations/;
const LIMIT_EXIT_CODE = 126;
/** A loop within one tool cannot be interrupted, so it has to end by itself. */
const MAX_TOOL_ITERATIONS = 5_000_000;

/** A kill or a timeout ends a script, so no count does. Sizes keep within an isolate's memory. */
const LIMITS: BashOptions["executionLimits"] = {
  maxCommandCount: UNLIMITED,
  maxLoopIterations: UNLIMITED,
  maxWorkUnits: UNLIMITED,
  maxTraversalWork: UNLIMITED,
  maxGlobOperations: UNLIMITED,
  maxExecutionTimeMs: Number.POSITIVE_INFINITY,
  maxAwkIterations: MAX_TOOL_ITERATIONS,
  maxSedIterations: MAX_TOOL_ITERATIONS,
  maxJqIterations: MAX_TOOL_ITERATIONS,
  maxCallDepth: 1000,
  maxBraceExpansionResults: 1_000_000,
  // These two are totals over the whole command, not what is held at one time.
  maxInputBytes: 1024 * 1024 * MIB,
  maxOutputSize: 1024 * 1024 * MIB,
  // just-bash measures a byte string as UTF-8, which doubles it at worst.
  maxStringLength: 2 * MAX_DATA_BYTES,
  // Also keeps gzip's `maxOutputLength` under the 128 MiB that workerd's zlib takes.
  maxLiveBytes: 6 * MAX_DATA_BYTES,
  maxArchiveBytes: 2 * MAX_DATA_BYTES,
};

export async function runJob(job: Job, host: ShellHost): Promise<Ending> {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  host.stopped().then(abort, abort);

  const fs = new ShellFileSystem(host, [...STOCK_COMMANDS, ...OWN_COMMANDS, ...(job.network ? ["curl"] : [])]);
  const output = new OutputQueue(host);
  const supervisor = new Supervisor(fs, output, job.advice);
  const finish = async (result: { stdout: string; stderr: string; exitCode: number }): Promise<Ending> => {
    await supervisor.print(result);
    return { exitCode: result.exitCode, output: await output.close() };
  };
  const refuse = (why: string): Promise<Ending> => finish({ stdout: "", stderr: `${why}\n`, exitCode: 1 });

  if (job.cwd !== "/workspace") {
    const cwd = await ifPresent(fs.info(job.cwd, true));
    if (!cwd || !isDirectory(cwd)) return refuse(`cannot run in ${job.cwd}: no such directory`);
  }
  const stdin = job.hasInput ? await readInput(host) : "";
  if (stdin === undefined)
    return refuse(`standard input is too large for this shell, which takes ${MAX_DATA_BYTES / MIB} MiB`);

  const bash = new Bash({
    fs: Object.assign(fs, { onInterpreter: (interpreter: Interpreter) => supervisor.attach(interpreter) }),
    cwd: job.cwd,
    env: { ...ENVIRONMENT, ...job.env },
    commands: STOCK_COMMANDS,
    customCommands: ownCommands(fs),
    executionLimits: LIMITS,
    // It replaces globals, which commands that share an isolate cannot allow.
    defenseInDepth: false,
    fetch: job.network ? fetchThrough(host) : undefined,
  });
  const script = typeof job.command === "string" ? job.command : job.command.map(quote).join(" ");
  const result = await bash.exec(script, { stdin, stdinKind: "bytes", rawScript: true, signal: stop.signal });
  if (result.stdout && !supervisor.attached) throw new Error("just-bash was bundled without justBashPatches()");
  if (result.exitCode === LIMIT_EXIT_CODE && OVER_A_LIMIT.test(result.stderr)) {
    result.stderr += `That is too large for this shell, which holds files and pipes in memory. ${job.advice}\n`;
  }
  return finish(result);
}

const quote = (word: string): string => `'${word.replaceAll("'", `'"'"'`)}'`;

/** just-bash wants all of its input before it starts. Undefined if that is too much. */
async function readInput(host: ShellHost): Promise<string | undefined> {
  let input = "";
  for (let piece = await host.input(); piece; piece = await host.input()) {
    if (input.length + piece.length > MAX_DATA_BYTES) return undefined;
    input += toLatin1(piece);
  }
  return input;
}

function fetchThrough(host: ShellHost): SecureFetch {
  return async (url, { method = "GET", headers, body, followRedirects = true, timeoutMs } = {}) => {
    const bytes = typeof body === "string" ? encodeText(body) : body;
    const reply = await host.request({
      url,
      method,
      headers: [...new Headers(headers)],
      body: bytes,
      followRedirects,
      timeoutMs,
    });
    if ("error" in reply) throw new Error(reply.error);
    return reply;
  };
}
