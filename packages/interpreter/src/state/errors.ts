/** The ways in which a script's commands are cut short. */

/**
 * A mistake in the script. `reach` is what it ends: the builtin that met it, the rest of the current line, the rest of the
 * line of the outermost script (also from within `eval`, and all of `bash -c`), or the shell. Outside a builtin, the
 * first is as the second.
 */
export class ShellError extends Error {
  constructor(
    message: string,
    readonly reach: "builtin" | "line" | "outer line" | "shell" = "builtin",
    readonly status = 1,
  ) {
    super(message);
  }
}

/** Its message has no builtin's name before it. */
export class PlainError extends ShellError {}

export class ReadonlyError extends PlainError {
  constructor(name: string) {
    super(`${name}: readonly variable`);
  }
}

/** `set -e` does not end the shell for a line that this has ended. */
export class ArithmeticError extends ShellError {}

/** Ends a shell or a subshell. */
export class Exit {
  constructor(readonly status: number) {}
}

/** Makes a mistake that a builtin would have survived end the line. */
export function endingLine<T>(work: () => T, reach: "line" | "outer line" = "line"): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof ShellError) || error.reach !== "builtin") throw error;
    throw new (error instanceof ArithmeticError ? ArithmeticError : ShellError)(error.message, reach);
  }
}
