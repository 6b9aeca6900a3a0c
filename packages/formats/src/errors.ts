import { WorkspaceError } from "../../core/src/errors.ts";

/** Input that breaks its format's rules. */
export class FormatError extends WorkspaceError {
  readonly #why: string | undefined;

  constructor(why: string | undefined) {
    super("EINVAL", why === undefined ? "the archive is cut short" : `the archive is damaged: ${why}`);
    this.#why = why;
  }

  /** Undefined if the input just ended too soon. */
  get why(): string | undefined {
    return this.#why;
  }
}

export const damaged = (why: string): FormatError => new FormatError(why);
export const cutShort = (): FormatError => new FormatError(undefined);
