import { toByteString } from "../../../process/src/printf/operands.ts";

/** The most that GNU's `find` and `xargs` put in one command, unless they are told otherwise. */
export const COMMAND_BYTES = 128 * 1024;

/** Each word counts with the null byte that ends it. */
export const commandBytes = (words: string[]): number =>
  words.reduce((sum, word) => sum + toByteString(word).length + 1, 0);
