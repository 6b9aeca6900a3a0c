/** `compgen`, as scripts use it: to list names, and to ask whether a pattern matches a file. */
import { isDirectory } from "../../../dofs/src/model.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { escapeGlob } from "../../../regex/src/glob.ts";
import { findPaths } from "../expansion/pathnames.ts";
import { matches } from "../expansion/patterns.ts";
import { isBlank, separatorsOf } from "../expansion/pieces.ts";
import { SET_OPTIONS, SHOPT_OPTIONS } from "../state/options.ts";
import type { Shell } from "../state/shell.ts";
import { lookUp, variableNames } from "../state/values.ts";
import { KEYWORDS } from "../syntax/parser.ts";
import { type Builtin, type BuiltinCall, Options } from "./builtin.ts";

function variablesWith({ shell }: BuiltinCall, flags: RegExp): string[] {
  return variableNames(shell).filter((name) => {
    const variable = lookUp(shell, name);
    return variable?.value !== undefined && flags.test(variable.flags);
  });
}

async function pathsIn(shell: Shell, directory: string, onlyDirectories = false): Promise<string[]> {
  const { files } = shell.machine;
  if (directory.startsWith("~")) throw new Refusal("this shell's compgen expands no ~");
  const entries = await orFailure(files.list(shell.path(directory || ".")));
  const paths: string[] = [];
  for (const { name } of entries instanceof FileError ? [] : entries) {
    const found = onlyDirectories && (await ifPresent(files.stat(shell.path(directory + name))));
    if (!onlyDirectories || (found && isDirectory(found))) paths.push(directory + name);
    if (shell.due(100)) await shell.rest();
  }
  return paths;
}

async function programNames(shell: Shell): Promise<string[]> {
  let names: string[] = [];
  for (const directory of shell.variables.text("PATH")?.split(":") ?? []) {
    const entries = await orFailure(shell.machine.files.list(shell.path(directory || ".")));
    if (entries instanceof FileError) continue;
    names = names.concat(entries.filter((entry) => entry.mode & 0o111 && !isDirectory(entry)).map(({ name }) => name));
  }
  return names;
}

const aliases = ({ shell }: BuiltinCall): string[] => [...shell.aliases.keys()].sort();
const functions = ({ shell }: BuiltinCall): string[] => [...shell.functions.keys()].sort();
const builtins = (call: BuiltinCall): string[] => [...call.builtins.keys()].sort();
const directoryOf = (word: string): string => word.slice(0, word.lastIndexOf("/") + 1);

/** In the order in which bash lists them. */
const ACTIONS: [
  name: string,
  letter: string,
  list: (call: BuiltinCall, word: string) => string[] | Promise<string[]>,
][] = [
  ["alias", "a", aliases],
  ["arrayvar", "", (call) => variablesWith(call, /a/i)],
  ["builtin", "b", builtins],
  ["export", "e", (call) => variablesWith(call, /x/)],
  ["function", "", functions],
  ["keyword", "k", () => KEYWORDS],
  ["setopt", "", () => SET_OPTIONS],
  ["shopt", "", () => SHOPT_OPTIONS],
  ["variable", "v", (call) => variablesWith(call, /^/)],
  [
    "command",
    "c",
    async (call) => [
      ...aliases(call),
      ...KEYWORDS,
      ...functions(call),
      ...builtins(call),
      ...(await programNames(call.shell)),
    ],
  ],
  ["file", "f", ({ shell }, word) => pathsIn(shell, directoryOf(word))],
  ["directory", "d", ({ shell }, word) => pathsIn(shell, directoryOf(word), true)],
];

function check(given: Options): void {
  const unknown = given.all("A").find((action) => !ACTIONS.some(([name]) => name === action));
  if (unknown !== undefined) throw new Refusal(`this shell does not have compgen -A ${unknown}`);
  if (/[$`'"\\{~]/.test(given.value("W") ?? "")) throw new Refusal("this shell's compgen -W takes only plain words");
}

export const compgen: Builtin = {
  usage: "[-abcdefkv] [-A action] [-G globpat] [-W wordlist] [-X filterpat] [-P prefix] [-S suffix] [word]",
  options: "abcdefgjksuvo:A:G:W:F:C:X:P:S:",
  refused: "gjsuoFC",
  foresee: (words) => check(new Options("compgen", compgen, words)),
  async run(call) {
    const { shell } = call;
    const [word = ""] = call.operands;
    check(call);
    if (call.given === "") return 0;
    let found: string[] = [];
    for (const [name, letter, list] of ACTIONS) {
      if (!call.has(letter) && !call.all("A").includes(name)) continue;
      found = found.concat((await list(call, word)).filter((text) => text.startsWith(word)));
    }
    if (call.has("G")) found = found.concat(await findPaths(shell, call.value("G") ?? ""));
    if (call.has("W")) {
      if (![...separatorsOf(shell)].every(isBlank)) throw new Refusal("this shell's compgen -W splits only at blanks");
      const words = call.value("W")?.split(new RegExp(`[${separatorsOf(shell)}]`)) ?? [];
      found = found.concat(words.filter((text) => text !== "" && text.startsWith(word)));
    }
    const [, keeps, filter] = /^(!(?!\())?(.+)/s.exec(call.value("X") ?? "") ?? [];
    const pattern = filter?.replace(/\\.|&/gs, (piece) => (piece === "&" ? escapeGlob(word) : piece));
    if (pattern) found = found.filter((text) => matches(shell, pattern, text) === Boolean(keeps));
    await call.printLines(found.map((text) => (call.value("P") ?? "") + text + (call.value("S") ?? "")));
    return Number(found.length === 0);
  },
};
