/** GNU's programs that have a builtin's name. `xargs`, `find -exec` and `env` run these. */
import { Refusal, ToolError } from "../../process/src/errors.ts";
import { ifPresent } from "../../process/src/files/file-error.ts";
import { readEscape } from "../../process/src/printf/escapes.ts";
import { SIGTERM } from "../../process/src/signals.ts";
import type { Tool, Tools } from "../../process/src/tool.ts";
import { sendSignal } from "./builtins/jobs.ts";
import { echoed } from "./builtins/output.ts";
import { signalNumber } from "./builtins/signals.ts";
import { ShellError } from "./state/errors.ts";
import { TaskTable } from "./state/tasks.ts";
import { runTestProgram } from "./test-program.ts";

/** A program to which `--help` and `--version` are options only when they stand alone. */
function plain(usage: string, run: Tool["run"]): Tool {
  const check = ([only, other]: string[]): void => {
    if (other === undefined && (only === "--help" || only === "--version")) {
      throw new Refusal(`this shell does not have the option ${only}`);
    }
  };
  return {
    usage,
    options: [],
    order: "own",
    noHelp: true,
    foresee: ({ args }) => check(args.operands),
    run(call) {
      if (call.name !== "test") check(call.args.operands);
      return run(call);
    },
  };
}

const test = plain("EXPRESSION", async ({ name, args, machine, process: { cwd, descriptors } }) => {
  if (args.operands.includes("-l") && args.operands.length > 3) throw new Refusal("this shell's test does not have -l");
  try {
    return await runTestProgram({ machine, cwd, descriptors }, name, args.operands);
  } catch (error) {
    throw error instanceof ShellError ? new ToolError(error.message, error.status) : error;
  }
});

const echo = plain("[-neE] [STRING]...", async (call) => {
  const readOne = (bytes: string, at: number): [string, number] =>
    /[uUE]/.test(bytes.charAt(at)) ? ["\\", 0] : readEscape(bytes, at, "argument", { utf8: true });
  call.print(echoed(call.args.operands, false, readOne));
});

const pwd: Tool = {
  usage: "[OPTION]...",
  options: ["-L, --logical", "-P, --physical"],
  async run(call) {
    const { cwd, env } = call.process;
    const logical = call.args.last("L", "P") === "L" ? (env.get("PWD") ?? "") : "";
    const isUsable = logical.startsWith("/") && !/\/\.\.?(\/|$)/.test(logical);
    if (call.args.operands.length > 0) call.warn("ignoring non-option arguments");
    call.print(`${isUsable && (await ifPresent(call.files.realpath(logical))) === cwd ? logical : cwd}\n`);
  },
};

const kill: Tool = {
  usage: "[-SIGNAL | -s SIGNAL] PID...",
  options: ["-s, --signal=SIGNAL"],
  refused: ["-l, --list[=SIGNAL]", "-L, --table", "-q, --queue=VALUE", "-h", "-V"],
  notes: "It knows only the processes of the same command.",
  prepare: ([first = "", ...rest]) =>
    first.startsWith("-") && signalNumber(first.slice(1)) !== undefined
      ? ["-s", first.slice(1), ...rest]
      : [first, ...rest],
  async run(call) {
    const signal = signalNumber(call.args.value("s") ?? String(SIGTERM));
    if (signal === undefined) throw new ToolError(`unknown signal name ${call.args.value("s")}`);
    if (call.args.operands.length === 0) throw new ToolError("a process id is required");
    for (const pid of call.args.operands) {
      if (!/^-?\d+$/.test(pid)) throw new ToolError(`failed to parse argument: '${pid}'`);
      if (!sendSignal(TaskTable.of(call.machine), Number(pid), signal)) call.fail(`(${pid}): No such process`);
    }
  },
};

export const PROGRAMS: Tools = {
  echo,
  test,
  "[": test,
  true: plain("", async () => 0),
  false: plain("", async () => 1),
  pwd,
  kill,
};
