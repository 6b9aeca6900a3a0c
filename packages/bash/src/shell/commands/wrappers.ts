/** Options that just-bash's own tools lack or ignore, added around them. */
import { type Command, type CommandContext, defineCommand, type ExecResult } from "just-bash";
import { FileError, ifPresent } from "../../../../process/src/files/file-error.ts";
import { resolvePath } from "../../../../process/src/paths.ts";
import type { ShellFileSystem } from "../file-system.ts";

type Stock = (args: string[]) => Promise<ExecResult>;

function wrap(
  name: string,
  run: (args: string[], stock: Stock, context: CommandContext) => Promise<ExecResult>,
): Command {
  return defineCommand(name, async (args, context) => {
    if (!context.origCommand) throw new Error(`just-bash has no ${name}`);
    try {
      return await run(args, context.origCommand, context);
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      return { stdout: "", stderr: `${name}: ${error.path}: ${error.reason}\n`, exitCode: 2 };
    }
  });
}

/** `-f FILE`, and `-vNAME=VALUE` as one word. */
const awk = (fs: ShellFileSystem): Command =>
  wrap("awk", async (args, stock, { cwd }) => {
    const rest = [...args];
    const options: string[] = [];
    const programs: string[] = [];
    while (/^-[Ffv]/.test(rest[0] ?? "")) {
      const word = rest.shift() ?? "";
      const value = word.slice(2) || (rest.shift() ?? "");
      if (word.startsWith("-f")) programs.push(await fs.readFile(resolvePath(cwd, value)));
      else options.push(word.slice(0, 2), value);
    }
    return stock([...options, ...(programs.length > 0 ? [programs.join("\n")] : []), ...rest]);
  });

/** The backup of `-iSUFFIX`. */
const sed = (fs: ShellFileSystem): Command =>
  wrap("sed", async (args, stock, { cwd }) => {
    const words: string[] = [];
    const operands: string[] = [];
    let suffix = "";
    let hasScript = false;
    for (const [i, word] of args.entries()) {
      const isValue = /^-[nEr]*[ef]$/.test(args[i - 1] ?? "");
      const inPlace = isValue ? null : /^(?:-([nEr]*)i|--in-place=)(.+)$/s.exec(word);
      hasScript ||= isValue;
      suffix = inPlace?.[2] ?? suffix;
      words.push(...(inPlace ? ["-i", ...(inPlace[1] ? [`-${inPlace[1]}`] : [])] : [word]));
      if (!isValue && !word.startsWith("-")) operands.push(word);
    }
    for (const file of suffix ? operands.slice(hasScript ? 0 : 1) : []) {
      const path = resolvePath(cwd, file);
      await ifPresent(fs.copy(path, path + suffix, { preserve: true, follow: true }));
    }
    return stock(words);
  });

const OD_OPTIONS = /^(-c|-An|-Ao|-t(c|o1|x1)|-v|-)$/;

/** just-bash's passes over any option that it does not know, `-tx1` among them, and prints octal. */
const od = wrap("od", async (args, stock) => {
  const rest = [...args];
  const words: string[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === "-A" || word === "-t") word += rest.shift() ?? "";
    if (word.startsWith("-") && !OD_OPTIONS.test(word)) {
      return { stdout: "", stderr: `od: this shell has no ${word}, only -c, -An, -tc, -to1 and -tx1\n`, exitCode: 1 };
    }
    words.push(...(word.startsWith("-t") ? ["-t", word.slice(2)] : [word]));
  }
  return stock(words);
});

/** just-bash's advice is to install or enable a native module, which nobody can do here. */
const tar = wrap("tar", async (args, stock) => {
  const result = await stock(args);
  const [, format] = /\b(xz|zstd) (?:de)?compression (?:requires|is disabled)/.exec(result.stderr) ?? [];
  if (format === undefined) return result;
  return { ...result, stderr: `tar: this shell has no ${format}; use gzip, or a backend with real programs\n` };
});

export const wrappers = (fs: ShellFileSystem): Command[] => [awk(fs), od, sed(fs), tar];
