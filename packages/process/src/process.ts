import type { Files } from "./files/files.ts";
import type { Descriptors } from "./files/open-file.ts";
import type { Pace } from "./pace.ts";
import type { ShellHost } from "./protocol.ts";

/** What a program starts with. Words, paths and variables are text that loses no bytes: see text.ts. */
export interface Process {
  /** The program's name, then its arguments. */
  argv: string[];
  /** Absolute, with no symlink in it. */
  cwd: string;
  env: ReadonlyMap<string, string>;
  umask: number;
  /** Whoever starts the process holds these until it has ended. */
  descriptors: Descriptors;
  /** Aborts with a `Killed`. */
  signal: AbortSignal;
  /** How many processes it runs within. */
  depth: number;
  /** Whether it takes the place and the id of the shell that starts it, as after `exec`. */
  replaces?: boolean;
  /** A shell calls this if a signal ends it, since its exit code is the same as after `exit 143`. */
  onKilled?: (signal: number) => void;
  /** The command's outermost shell calls this with where it ended, and what it had exported. */
  onEnded?: (cwd: string, exported: ReadonlyMap<string, string>) => void;
}

/** What all the processes of one command share. */
export interface Machine {
  readonly files: Files;
  readonly pace: Pace;
  /** Undefined where the backend has no network. */
  readonly request: ShellHost["request"] | undefined;
  /** Follows a refusal or "command not found": what this backend lacks, where to go, and what has already run. */
  readonly advice: string;
  /** Hears the source text of each simple command of a script, as it starts. */
  onCommand(text: string): void;
  /** Says that a script has set a trap. Until then, a signal from the host ends the whole command at once. */
  catchSignals(): void;
  /** The path that a name stands for, by a list of directories as in `$PATH`. */
  find(name: string, directories: string | undefined, cwd: string): Promise<string | undefined>;
  /**
   * Runs a built-in tool or a script to its end, and resolves to its exit code. Throws a `FileError` if it cannot be
   * started, and lets a `Refusal` through. `path` saves the search for `argv[0]`.
   */
  exec(process: Process, path?: string): Promise<number>;
}
