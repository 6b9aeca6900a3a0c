export const ExitCode = {
  failure: 1,
  usage: 2,
  /** `dws exec` could not run the command. The low codes there are the command's own. */
  execFailure: 125,
} as const;

/** A failure that the user can act on. It is shown as one line. */
export class CliError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly exitCode: number = ExitCode.failure,
  ) {
    super(message);
  }
}

export const usageError = (message: string): CliError => new CliError("EUSAGE", message, ExitCode.usage);

export const codeOf = (error: unknown): string | undefined =>
  error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** For `.catch`: turns the named system errors into undefined, and throws any other. */
export const unless =
  (...codes: string[]) =>
  (error: unknown): undefined => {
    if (!codes.includes(codeOf(error) ?? "")) throw error;
    return undefined;
  };
