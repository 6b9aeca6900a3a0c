/** The builtins that change how the shell behaves. */
import { parseMode } from "../../../process/src/modes.ts";
import { ShellError } from "../state/errors.ts";
import { checkOption, OPTION_LETTERS, SET_OPTIONS, SHOPT_OPTIONS, setOption } from "../state/options.ts";
import type { Shell } from "../state/shell.ts";
import { assign, read } from "../state/values.ts";
import { singleQuoted } from "../syntax/quoting.ts";
import { NAME } from "../syntax/tree.ts";
import { type Builtin, notAName, Options, UsageError } from "./builtin.ts";
import { listValues, unsetVariable } from "./declare.ts";

interface Settings {
  /** An empty name asks for a list. */
  changes: [name: string, on: boolean][];
  parameters?: string[];
}

function readSettings(words: string[]): Settings {
  const changes: Settings["changes"] = [];
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? "";
    if (word === "-") changes.push(["xtrace", false], ["verbose", false]);
    if (word === "-" && at === words.length - 1) break;
    if (word === "-" || word === "--") return { changes, parameters: words.slice(at + 1) };
    if (!/^[-+]/.test(word)) return { changes, parameters: words.slice(at) };
    for (const letter of word.slice(1)) {
      const name = letter !== "o" ? OPTION_LETTERS.get(letter) : /^[^-+]/.test(words[at + 1] ?? "") ? words[++at] : "";
      if (letter === "r" && word[0] === "-") checkOption("restricted_shell", true);
      if (name === undefined) throw new UsageError(`${word[0]}${letter}: invalid option`);
      changes.push([name, word[0] === "-"]);
    }
  }
  return { changes };
}

function describe({ options }: Shell, name: string, asCommand: boolean): string {
  const on = options.has(name);
  if (!asCommand) return `${name.padEnd(15)}\t${on ? "on" : "off"}`;
  return SET_OPTIONS.includes(name) ? `set ${on ? "-" : "+"}o ${name}` : `shopt ${on ? "-s" : "-u"} ${name}`;
}

const set: Builtin = {
  usage: "[-abefhnpuvxBCEHPT] [-o option-name] [--] [-] [arg ...]",
  special: true,
  foresee(words) {
    for (const [name, on] of readSettings(words).changes) checkOption(name, on);
  },
  async run(call) {
    const { shell, operands } = call;
    if (operands.length === 0) await shell.print(listValues(shell));
    const { changes, parameters } = readSettings(operands);
    for (const [name, on] of changes) {
      if (name === "") await call.printLines(SET_OPTIONS.map((option) => describe(shell, option, !on)));
      else if (SET_OPTIONS.includes(name)) setOption(shell.options, name, on);
      else throw new ShellError(`${name}: invalid option name`, "builtin", 2);
    }
    if (parameters) Object.assign(shell, { parameters, setsParameters: true });
  },
};

const shopt: Builtin = {
  usage: "[-pqsu] [-o] [optname ...]",
  options: "pqsuo",
  foresee(words) {
    const given = new Options("shopt", shopt, words);
    if (given.has("su")) for (const name of given.operands) checkOption(name, given.has("s"));
  },
  run(call) {
    const { shell, operands } = call;
    const known = call.has("o") ? SET_OPTIONS : SHOPT_OPTIONS;
    if (call.has("s") && call.has("u")) throw new ShellError("cannot set and unset shell options simultaneously");
    if (operands.length === 0) {
      const listed = known.filter(
        (name) => !call.has("q") && (!call.has("su") || shell.options.has(name) === call.has("s")),
      );
      return call.printLines(listed.map((name) => describe(shell, name, call.has("p"))));
    }
    return call.each(async (name) => {
      if (!known.includes(name)) {
        throw new ShellError(`${name}: invalid shell option name`, "builtin", call.has("o") && call.has("su") ? 0 : 1);
      }
      if (call.has("su")) return setOption(shell.options, name, call.has("s"));
      if (!shell.options.has(name)) call.status = 1;
      if (!call.has("q")) await call.printLines([describe(shell, name, call.has("p"))]);
    });
  },
};

const umask: Builtin = {
  usage: "[-p] [-S] [mode]",
  options: "pS",
  async run(call) {
    const { shell } = call;
    const [mode] = call.operands;
    if (mode !== undefined) {
      const change = /^(?:[0-7]+|[ugoa]*[-+=][rwx]*(?:,[ugoa]*[-+=][rwx]*)*)$/.test(mode) ? parseMode(mode) : undefined;
      if (!change)
        throw new ShellError(`${mode}: ${/^\d/.test(mode) ? "octal number out of range" : "invalid symbolic mode"}`);
      shell.umask = 0o777 & (/^\d/.test(mode) ? change(0, false, 0) : ~change(~shell.umask, false, 0));
      if (!call.has("S")) return;
    }
    const rights = (shift: number): string =>
      [..."rwx"].filter((_, i) => !((shell.umask >> shift) & (4 >> i))).join("");
    const text = call.has("S")
      ? `u=${rights(6)},g=${rights(3)},o=${rights(0)}`
      : shell.umask.toString(8).padStart(4, "0");
    await call.printLines([(call.has("p") && mode === undefined ? `umask ${call.has("S") ? "-S " : ""}` : "") + text]);
  },
};

const alias: Builtin = {
  usage: "[-p] [name[=value] ... ]",
  options: "p",
  async run(call) {
    const { aliases, options } = call.shell;
    const show = (name: string): Promise<void> => {
      const text = aliases.get(name);
      if (text === undefined) throw new ShellError(`${name}: not found`);
      const start = options.has("posix") && !call.has("p") ? "" : name.startsWith("-") ? "alias -- " : "alias ";
      return call.printLines([`${start}${name}=${singleQuoted(text)}`]);
    };
    if (call.operands.length === 0 || call.has("p")) await call.each(show, [...aliases.keys()].sort());
    await call.each((operand) => {
      const [, name, text = ""] = /^([^=]+)=(.*)$/s.exec(operand) ?? [];
      if (name === undefined) return show(operand);
      if (/[ \t\n;&|()<>'"`\\$/]/.test(name)) throw new ShellError(`\`${name}': invalid alias name`);
      return aliases.set(name, text);
    });
  },
};

const unalias: Builtin = {
  usage: "[-a] name [name ...]",
  options: "a",
  async run(call) {
    const { aliases } = call.shell;
    if (call.has("a")) return aliases.clear();
    if (call.operands.length === 0) throw new UsageError("a name is required");
    await call.each((name) => aliases.delete(name) || call.fail(`${name}: not found`));
  },
};

const getopts: Builtin = {
  usage: "optstring name [arg ...]",
  options: "",
  async run({ shell, operands: [letters, name, ...given] }) {
    if (letters === undefined || name === undefined) throw new UsageError("two arguments are required");
    const words = given.length > 0 ? given : shell.parameters;
    let index = Math.min(Math.max(1, Number.parseInt(read(shell, "OPTIND") ?? "", 10) || 1), words.length + 1);
    const word = words[index - 1] ?? "";
    let offset = shell.optionOffset > 0 && shell.optionOffset < word.length ? shell.optionOffset : 1;
    const isOver = word === "--" || !/^-./s.test(word);
    let result = "?";
    let argument: string | undefined;
    if (word === "--") index++;
    if (!isOver) {
      const letter = word.charAt(offset++);
      const isKnown = letter !== ":" && letters.includes(letter);
      const takesValue = isKnown && letters.includes(`${letter}:`);
      if (takesValue) argument = word.slice(offset) || (index < words.length ? words[index++] : undefined);
      if (takesValue || offset === word.length) [index, offset] = [index + 1, 0];
      if (isKnown && (!takesValue || argument !== undefined)) result = letter;
      else if (letters.startsWith(":")) [result, argument] = [isKnown ? ":" : "?", letter];
      else if (read(shell, "OPTERR") !== "0") {
        await shell.printError(
          `${shell.name}: ${isKnown ? "option requires an argument" : "illegal option"} -- ${letter}\n`,
        );
      }
    }
    assign(shell, "OPTIND", String(index));
    shell.optionOffset = isOver ? 0 : offset;
    if (argument === undefined) unsetVariable(shell, { name: "OPTARG" });
    else assign(shell, "OPTARG", argument);
    if (!NAME.test(name)) throw notAName(name);
    assign(shell, name, result);
    return Number(isOver);
  },
};

export const SETTINGS: Record<string, Builtin> = { set, shopt, umask, alias, unalias, getopts };
