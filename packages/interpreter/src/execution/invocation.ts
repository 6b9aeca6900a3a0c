/** Reads the command line of `bash`. */
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { checkOption, OPTION_LETTERS, SET_OPTIONS, SHOPT_OPTIONS } from "../state/options.ts";

export interface Invocation {
  settings: [name: string, on: boolean][];
  /** Whether the script is the first operand, or on standard input. Otherwise the first operand is its file. */
  input: "c" | "s" | "";
  operands: string[];
  version?: boolean;
}

/** No start-up files exist here, so the options that choose among them have nothing to do. */
const LONG_OPTIONS = new Map<string, string | undefined>([
  ["--norc", undefined],
  ["--noprofile", undefined],
  ["--noediting", undefined],
  ["--login", undefined],
  ["--posix", "posix"],
  ["--verbose", "verbose"],
]);
const REFUSED = /^--?(debug|debugger|dump-po-strings|dump-strings|help|init-file|pretty-print|rcfile|restricted)$/;

export function readInvocation(words: string[]): Invocation {
  const invocation: Invocation = { settings: [], input: "", operands: [] };
  const { settings } = invocation;
  let at = 0;
  for (; /^[-+]/.test(words[at] ?? ""); at++) {
    const word = words[at] ?? "";
    if (word === "-" || word === "--") {
      at++;
      break;
    }
    if (word === "--version") return { ...invocation, version: true };
    if (REFUSED.test(word)) throw new Refusal(`this shell does not have the option ${word}`);
    if (word.startsWith("--")) {
      const name = LONG_OPTIONS.get(word);
      if (!LONG_OPTIONS.has(word) || /^-[^-]/.test(words[0] ?? "")) throw new ToolError(`${word}: invalid option`);
      if (name) settings.push([name, true]);
      continue;
    }
    for (const letter of word.slice(1)) {
      const isNamed = letter === "o" || letter === "O";
      const name = isNamed ? words[++at] : OPTION_LETTERS.get(letter);
      if ("irD".includes(letter) || (isNamed && !name))
        throw new Refusal(`this shell does not have the option -${letter}`);
      if (letter === "c" || letter === "s") invocation.input = invocation.input === "c" ? "c" : letter;
      else if (name && (letter === "O" ? SHOPT_OPTIONS : SET_OPTIONS).includes(name))
        settings.push([name, word[0] === "-"]);
      else if (letter !== "l")
        throw new ToolError(name ? `${name}: invalid option name` : `${word[0]}${letter}: invalid option`);
    }
  }
  for (const [name, on] of settings) checkOption(name, on);
  invocation.operands = words.slice(at);
  if (invocation.operands.length > 0) return invocation;
  if (invocation.input === "c") throw new ToolError("-c: option requires an argument");
  return { ...invocation, input: "s" };
}
