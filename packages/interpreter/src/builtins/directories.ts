/** The working directory, and the stack of `pushd`. */
import { isDirectory } from "../../../dofs/src/model.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { absolutePath, joinPath, resolvePath } from "../../../process/src/paths.ts";
import { withTildeForHome } from "../expansion/tilde.ts";
import { ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import { assign, read } from "../state/values.ts";
import { type Builtin, type BuiltinCall, UsageError } from "./builtin.ts";

async function checkDirectory({ machine }: Shell, path: string): Promise<void> {
  if (!isDirectory(await machine.files.stat(path))) throw new FileError("ENOTDIR", path);
}

/** The path with each `..` cancelling the name before it, which must be a directory. */
async function logicalPath(shell: Shell, operand: string): Promise<string> {
  let path = operand.startsWith("/") ? "/" : shell.logicalCwd;
  for (const name of operand.split("/")) {
    // One can leave a directory that has been removed.
    const mustExist =
      name === ".." && (path !== shell.logicalCwd || (await ifPresent(shell.machine.files.stat(shell.cwd))));
    if (mustExist) await checkDirectory(shell, path);
    path = resolvePath(path, name);
  }
  await checkDirectory(shell, path);
  return path;
}

async function enter(shell: Shell, operand: string, physical: boolean): Promise<void> {
  const found = physical ? undefined : await orFailure(logicalPath(shell, operand));
  const logical = typeof found === "string" ? found : undefined;
  const path = logical ?? absolutePath(shell.cwd, operand || ".");
  if (!logical) await checkDirectory(shell, path);
  shell.cwd = await shell.machine.files.realpath(path);
  shell.logicalCwd = logical ? (/^\/\/(?!\/)/.test(operand) ? "/" : "") + logical : shell.cwd;
  assign(shell, "OLDPWD", read(shell, "PWD") ?? "");
  assign(shell, "PWD", shell.logicalCwd);
}

/** Says whether `$CDPATH` found it, in which case bash prints where it went. */
async function changeDirectory(
  shell: Shell,
  operand: string,
  physical = shell.options.has("physical"),
): Promise<boolean> {
  const bases = /^(\/|\.\.?(\/|$))/.test(operand) ? [] : (read(shell, "CDPATH")?.split(":") ?? []);
  for (const base of bases) {
    if (!(await orFailure(enter(shell, joinPath(base || ".", operand), physical)))) return base !== "";
  }
  const failure = await orFailure(enter(shell, operand, physical));
  if (failure) throw new ShellError(`${operand}: ${failure.reason}`);
  return false;
}

const isPhysical = (call: BuiltinCall): boolean =>
  (call.last("LP") ?? (call.shell.options.has("physical") && "P")) === "P";

const cd: Builtin = {
  usage: "[-L|-P [-e]] [dir]",
  options: "LPe",
  async run(call) {
    const { shell } = call;
    const [operand, extra] = call.operands;
    if (extra !== undefined) throw new ShellError("too many arguments");
    const variable = operand === undefined ? "HOME" : operand === "-" ? "OLDPWD" : undefined;
    const target = variable ? read(shell, variable) : operand;
    if (target === undefined) throw new ShellError(`${variable} not set`);
    const searched = await changeDirectory(shell, target, isPhysical(call));
    if (searched || operand === "-") await call.printLines([searched ? shell.logicalCwd : target]);
  },
};

const stackOf = (shell: Shell): string[] => [shell.logicalCwd, ...shell.directories];

const showStack = ({ shell }: BuiltinCall): Promise<void> =>
  shell.print(
    `${stackOf(shell)
      .map((path) => withTildeForHome(shell, path))
      .join(" ")}\n`,
  );

/** Reads `+N`, `-N`, some letters, and what follows them. */
function stackArguments({ shell, operands }: BuiltinCall, allowed: string) {
  const size = shell.directories.length + 1;
  let letters = "";
  let index: number | undefined;
  let at = 0;
  for (; /^[-+]./.test(operands[at] ?? ""); at++) {
    const word = operands[at] ?? "";
    if (word === "--") return { letters, index, rest: operands.slice(at + 1) };
    if (word.length === 2 && word[0] === "-" && allowed.includes(word.charAt(1))) letters += word[1];
    else if (!/^.\d+$/.test(word)) throw new UsageError(`${word}: invalid number`);
    else index = word[0] === "+" ? Number(word) : size - 1 + Number(word);
    if (index !== undefined && (index < 0 || index >= size))
      throw new ShellError(`${word}: directory stack index out of range`);
  }
  return { letters, index, rest: operands.slice(at) };
}

const pushd: Builtin = {
  usage: "[-n] [+N | -N | dir]",
  async run(call) {
    const { shell } = call;
    const { letters, index, rest } = stackArguments(call, "n");
    const stack = stackOf(shell);
    if (rest.length > 1) throw new ShellError("too many arguments");
    let next: (string | undefined)[];
    if (index !== undefined) next = [...stack.slice(index), ...stack.slice(0, index)];
    else if (rest.length === 0) next = [stack[1], stack[0], ...stack.slice(2)];
    else if (letters) next = [stack[0], rest[0], ...stack.slice(1)];
    else next = [rest[0] === "-" ? read(shell, "OLDPWD") : rest[0], ...stack];
    if (letters && index === undefined && rest.length === 0) return;
    if (next[0] === undefined) throw new ShellError("no other directory");
    if (!letters && (await changeDirectory(shell, next[0]))) await call.printLines([shell.logicalCwd]);
    shell.directories = next.slice(1).map(String);
    if (!letters || index === undefined) await showStack(call);
  },
};

const popd: Builtin = {
  usage: "[-n] [+N | -N]",
  async run(call) {
    const { shell } = call;
    const { letters, index = 0, rest } = stackArguments(call, "n");
    const [top] = shell.directories;
    if (rest.length > 0) throw new UsageError(`${rest[0]}: invalid argument`);
    if (top === undefined) throw new ShellError("directory stack empty");
    if (index === 0 && !letters) await changeDirectory(shell, top);
    shell.directories = shell.directories.toSpliced(Math.max(0, index - 1), 1);
    await showStack(call);
  },
};

const dirs: Builtin = {
  usage: "[-clpv] [+N] [-N]",
  async run(call) {
    const { shell } = call;
    const { letters, index, rest } = stackArguments(call, "clpv");
    if (rest.length > 0) throw new UsageError(`${rest[0]}: invalid option`);
    if (letters.includes("c")) {
      shell.directories = [];
      return;
    }
    const entries = stackOf(shell)
      .map((path) => (letters.includes("l") ? path : withTildeForHome(shell, path)))
      .map((path, i) => (letters.includes("v") ? `${String(i).padStart(2)}  ${path}` : path))
      .filter((_, i) => i === (index ?? i));
    await call.printLines([entries.join(/[pv]/.test(letters) ? "\n" : " ")]);
  },
};

const pwd: Builtin = {
  usage: "[-LP]",
  options: "LP",
  async run(call) {
    const { shell } = call;
    if (!isPhysical(call)) return call.printLines([shell.logicalCwd]);
    // Bash asks where it is only if the path that it remembers leads nowhere, as after `mv`.
    const real = await ifPresent(shell.machine.files.realpath(shell.logicalCwd));
    if (!real) shell.logicalCwd = shell.cwd;
    return call.printLines([real ?? shell.cwd]);
  },
};

export const DIRECTORIES: Record<string, Builtin> = { cd, pwd, pushd, popd, dirs };
