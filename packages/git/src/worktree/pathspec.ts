import { resolvePath } from "../../../process/src/paths.ts";
import { Glob } from "../../../regex/src/glob.ts";
import { failed, fatal, unsupported } from "../errors.ts";
import type { Repository } from "../repository.ts";

const WILDCARD = /[*?[\\]/;

export interface PathspecItem {
  written: string;
  /** From the top. It keeps a slash at its end, which matches only a directory. */
  path: string;
  /** All that it matches starts with this. */
  fixed: string;
  glob: Glob | undefined;
  excludes: boolean;
  matched: boolean;
}

/** The path from the top of the working tree that an operand stands for. */
export function pathInRepository({ layout, prefix }: Repository, operand: string, base = prefix): string {
  const root = layout.root ?? "/top";
  const path = `${resolvePath(`${root}/${base}`, operand)}/`;
  if (!path.startsWith(`${root}/`)) throw fatal(`${operand}: '${operand}' is outside repository at '${root}'`);
  return path.slice(root.length + 1, -1);
}

function parseItem(repo: Repository, written: string): PathspecItem {
  if (!written)
    throw fatal("empty string is not a valid pathspec. please use . instead if you meant to match all paths");
  const [all = "", long, short = ""] = /^:(?:\(([^)]*)\)|([/!^]*):?)/.exec(written) ?? [];
  const magic = long?.split(",") ?? [...short].map((sign) => (sign === "/" ? "top" : "exclude"));
  const unknown = magic.find((word) => !["top", "exclude", "glob", "literal"].includes(word));
  if (unknown) throw unsupported(`the pathspec magic "${unknown}"`);
  const text = written.slice(all.length);
  let path = pathInRepository(repo, text, magic.includes("top") ? "" : repo.prefix);
  if (path && /(^|\/)\.{0,2}$/.test(text)) path += "/";
  const skip = path.startsWith(repo.prefix) ? repo.prefix.length : 0;
  const wild = magic.includes("literal") ? -1 : path.slice(skip).search(WILDCARD);
  const fixed = wild < 0 ? path : path.slice(0, skip + wild);
  const pathname = magic.includes("glob");
  const pattern = fixed.replace(/[*?[\\]/g, "\\$&") + path.slice(fixed.length);
  const glob = wild < 0 ? undefined : new Glob(pattern, { pathname, globstar: pathname });
  return { written, path, fixed, glob, excludes: magic.includes("exclude"), matched: false };
}

export const coversPath = ({ path: wanted }: Pick<PathspecItem, "path">, path: string): boolean =>
  path.startsWith(wanted) && (!wanted || wanted.endsWith("/") || (path[wanted.length] ?? "/") === "/");

export const matchesItem = (item: PathspecItem, path: string): boolean =>
  coversPath(item, path) || (item.glob !== undefined && path.startsWith(item.fixed) && item.glob.test(path));

const leadsInto = (item: PathspecItem, inside: string): boolean =>
  item.fixed.startsWith(inside) || (item.glob ? inside.startsWith(item.fixed) : coversPath(item, inside));

/** The paths that a command is limited to. With none, it matches all. */
export class Pathspec {
  readonly items: PathspecItem[];
  /** The work of one match, in the units of `Pace`. */
  readonly cost: number;
  private readonly excluded: PathspecItem[];

  constructor(
    private readonly repo: Repository,
    operands: string[] = [],
  ) {
    const items = operands.map((operand) => parseItem(repo, operand));
    this.excluded = items.filter(({ excludes }) => excludes);
    this.items = items.filter(({ excludes }) => !excludes);
    if (items.length > 0 && this.items.length === 0) this.items.push(parseItem(repo, "."));
    this.cost = items.reduce((cost, { glob }) => cost + (glob ? 100 : 3), 20);
  }

  get isEverything(): boolean {
    return this.excluded.length === 0 && (this.items.length === 0 || this.items.some(({ path }) => !path));
  }

  /** The first operand that has matched nothing so far. */
  get unmatched(): PathspecItem | undefined {
    return this.items.find(({ matched }) => !matched);
  }

  /** A directory's path ends in a slash. */
  matches(path: string): boolean {
    let found = this.items.length === 0;
    for (const item of this.items) {
      if ((!found || !item.matched) && matchesItem(item, path)) found = item.matched = true;
    }
    return found && !this.excluded.some((item) => matchesItem(item, path));
  }

  async filter(paths: Iterable<string>): Promise<string[]> {
    const kept: string[] = [];
    for (const path of paths) {
      if (this.matches(path)) kept.push(path);
      if (this.repo.disk.due(this.cost)) await this.repo.disk.rest();
    }
    return kept;
  }

  /** Whether the directory is wanted as a whole, and not just some of what it holds. */
  covers(directory: string): boolean {
    const inside = `${directory}/`;
    const near = this.items.filter((item) => leadsInto(item, inside));
    return this.items.length === 0 || (near.length > 0 && near.every((item) => matchesItem(item, inside)));
  }

  mayMatchIn(directory: string): boolean {
    return this.items.length === 0 || this.items.some((item) => leadsInto(item, `${directory}/`));
  }
}

export const unmatchedPathspec = ({ unmatched }: Pathspec): Error =>
  failed(`pathspec '${unmatched?.written}' did not match any file(s) known to git`);
