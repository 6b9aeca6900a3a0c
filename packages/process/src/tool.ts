import type { Arguments, Syntax } from "./arguments.ts";
import type { Call } from "./call.ts";
import type { Files } from "./files/files.ts";

/** Stands in a word for a part that only running the script would tell. No real argument can hold it. */
export const UNKNOWN = "\0";

/** A call as it is written in a script that has not run yet. */
export interface Foresight {
  /** Any word may hold `UNKNOWN`. */
  args: Arguments;
  /** Undefined once the script may have changed it. */
  cwd: string | undefined;
  /** As they are before the script runs. */
  files: Pick<Files, "stat" | "list" | "read">;
  /** Whether the backend's network allows a URL. */
  allows(url: string): Promise<boolean>;
  /** Says that the call starts this command, as `xargs` does. */
  runs(argv: string[]): void;
  /** Says that the call may be refused once it runs, so a real machine is the better place if there is one. */
  doubt(why: string): void;
}

/** A built-in program. Its declaration drives refusals, `--help`, the manual's table and the choice of a backend. */
export interface Tool extends Syntax {
  /** What follows the name in a call, such as `[OPTION]... [FILE]...`. */
  usage: string;
  /** What the options do not tell: its subcommands, or what else it refuses. For `--help` and the manual. */
  notes?: string;
  /** The exit code after an error. 1 by default. */
  failure?: number;
  /** For a tool such as `echo`, to which `--help` is a word like any other. */
  noHelp?: boolean;
  /** Throws the `Refusal` that the call would meet, where more than the options decide. It changes nothing. */
  foresee?(call: Foresight): void | Promise<void>;
  /** Resolves to the exit code, or leaves that to `call.exitCode`. A heavy tool imports its code here. */
  run(call: Call): Promise<number | undefined> | Promise<void>;
}

export type Tools = Record<string, Tool>;
