import { isDirectory } from "../../../dofs/src/model.ts";
import type { Arguments } from "../../../process/src/arguments.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { OWN_FAILURE, start } from "./start.ts";

function partsOf({ operands }: Arguments): { cleared: boolean; assignments: string[]; command: string[] } {
  const cleared = operands[0] === "-";
  const words = operands.slice(cleared ? 1 : 0);
  const end = words.findIndex((word) => !word.includes("="));
  return { cleared, assignments: words.slice(0, end < 0 ? undefined : end), command: end < 0 ? [] : words.slice(end) };
}

function printAll(call: Call, variables: ReadonlyMap<string, string>): void {
  for (const [name, value] of variables) call.print(`${name}=${value}${call.args.has("0") ? "\0" : "\n"}`);
}

async function enter(call: Call, directory: string): Promise<string | undefined> {
  return call.attempt(`cannot change directory to '${directory}'`, async () => {
    if (!isDirectory(await call.files.stat(call.path(directory)))) throw new FileError("ENOTDIR", directory);
    return call.files.realpath(call.path(directory));
  });
}

export const env: Tool = {
  usage: "[OPTION]... [NAME=VALUE]... [COMMAND [ARG]...]",
  options: ["-i, --ignore-environment", "-0, --null", "-u, --unset=NAME", "-C, --chdir=DIR"],
  refused: [
    "--split-string",
    "--block-signal",
    "--default-signal",
    "--ignore-signal",
    "--list-signal-handling",
    "-v, --debug",
    "-S",
  ],
  notes: "-S splits plain words, as in a #! line.",
  order: "first",
  failure: OWN_FAILURE,
  prepare([first = "", ...rest]) {
    if (!first.startsWith("-S")) return first || rest.length > 0 ? [first, ...rest] : [];
    const line = first.slice(2) || (rest.shift() ?? "");
    if (/['"\\$#]/.test(line)) throw new Refusal("this shell's -S takes no quotes, escapes, variables or comments");
    return [...line.split(/\s+/).filter(Boolean), ...rest];
  },
  foresee({ args, runs, doubt }) {
    const { command } = partsOf(args);
    if (args.has("C") && command.length > 0) doubt("env -C runs a command in another directory");
    if (command.length > 0) runs(command);
  },
  async run(call) {
    const { cleared, assignments, command } = partsOf(call.args);
    const variables = new Map(cleared || call.args.has("i") ? [] : call.process.env);
    for (const name of call.args.values("u")) {
      if (name === "" || name.includes("=")) throw new ToolError(`cannot unset ‘${name}’: Invalid argument`);
      variables.delete(name);
    }
    for (const word of assignments) variables.set(word.slice(0, word.indexOf("=")), word.slice(word.indexOf("=") + 1));
    const directory = call.args.value("C");
    if (command.length === 0) {
      if (directory !== undefined) throw new ToolError("must specify command with --chdir (-C)");
      return void printAll(call, variables);
    }
    if (call.args.has("0")) throw new ToolError("cannot specify --null (-0) with command");
    const cwd = directory === undefined ? call.process.cwd : await enter(call, directory);
    return cwd === undefined
      ? OWN_FAILURE
      : start(call, command, { env: variables, cwd, replaces: call.process.replaces });
  },
};

export const printenv: Tool = {
  usage: "[OPTION]... [NAME]...",
  options: ["-0, --null"],
  order: "first",
  failure: 2,
  async run(call) {
    if (call.args.operands.length === 0) printAll(call, call.process.env);
    for (const name of call.args.operands) {
      const value = call.process.env.get(name);
      if (value === undefined) call.exitCode = 1;
      else call.print(value + (call.args.has("0") ? "\0" : "\n"));
    }
  },
};
