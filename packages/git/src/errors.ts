import { maskCredentials } from "../../exec/src/shell/credentials.ts";
import { Refusal } from "../../process/src/errors.ts";
import { toText } from "./bytes.ts";

/** A failure that real git has too. The message is all that goes to standard error. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly exitCode: number,
  ) {
    super(message);
  }
}

export const fatal = (message: string): Failure => new Failure(`fatal: ${message}`, 128);
export const failed = (message: string, exitCode = 1): Failure => new Failure(`error: ${message}`, exitCode);
export const misuse = (usage: string): Failure => new Failure(`usage: git ${usage}`, 129);
export const unsupported = (what: string): Refusal =>
  new Refusal(`this shell's git does not support ${toText(maskCredentials(what))}`);
