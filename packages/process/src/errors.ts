/** The ways in which a program ends early. */

/** A failure that the real tool has too. The tool prints `NAME: message` and exits, and the script goes on. */
export class ToolError extends Error {
  constructor(
    message: string,
    /** The tool's `failure` by default. */
    readonly exitCode?: number,
  ) {
    super(message);
  }
}

/**
 * Something that a real machine would do, and that this shell cannot do exactly. It ends the whole script, and no
 * redirection hides it: otherwise `if`, `||` and `2>/dev/null` would turn it into a wrong answer.
 */
export class Refusal extends Error {
  /** The program that refused. The machine fills it in. */
  program: string | undefined;
}

export const REFUSED_EXIT_CODE = 126;

/** The reason of a process's `AbortSignal`. */
export class Killed extends Error {
  constructor(
    readonly signal: number,
    /** For a program that survives: it aborts with the signal after this one. */
    readonly next?: AbortSignal,
    /** Whether the processes that the program has started are spared. */
    readonly alone = false,
  ) {
    super(`killed by signal ${signal}`);
  }

  get exitCode(): number {
    return 128 + this.signal;
  }
}
