/** The builtins that find and describe commands. */
import { isFile } from "../../../dofs/src/model.ts";
import { ifPresent } from "../../../process/src/files/file-error.ts";
import { absolutePath } from "../../../process/src/paths.ts";
import { inHashOrder } from "../state/arrays.ts";
import { ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import { deeper } from "../state/traps.ts";
import { KEYWORDS } from "../syntax/parser.ts";
import { printFunction } from "../syntax/print.ts";
import { singleQuoted } from "../syntax/quoting.ts";
import { type Builtin, type BuiltinCall, runBuiltin } from "./builtin.ts";

interface Meaning {
  kind: "alias" | "keyword" | "function" | "builtin" | "file";
  /** What `type` says after "NAME is", and what `command -v` says. */
  long: string;
  short: string;
}

async function programsNamed({ machine, cwd, variables }: Shell, name: string, path = variables.text("PATH") ?? "") {
  const found: string[] = [];
  for (const directory of name.includes("/") ? [""] : path.split(":")) {
    const file = await machine.find(name, directory, cwd);
    const info = file === undefined ? undefined : await ifPresent(machine.files.stat(absolutePath(cwd, file)));
    if (file && info && isFile(info) && info.mode & 0o111) found.push(file);
  }
  return found;
}

/** All that a name could run, in the order in which the shell looks. */
async function meaningsOf(
  { shell, builtins }: BuiltinCall,
  name: string,
  all: boolean,
  path?: string,
): Promise<Meaning[]> {
  const meanings: Meaning[] = [];
  const add = (kind: Meaning["kind"], long: string, short = name) => meanings.push({ kind, long, short });
  const alias = shell.options.has("expand_aliases") ? shell.aliases.get(name) : undefined;
  const defined = shell.functions.get(name);
  const builtin = builtins.get(name);
  if (alias !== undefined) add("alias", `aliased to \`${alias}'`, `alias ${name}=${singleQuoted(alias)}`);
  if (KEYWORDS.includes(name)) add("keyword", "a shell keyword");
  if (defined) add("function", `a function\n${printFunction(name, defined.body).slice(0, -1)}`);
  if (builtin) add("builtin", `a ${builtin.special && shell.options.has("posix") ? "special " : ""}shell builtin`);
  const hashed = all || path ? undefined : shell.hashed.get(name)?.path;
  if (hashed) add("file", `hashed (${hashed})`, hashed);
  else for (const file of await programsNamed(shell, name, path)) add("file", file, file);
  // As a last resort, bash names a file on the path that cannot be executed.
  if (meanings.length === 0 && !all && !name.includes("/") && !shell.options.has("posix")) {
    const file = await shell.machine.find(name, path ?? shell.variables.text("PATH") ?? "", shell.cwd);
    if (file) add("file", file, file);
  }
  return meanings;
}

const type: Builtin = {
  usage: "[-afptP] name [name ...]",
  options: "afptP",
  run: (call) =>
    call.each(async (name) => {
      const meanings = (await meaningsOf(call, name, call.has("a")))
        .filter(({ kind }) => (call.has("P") ? kind === "file" : kind !== "function" || !call.has("f")))
        .slice(0, call.has("a") ? undefined : 1);
      const form = call.last("ptP");
      if (meanings.length === 0 && !form) throw new ShellError(`${name}: not found`);
      if (meanings.length === 0) call.status = 1;
      const lines = meanings.flatMap(({ kind, long, short }) => {
        return !form ? `${name} is ${long}` : form === "t" ? kind : kind === "file" ? short : [];
      });
      await call.printLines(lines);
    }),
};

const command: Builtin = {
  usage: "[-pVv] command [arg ...]",
  options: "pvV",
  async run(call) {
    const { shell, operands, builtins } = call;
    const directories = call.has("p") ? "/bin:/usr/bin" : undefined;
    if (operands[0] === undefined) return 0;
    if (!call.has("vV")) {
      if (builtins.has(operands[0])) return deeper(shell, () => runBuiltin(shell, builtins, operands));
      return shell.engine.runProgram(shell, operands, { directories });
    }
    let found = 0;
    await call.each(async (name) => {
      const [meaning] = await meaningsOf(call, name, false, directories);
      const isLong = call.last("vV") === "V";
      if (!meaning && isLong) throw new ShellError(`${name}: not found`);
      if (meaning) found++;
      await call.printLines(meaning ? [isLong ? `${name} is ${meaning.long}` : meaning.short] : []);
    });
    return Number(found === 0);
  },
};

const hash: Builtin = {
  usage: "[-r] [-p pathname] [-dt] [name ...]",
  options: "dlp:rt",
  refused: "l",
  run(call) {
    const { shell, operands } = call;
    const { hashed } = shell;
    if (!shell.options.has("hashall")) throw new ShellError("hashing disabled");
    if (operands.length === 0 && call.has("dt"))
      throw new ShellError(`-${call.last("dt")}: option requires an argument`);
    if (call.has("r")) hashed.clear();
    else if (operands.length === 0) {
      const lines = inHashOrder(hashed.keys(), 256).map(
        (name) => `${String(hashed.get(name)?.hits).padStart(4)}\t${hashed.get(name)?.path}`,
      );
      return call.printLines(lines.length > 0 ? ["hits\tcommand", ...lines] : ["hash: hash table empty"]);
    }
    return call.each(async (name) => {
      if (name.includes("/") || (!call.has("dtp") && (call.builtins.has(name) || shell.functions.has(name)))) return;
      const path = call.has("dt") ? hashed.get(name)?.path : (call.value("p") ?? (await programsNamed(shell, name))[0]);
      if (path === undefined) throw new ShellError(`${name}: not found`);
      if (call.has("t")) await call.printLines([operands.length > 1 ? `${name}\t${path}` : path]);
      else if (call.has("d")) hashed.delete(name);
      else hashed.set(name, { path, hits: 0 });
    });
  },
};

/** Like a tool's `--help`, it tells what this shell has, in its own words. */
const help: Builtin = {
  usage: "[-s] [name ...]",
  options: "dms",
  refused: "dm",
  run(call) {
    const available = [...call.builtins].filter(([, { refused }]) => refused !== true).map(([name]) => name);
    const show = (name: string): Promise<void> => {
      if (!available.includes(name)) throw new ShellError(`no help topics match \`${name}'.`);
      return call.printLines([`${name}: ${name} ${call.builtins.get(name)?.usage}`.trimEnd()]);
    };
    return call.each(show, call.operands.length > 0 ? call.operands : available.sort());
  },
};

export const COMMANDS: Record<string, Builtin> = {
  type,
  command,
  hash,
  help,
  builtin: {
    usage: "[shell-builtin [arg ...]]",
    options: "",
    run: ({ shell, builtins, operands }) =>
      operands.length > 0 ? deeper(shell, () => runBuiltin(shell, builtins, operands)) : 0,
  },
  // A shell without a terminal keeps no history, so there is nothing to list or clear.
  history: {
    usage: "[-c] [n]",
    options: "acd:nprsw",
    refused: "adnprsw",
    run({ operands: [count = "0", extra] }) {
      if (!/^\+?\d+$/.test(count)) throw new ShellError(`${count}: numeric argument required`);
      if (extra !== undefined) throw new ShellError("history: too many arguments", "outer line");
    },
  },
};
