/** Finds the files that a word with wildcards names. */
import { isDirectory, isSymlink } from "../../../dofs/src/model.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import type { Entry } from "../../../process/src/protocol.ts";
import { compare, encodeText, toLatin1 } from "../../../process/src/text.ts";
import { Glob } from "../../../regex/src/glob.ts";
import { ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import { inLocale } from "./patterns.ts";
import { checkCount } from "./pieces.ts";

const UNITS_PER_NAME = 100;

class Search {
  readonly found: string[] = [];
  private readonly names: { source: string; glob: Glob }[];

  constructor(
    private readonly shell: Shell,
    pattern: string,
  ) {
    const { options } = shell;
    const flags = {
      extglob: options.has("extglob"),
      ignoreCase: options.has("nocaseglob"),
      period: !options.has("dotglob"),
    };
    const sources = pattern.split("/").filter((name, i, all) => !(this.isDeep(name) && all[i + 1] === name));
    this.names = sources.map((source) => ({ source, glob: new Glob(inLocale(shell, source), flags) }));
  }

  get hasWildcards(): boolean {
    return this.names.some(({ glob }) => glob.literal === undefined);
  }

  /** `prefix` is empty or ends in a slash. */
  async from(prefix: string, index: number): Promise<void> {
    const { shell, names } = this;
    const name = names[index];
    if (!name) return;
    const isLast = index === names.length - 1;
    const { literal } = name.glob;
    if (literal !== undefined) {
      if (!isLast) await this.from(`${prefix}${literal}/`, index + 1);
      else if (await this.stat(prefix + literal, false)) this.add(prefix + literal);
    } else if (this.isDeep(name.source)) {
      // What comes before `**` keeps its slash only if it was written out.
      const isWritten = names.slice(0, index).every(({ glob }) => glob.literal !== undefined);
      if (isLast && (await this.stat(prefix, true))) this.add(isWritten ? prefix : prefix.slice(0, -1));
      await this.below(prefix, index);
    } else {
      const entries = await this.list(prefix, false);
      const dots = shell.options.has("globskipdots") || !/^\\?\./.test(name.source) ? [] : [".", ".."];
      for (const entry of [...dots.map((dot) => ({ name: dot, mode: 0 })), ...entries]) {
        if (shell.due(UNITS_PER_NAME)) await shell.rest();
        if (!name.glob.test(inLocale(shell, entry.name))) continue;
        if (isLast) this.add(prefix + entry.name);
        else if (entry.mode === 0 || isDirectory(entry) || isSymlink(entry))
          await this.from(`${prefix}${entry.name}/`, index + 1);
      }
    }
  }

  /** `**`, which matches a symlink to a directory but does not enter it. */
  private async below(prefix: string, index: number): Promise<void> {
    const isLast = index === this.names.length - 1;
    const entries = await this.list(prefix, true);
    await this.from(prefix, index + 1);
    for (const entry of entries) {
      if (this.shell.due(UNITS_PER_NAME)) await this.shell.rest();
      if (entry.name.startsWith(".") && !this.shell.options.has("dotglob")) continue;
      const path = prefix + entry.name;
      if (isLast) this.add(path);
      if (isDirectory(entry)) await this.below(`${path}/`, index);
      else if (isSymlink(entry) && (index > 0 || this.names[1]?.source === "")) await this.from(`${path}/`, index + 1);
    }
  }

  private isDeep(name: string): boolean {
    return name === "**" && this.shell.options.has("globstar");
  }

  private add(path: string): void {
    this.found.push(path);
    checkCount(this.found);
  }

  private async stat(path: string, follow: boolean): Promise<boolean> {
    return (
      path !== "" &&
      !((await orFailure(this.shell.machine.files.stat(this.shell.path(path), follow))) instanceof FileError)
    );
  }

  private async list(prefix: string, deep: boolean): Promise<Entry[]> {
    const path = this.shell.path(prefix.replace(/(?<=.)\/$/s, "") || ".");
    const entries = await orFailure(this.shell.machine.files.list(path, deep));
    return entries instanceof FileError ? [] : entries;
  }
}

export function sortedByBytes(texts: string[]): string[] {
  if (!texts.some((text) => /[^\0-\ud7ff]/.test(text))) return texts.sort(compare);
  const keyed = texts.map((text) => ({ text, key: toLatin1(encodeText(text)) }));
  return keyed.sort((a, b) => compare(a.key, b.key)).map(({ text }) => text);
}

/** The matches alone, for `compgen -G`. */
export async function findPaths(shell: Shell, pattern: string): Promise<string[]> {
  const search = new Search(shell, pattern);
  await search.from("", 0);
  return search.found;
}

/** `text` is the word without its quotes, which stays if nothing matches. */
export async function expandPathname(shell: Shell, pattern: string, text: string): Promise<string[]> {
  const search = new Search(shell, pattern);
  if (!search.hasWildcards) return [text];
  await search.from("", 0);
  const flags = { pathname: true, extglob: shell.options.has("extglob"), ignoreCase: shell.options.has("nocaseglob") };
  const ignored = shell.variables.text("GLOBIGNORE")?.match(/(?:\[:\w+:\]|\\.|[^:])+/gs) ?? [];
  const globs = ignored.map((source) => new Glob(source, flags));
  const found = search.found.filter((path) => !globs.some((glob) => glob.test(path) || /(^|\/)\.\.?$/.test(path)));
  if (found.length > 0) return sortedByBytes(found);
  if (shell.options.has("failglob")) throw new ShellError(`no match: ${text}`, "line");
  return shell.options.has("nullglob") ? [] : [text];
}
