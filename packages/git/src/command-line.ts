import { Arguments, type Syntax } from "../../process/src/arguments.ts";
import { ToolError } from "../../process/src/errors.ts";
import { cut, fromText } from "./bytes.ts";
import { Failure, misuse, unsupported } from "./errors.ts";
import type { Concern } from "./store/layout.ts";
import { SUBCOMMANDS, type Subcommand, type SubcommandName } from "./subcommands.ts";

export interface CommandLine {
  /** From `-C` and `-c`. */
  directories: string[];
  settings: [key: string, value: string | null][];
  name: SubcommandName;
  /** The words after the subcommand. */
  words: string[];
  /** Its operands are those before a `--`. */
  args: Arguments;
  /** The words after a `--`, if there is one. */
  paths: string[] | undefined;
  concerns: Concern[];
  hooks: string[];
  wantsHelp: boolean;
}

const HARMLESS = ["--no-pager", "-P", "--paginate", "-p", "--no-optional-locks", "--no-replace-objects"];
export const HOOKS_OF_ANY_CHANGE = ["reference-transaction", "post-index-change"];

export const optionsOf = (name: SubcommandName): string[] => SUBCOMMANDS[name].options.split("; ").filter(Boolean);

/** A long option that is cut short might be the start of one that only real git has, so it is refused. */
function parseOptions(name: SubcommandName, words: string[]): Arguments {
  const options = optionsOf(name);
  const exact = new Set(SUBCOMMANDS[name].options.match(/--[\w-]+/g));
  const refused = words.map((word) => cut(word, "=")[0]).filter((word) => /^--[\w-]+$/.test(word) && !exact.has(word));
  const takesCount = options.includes("-n, --max-count=N");
  const syntax: Syntax = { options, refused };
  try {
    return new Arguments(takesCount ? words.map((word) => word.replace(/^-(?=\d+$)/, "-n")) : words, syntax);
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    if (error.message.includes("requires")) throw new Failure(`error: ${error.message}`, 129);
    throw unsupported(`the option ${error.message.replace(/^invalid option -- '/, "'-").split("'")[1]} of git ${name}`);
  }
}

export function parseCommandLine(given: string[]): CommandLine {
  const words = given.map(fromText);
  const [directories, settings]: [string[], CommandLine["settings"]] = [[], []];
  let word = words.shift();
  for (; word?.startsWith("-") && word !== "--version" && word !== "-v"; word = words.shift()) {
    if (HARMLESS.includes(word)) continue;
    if (word !== "-C" && word !== "-c") throw unsupported(`the option ${cut(word, "=")[0]}`);
    const value = words.shift();
    if (value === undefined) throw misuse("[-C <path>] [-c <name>=<value>] <command> [<args>]");
    if (word === "-C") directories.push(value);
    else settings.push([cut(value, "=")[0], cut(value, "=")[1] ?? null]);
  }
  if (word === undefined) throw new Failure("usage: git <command> [<args>]; see git --help", 1);
  const name = (word.startsWith("-") ? "version" : word) as SubcommandName;
  if (!Object.hasOwn(SUBCOMMANDS, name)) throw unsupported(`the subcommand "${name}"`);

  const wantsHelp = words.length === 1 && (words[0] === "--help" || words[0] === "-h");
  const dashes = words.findIndex((one, i) => one === "--" && !/^(-[a-z]*m|-e)$/.test(words[i - 1] ?? ""));
  const args = parseOptions(name, wantsHelp ? [] : dashes < 0 ? words : words.slice(0, dashes));
  if (args.has("color") && !/^(never|auto)$/.test(args.value("color") ?? "")) throw unsupported("colours");
  const { concerns = [], hooks = [], checks = [], readsOnly }: Subcommand = SUBCOMMANDS[name];
  return {
    directories,
    settings: args.has("no-gpg-sign") ? [...settings, ["commit.gpgsign", "false"]] : settings,
    name,
    words,
    args,
    paths: dashes < 0 ? undefined : words.slice(dashes + 1),
    concerns,
    hooks: readsOnly ? [] : [...hooks, ...(args.has("no-verify") ? [] : checks), ...HOOKS_OF_ANY_CHANGE],
    wantsHelp,
  };
}
