/** The ways in which a script's commands are cut short. */

/**
 * A mistake in the script. `reach` is what it ends: the builtin that met it, the rest of the script's current line, or
 * the shell. Outside a builtin, the first is as the second.
 */
export class ShellError extends Error {
  constructor(
    message: string,
    readonly reach: "builtin" | "line" | "shell" = "builtin",
    readonly status = 1,
  ) {
    super(message);
  }
}

/** Its message has no builtin's name before it. */
export class ReadonlyError extends ShellError {
  constructor(name: string) {
    super(`${name}: readonly variable`);
  }
}

/** Ends a shell or a subshell. */
export class Exit {
  constructor(readonly status: number) {}
}

/** Makes a mistake that a builtin would have survived end the line. */
export function endingLine<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof ShellError && error.reach === "builtin" ? new ShellError(error.message, "line") : error;
  }
}
