/** The variables that the shell works out when they are read. */
import { Refusal } from "../../../process/src/errors.ts";
import { printHead } from "../syntax/print.ts";
import { IndexedArray } from "./arrays.ts";
import { SET_OPTIONS, SHOPT_OPTIONS } from "./options.ts";
import type { Shell } from "./shell.ts";
import type { Variable } from "./variables.ts";

export const USER_ID = 1000;
export const BASH_VERSION = "5.2.15(1)-release";
export const HOST_NAME = "localhost";
const MACHINE_TYPE = "x86_64-pc-linux-gnu";

interface Computed {
  flags: string;
  get(shell: Shell): string | number | readonly (string | number)[] | undefined;
  /** Without it, an assignment makes an ordinary variable. */
  set?(shell: Shell, value: string): void;
}

/** Park and Miller's generator, so that a script that sets `RANDOM` gets bash's numbers. */
function random(shell: Shell): number {
  for (;;) {
    const seed = ((shell.randomSeed ?? Math.floor(Math.random() * 2 ** 31)) || 123459876) * 16807;
    shell.randomSeed = seed % 0x7fffffff;
    const value = ((shell.randomSeed >> 16) ^ shell.randomSeed) & 0x7fff;
    if (value === shell.lastRandom) continue;
    shell.lastRandom = value;
    return value;
  }
}

function seconds(shell: Shell): number {
  shell.hasReadSeconds = true;
  return Math.floor(Date.now() / 1000) - Math.floor(shell.startMs / 1000);
}

/** In bash it becomes an integer variable when it is first read. Until then, what is no plain number is zero. */
function setSeconds(shell: Shell, value: string): void {
  const plain = /^\s*[-+]?\d+[ \t]*$/.test(value) ? value : 0;
  shell.startMs = Date.now() - 1000 * Number(shell.hasReadSeconds ? shell.engine.calculate(shell, value) : plain);
}

const fixed = (value: ReturnType<Computed["get"]>, flags = ""): Computed => ({ flags, get: () => value });
const live = (flags: string, get: Computed["get"], set: Computed["set"] = () => {}): Computed => ({ flags, get, set });
const enabled = (names: string[]) => live("r", ({ options }) => names.filter((name) => options.has(name)).join(":"));
const refuse = (name: string) => (): never => {
  throw new Refusal(`this shell does not have ${name}`);
};

export const REFUSED_VARIABLES = ["BASH_ALIASES", "BASH_CMDS", "BASH_ARGC", "BASH_ARGV", "BASH_COMPAT"];

export const COMPUTED = new Map<string, Computed>(
  Object.entries({
    ...Object.fromEntries(REFUSED_VARIABLES.map((name) => [name, live("", refuse(name), refuse(name))])),
    _: live("", (shell) => shell.lastArgument),
    BASH: fixed("/usr/bin/bash"),
    BASHOPTS: enabled(SHOPT_OPTIONS),
    BASHPID: live("i", (shell) => shell.task.pid),
    BASH_ARGV0: live(
      "",
      (shell) => shell.name,
      (shell, name) => Object.assign(shell, { name }),
    ),
    BASH_COMMAND: live("", ({ command }) => (command ? printHead(command) : "")),
    BASH_LINENO: live("a", ({ frames }) => frames.map(({ line }) => line)),
    BASH_SOURCE: live("a", ({ frames }) => frames.map(({ file }) => file)),
    BASH_SUBSHELL: live("", (shell) => shell.subshells),
    BASH_VERSINFO: fixed([5, 2, 15, 1, "release", MACHINE_TYPE], "ar"),
    BASH_VERSION: fixed(BASH_VERSION),
    DIRSTACK: live("a", (shell) => [shell.logicalCwd, ...shell.directories], refuse("assignment to DIRSTACK")),
    EPOCHREALTIME: live("", () => (Date.now() / 1000).toFixed(6)),
    EPOCHSECONDS: live("", () => Math.floor(Date.now() / 1000)),
    EUID: fixed(USER_ID, "ir"),
    FUNCNAME: live("a", ({ frames, variables }) => (variables.local ? frames.map(({ name }) => name) : undefined)),
    GROUPS: live("a", () => [USER_ID]),
    HOSTNAME: fixed(HOST_NAME),
    HOSTTYPE: fixed("x86_64"),
    LINENO: live("", (shell) => shell.line),
    MACHTYPE: fixed(MACHINE_TYPE),
    OSTYPE: fixed("linux-gnu"),
    PIPESTATUS: live("a", (shell) => [shell.stageStatuses].flat()),
    PPID: live("ir", (shell) => shell.parentPid),
    RANDOM: live("i", random, (shell, value) => {
      shell.randomSeed = Number(BigInt.asUintN(32, BigInt(shell.engine.calculate(shell, value))));
      shell.lastRandom = 0;
    }),
    SECONDS: live("i", seconds, setSeconds),
    SHELLOPTS: enabled(SET_OPTIONS),
    SRANDOM: live("i", () => crypto.getRandomValues(new Uint32Array(1))[0]),
    UID: fixed(USER_ID, "ir"),
  }),
);

export const computedOf = (shell: Shell, name: string): Computed | undefined =>
  shell.ordinary.has(name) ? undefined : COMPUTED.get(name);

export function compute(shell: Shell, name: string): Variable | undefined {
  const computed = computedOf(shell, name);
  if (!computed) return undefined;
  const value = computed.get(shell);
  return {
    flags: computed.flags,
    value: typeof value === "object" ? IndexedArray.of(value.map(String)) : value?.toString(),
  };
}
