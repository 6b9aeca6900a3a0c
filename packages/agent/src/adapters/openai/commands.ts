/** Commands as the SDK's `exec_command` and `write_stdin` have them: each call yields after a while, and the command goes on. */
import { boundedOutput } from "../../exec/report.ts";
import { finish, linger } from "../../exec/run.ts";
import { ToolError } from "../../tool.ts";
import { inputPipe, type Turn } from "../turn.ts";

const CHARS_PER_TOKEN = 4;
const USUAL_TOKENS = 6000;
const USUAL_YIELD_MS = 10_000;
const [INTERRUPT, END_OF_INPUT] = ["\x03", "\x04"];

interface Yielding {
  yieldTimeMs?: number;
  maxOutputTokens?: number;
}
export type CommandArgs = Yielding & { cmd: string; workdir?: string; shell?: string; tty?: boolean; runAs?: string };
export type InputArgs = Yielding & { sessionId: number; chars?: string };

interface Live {
  id: string;
  /** How far its output has been given. */
  seq: number;
  input?: ReturnType<typeof inputPipe>;
  kill(signal?: string): Promise<void>;
  ended: Promise<unknown>;
}

export function checkNoUser(runAs: string | undefined): void {
  if (runAs !== undefined) throw new ToolError("ENOTSUP", "a workspace has one user, so leave `runAs` out");
}

export class Commands {
  private readonly live = new Map<number, Live>();
  private count = 0;

  constructor(private readonly turn: Turn) {}

  async start(
    { cmd, workdir: cwd, shell, tty, runAs, ...yielding }: CommandArgs,
    env: Record<string, string> | undefined,
  ) {
    checkNoUser(runAs);
    const started = Date.now();
    const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
    const script = !shell || /(^|\/)bash$/.test(shell) ? cmd : `${quoted(shell)} -c ${quoted(cmd)}`;
    const input = tty ? inputPipe() : undefined;
    const run = await this.turn.spawn(script, { cwd, env, stdin: input?.stdin });
    const sessionId = ++this.count;
    // A failure shows in the command's entry.
    this.live.set(sessionId, {
      id: run.id,
      seq: 0,
      input,
      kill: (signal) => run.kill(signal),
      ended: Promise.allSettled([finish(run)]),
    });
    return this.poll(sessionId, yielding, started);
  }

  /** The input is a pipe, so the two keys that a terminal would act on are acted on here. */
  async write({ sessionId, chars = "", ...yielding }: InputArgs) {
    const started = Date.now();
    const { input, kill } = this.find(sessionId);
    for (const part of chars.split(new RegExp(`([${INTERRUPT}${END_OF_INPUT}])`)).filter(Boolean)) {
      if (part === INTERRUPT) await kill("INT");
      else if (!input) throw new ToolError("EINVAL", "the command has no input; start it with tty set to true");
      else if (part === END_OF_INPUT) input.close();
      else input.write(part);
    }
    return this.poll(sessionId, yielding, started);
  }

  async stop(): Promise<void> {
    const { shell } = await this.turn.view();
    for (const [sessionId, { id, kill, ended }] of this.live) {
      if ((await shell.info(id)).status === "running") await kill();
      await ended;
      this.live.delete(sessionId);
    }
  }

  private find(sessionId: number): Live {
    const live = this.live.get(sessionId);
    if (!live) throw new ToolError("UNKNOWN_EXEC", `no command is running with the session ID ${sessionId}`);
    return live;
  }

  private async poll(
    sessionId: number,
    { yieldTimeMs = USUAL_YIELD_MS, maxOutputTokens = USUAL_TOKENS }: Yielding,
    started: number,
  ) {
    const live = this.find(sessionId);
    const view = await this.turn.view();
    if (yieldTimeMs > 0) await linger(view, live.id, yieldTimeMs);
    const logs = await view.shell.logs(live.id, { after: live.seq, encoding: "utf8" });
    live.seq = logs.seq;
    const runs = logs.status === "running";
    if (!runs) this.live.delete(sessionId);
    if (logs.error) throw new ToolError(logs.error.code, logs.error.message);
    const { stdout, stderr } = boundedOutput(logs, CHARS_PER_TOKEN * maxOutputTokens, { hint: "none" });
    const wallTimeSeconds = (Date.now() - started) / 1000;
    return {
      output: stdout + stderr,
      stdout,
      stderr,
      wallTimeSeconds,
      ...(runs ? { sessionId } : { exitCode: logs.exitCode }),
    };
  }
}

/** In the words that the SDK's own sandboxes use, which its models know. */
export function describe(result: {
  output: string;
  wallTimeSeconds: number;
  sessionId?: number;
  exitCode?: number;
}): string {
  const { output, wallTimeSeconds, sessionId, exitCode } = result;
  const state = sessionId === undefined ? `exited with code ${exitCode}` : `running with session ID ${sessionId}`;
  return `Wall time: ${wallTimeSeconds.toFixed(4)} seconds\nProcess ${state}\nOutput:\n${output}`;
}
