/** A command as a backend receives it, and the output and exit that the backend reports. */
import type { Access } from "../../core/src/access.ts";
import type { Term } from "../../core/src/terms.ts";
import type { Origin } from "../../dofs/src/index.ts";
import type { TerminalSize } from "../../rpc/src/protocol.ts";
import type { SessionEnd, SessionVariables } from "../../rpc/src/session-state.ts";

export interface Command {
  id: string;
  /** A bash script, or an argument vector. */
  command: string | string[];
  /** An absolute path, with no `.` or `..` in it. */
  cwd: string;
  env: Record<string, string>;
  /** The backend reads it to its end, or cancels it. Without one, the command reads an empty input. */
  stdin?: ReadableStream<Uint8Array>;
  /** The backend ends the command after this long, and reports `timedOut`. */
  timeoutMs?: number;
  /** Marks every commit that the command makes. Its `exec` is `id`. */
  origin: Origin;
  /** Set if the command may not touch every file. Only a backend that `confines` gets such a command. */
  confinedTo?: Access;
  /** The grant that it runs under. What it leaves in the background must end with that. */
  grant?: Term;
  /** Laid under `env`. Only a backend that offers "sessions" gets it. */
  session?: SessionVariables;
  /** It runs on a pseudo-terminal. Only a backend that offers "terminals" gets it. */
  pty?: TerminalSize;
}

/** A command that has not been given to a backend yet. */
export type Script = Pick<Command, "command" | "cwd" | "env" | "confinedTo">;

/** Whether a backend can run all of a script. It "might" where only running the script would tell. */
export type Verdict = "can" | "might" | "cannot";

export interface Output {
  name: "stdout" | "stderr";
  value: Uint8Array;
}

/** Takes output of any size, in order. Await it before sending more, so that a slow reader slows the command. */
export type OutputSink = (output: Output[]) => Promise<void>;

export interface CommandExit {
  /** 128 + n after signal n, and 124 after a timeout. */
  exitCode: number;
  timedOut?: boolean;
  /** What the command leaves to its session, unless its shell could not say. */
  session?: SessionEnd;
}
