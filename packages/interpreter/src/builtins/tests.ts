/** The questions of `test`, `[` and `[[`. */
import { fileType, S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, S_IFSOCK } from "../../../dofs/src/model.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import type { Descriptors } from "../../../process/src/files/open-file.ts";
import { absolutePath } from "../../../process/src/paths.ts";
import type { Machine } from "../../../process/src/process.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { operate, parseDecimal } from "../expansion/integers.ts";
import { sortedByBytes } from "../expansion/pathnames.ts";
import { ShellError } from "../state/errors.ts";
import { SET_OPTIONS } from "../state/options.ts";
import { type Integer, Shell } from "../state/shell.ts";
import { isSet } from "../state/values.ts";
import { BINARY_TEST, UNARY_TEST } from "../syntax/tree.ts";
import type { Builtin } from "./builtin.ts";

/** A `Shell`, or else GNU's program, which knows no variables and compares numbers of any size. */
export interface Asker {
  machine: Machine;
  cwd: string;
  descriptors: Descriptors;
}

/** Only questions about files need to wait. */
type Answer = boolean | Promise<boolean>;

export const MAX_TEST_WORDS = 2000;
const OWN_FILES = /^\/(workspace|tmp)(\/|$)/;
const TYPES: Record<string, number> = {
  b: S_IFBLK,
  c: S_IFCHR,
  d: S_IFDIR,
  f: S_IFREG,
  p: S_IFIFO,
  S: S_IFSOCK,
  h: S_IFLNK,
  L: S_IFLNK,
};
const BITS: Record<string, number> = { r: 0o400, w: 0o200, x: 0o100, u: 0o4000, g: 0o2000, k: 0o1000 };
export const COMPARISONS = new Map(
  Object.entries({ "-eq": "==", "-ne": "!=", "-lt": "<", "-le": "<=", "-gt": ">", "-ge": ">=" }),
);

const mistake = (message: string): ShellError => new ShellError(message, "builtin", 2);

async function infoOf(
  { machine, cwd, descriptors }: Asker,
  operand: string,
  follow = true,
): Promise<FileInfo | undefined> {
  const info = await orFailure(machine.files.stat(absolutePath(cwd, operand), follow, descriptors));
  return info instanceof FileError ? undefined : info;
}

async function testFile(asker: Asker, letter: string, operand: string): Promise<boolean> {
  const info = await infoOf(asker, operand, TYPES[letter] !== S_IFLNK);
  if (!info) return false;
  if (letter in TYPES) return fileType(info) === TYPES[letter];
  if ("wOG".includes(letter) && [S_IFREG, S_IFDIR].includes(fileType(info)) && !operand.startsWith("/dev/")) {
    if (!OWN_FILES.test(await asker.machine.files.realpath(absolutePath(asker.cwd, operand)))) return false;
  }
  if (letter in BITS) return (info.mode & (BITS[letter] ?? 0)) !== 0;
  return letter === "s"
    ? info.size > 0 || fileType(info) === S_IFDIR
    : letter === "N"
      ? info.mtimeMs > info.atimeMs
      : true;
}

export function testUnary(asker: Asker, operator: string, operand: string): Answer {
  if (operator === "-n" || operator === "-z") return (operand === "") === (operator === "-z");
  if (operator === "-t") return false;
  if (!(asker instanceof Shell) || !"-v -o -R".includes(operator)) return testFile(asker, operator.charAt(1), operand);
  if (operator === "-o") return SET_OPTIONS.includes(operand) && asker.options.has(operand);
  return operator === "-v" ? isSet(asker, operand) : (asker.variables.get(operand)?.flags.includes("n") ?? false);
}

async function compareFiles(asker: Asker, left: string, operator: string, right: string): Promise<boolean> {
  const [a, b] = [await infoOf(asker, left), await infoOf(asker, right)];
  if (operator === "-ef") return a !== undefined && a.dev === b?.dev && a.ino === b.ino;
  const [newer, older] = operator === "-nt" ? [a, b] : [b, a];
  return newer !== undefined && (!older || newer.mtimeMs > older.mtimeMs);
}

function integerOf(asker: Asker, text: string): Integer {
  const integer =
    asker instanceof Shell
      ? parseDecimal(text)
      : /^\s*[-+]?\d{1,1000}\s*$/.test(text)
        ? BigInt(text.trim())
        : undefined;
  if (integer === undefined) throw mistake(`${text}: integer expression expected`);
  return integer;
}

export function testBinary(asker: Asker, left: string, operator: string, right: string): Answer {
  const comparison = COMPARISONS.get(operator);
  if (comparison) return operate(comparison, integerOf(asker, left), integerOf(asker, right)) === 1;
  if (operator.startsWith("-")) return compareFiles(asker, left, operator, right);
  if (operator.endsWith("=")) return (left === right) === (operator !== "!=");
  return left !== right && (sortedByBytes([left, right])[0] === left) === (operator === "<");
}

const not = (answer: Answer): Answer => (typeof answer === "boolean" ? !answer : answer.then((value) => !value));

/** The grammar for more than four words, with `-a`, `-o` and parentheses. */
async function testLong(asker: Asker, words: string[]): Promise<boolean> {
  if (words.length > MAX_TEST_WORDS) throw new Refusal(`this shell's test takes at most ${MAX_TEST_WORDS} words`);
  let at = 0;
  const accept = (word: string): boolean => words[at] === word && ++at > 0;
  async function term(): Promise<boolean> {
    const [first, second = "", third] = words.slice(at, at + 3);
    if (first === undefined) throw mistake("argument expected");
    if (accept("!")) return !(await term());
    if (accept("(")) {
      const value = await either();
      if (!accept(")")) throw mistake("`)' expected");
      return value;
    }
    const length =
      third !== undefined && BINARY_TEST.test(second) ? 3 : at + 1 < words.length && UNARY_TEST.test(first) ? 2 : 1;
    at += length;
    return length === 3
      ? testBinary(asker, first, second, third ?? "")
      : length === 2
        ? testUnary(asker, first, second)
        : first !== "";
  }
  async function both(): Promise<boolean> {
    let value = await term();
    while (accept("-a")) value = (await term()) && value;
    return value;
  }
  async function either(): Promise<boolean> {
    let value = await both();
    while (accept("-o")) value = (await both()) || value;
    return value;
  }
  const value = await either();
  if (at < words.length) throw mistake("too many arguments");
  return value;
}

/** POSIX decides up to four words by their number. */
function testWords(asker: Asker, words: string[]): Answer {
  const [first = "", second = "", third = ""] = words;
  const { length } = words;
  if (length <= 1) return first !== "";
  if (length === 3 && BINARY_TEST.test(second)) return testBinary(asker, first, second, third);
  if (length === 3 && second === "-a") return first !== "" && third !== "";
  if (length === 3 && second === "-o") return first !== "" || third !== "";
  if (length <= 4 && first === "!") return not(testWords(asker, words.slice(1)));
  if (length === 2 && UNARY_TEST.test(first)) return testUnary(asker, first, second);
  if (length === 2) throw mistake(`${first}: unary operator expected`);
  if (length <= 4 && first === "(" && words.at(-1) === ")") return testWords(asker, words.slice(1, -1));
  if (length === 3) throw mistake(`${second}: binary operator expected`);
  return testLong(asker, words);
}

function runTest(asker: Asker, name: string, words: string[]): number | Promise<number> {
  if (name === "[" && words.at(-1) !== "]") throw mistake("missing `]'");
  const answer = testWords(asker, name === "[" ? words.slice(0, -1) : words);
  return typeof answer === "boolean" ? Number(!answer) : answer.then((value) => Number(!value));
}

const run: Builtin["run"] = ({ shell, name, operands }) => runTest(shell, name, operands);

export const TESTS: Record<string, Builtin> = { test: { usage: "[expr]", run }, "[": { usage: "arg... ]", run } };
