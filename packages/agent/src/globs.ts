/** Turns globs as models write them into those that `fs.find` and `fs.grep` take. */
import { lexical, ROOT } from "./paths.ts";
import { ToolError, type ToolWorkspace } from "./tool.ts";

export const USUALLY_SKIPPED = ["node_modules", ".git"];
/** What is a pattern to a shell and may be a name to a framework: `[lang]`, `[[...slug]]`, `{{cookiecutter.name}}`. */
const MAYBE_A_NAME = /\\.|\[+[^[\]/]+\]+|\{+[^{},/]+\}+/g;
const MAX_DOUBTS = 8;
const PROBED_PAGES = 20;
const MAX_RANGE = 200;

export interface Filters {
  glob: string[];
  exclude: string[];
}

const escaped = (name: string): string => name.replace(/[\\*?[\]{}]/g, "\\$&");

/** "*.ts,*.tsx" and "*.ts !*.d.ts" are lists, though a name may hold a comma or a space. */
function listIn(glob: string): string[] {
  const parts = glob.split(/[ ,]+(?![^{]*\})/);
  return parts.length > 1 && parts.every((part) => /^!?\*/.test(part)) ? parts : [glob];
}

function withBraces(glob: string): string {
  if (/[?+!]\([^()]*\|/.test(glob))
    throw new ToolError("EINVAL", `the glob ${glob} has an extended pattern; use {a,b}, or ! before a whole glob`);
  return glob
    .replace(
      /@\(([^()]*)\)|\(([^()]*\|[^()]*)\)/g,
      (_, one?: string, other?: string) => `{${(one ?? other ?? "").replaceAll("|", ",")}}`,
    )
    .replace(/\{(\d+)\.\.(\d+)\}/g, (_, first: string, last: string) => {
      const length = Math.abs(Number(last) - Number(first)) + 1;
      if (length > MAX_RANGE) throw new ToolError("E2BIG", `a range in a glob has at most ${MAX_RANGE} numbers`);
      const width = /^0\d/.test(first) ? first.length : 0;
      const least = Math.min(Number(first), Number(last));
      return `{${Array.from({ length }, (_, i) => String(least + i).padStart(width, "0"))}}`;
    });
}

/** `fs` tries a glob on the path below the start. A model may also begin it at /workspace, or at the start's name. */
function anchored(glob: string, start: string): string[] {
  if (!glob.replace(/\/$/, "").includes("/")) return [glob];
  if (glob.startsWith(`${ROOT}/`)) return [lexical(glob)];
  const fromRoot = lexical(glob.replace(/^\//, ""));
  const below = glob.includes("../") ? lexical(`${escaped(start)}/${glob}`) : glob.replace(/^(\.\/)+/, "./");
  const namesStart = start !== ROOT && [start, escaped(start)].some((form) => fromRoot.startsWith(`${form}/`));
  return namesStart ? [below, fromRoot] : [below];
}

async function isInAName({ fs }: ToolWorkspace, path: string, text: string, exclude: string[]): Promise<boolean> {
  if (path.includes(text)) return true;
  let cursor: string | undefined;
  for (let page = 0; page === 0 || (cursor && page < PROBED_PAGES); page++) {
    const found = await fs.find(path, { glob: `*${escaped(text)}*`, exclude, limit: 1, cursor });
    if (found.entries.length > 0) return true;
    cursor = found.cursor;
  }
  return false;
}

/** With `filesOnly`, a glob that ends in a slash means the files in that directory. */
export async function filtersOf(
  workspace: ToolWorkspace,
  given: { path: string; glob?: string | string[]; exclude?: string[] },
  { filesOnly }: { filesOnly: boolean },
): Promise<Filters> {
  const globs = [given.glob ?? []].flat().flatMap(listIn);
  const wanted = globs
    .filter((glob) => !glob.startsWith("!"))
    .map((glob) => (filesOnly && glob.endsWith("/") ? `${glob}**` : glob));
  // A glob that names a folder which is usually skipped asks for it.
  const skipped = USUALLY_SKIPPED.filter((name) => !wanted.some((glob) => glob.split(/[/{},]/).includes(name)));
  const negated = globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1));
  const unwanted = [...(given.exclude ?? skipped).map((glob) => glob.replace(/^!/, "")), ...negated].filter(Boolean);

  const start = lexical(given.path);
  const prepare = (some: string[]): string[] => some.flatMap((glob) => anchored(withBraces(glob), start));
  const [glob, exclude] = [prepare(wanted), prepare(unwanted)];
  const doubts = new Set(
    [...glob, ...exclude].flatMap((one) => one.match(MAYBE_A_NAME) ?? []).filter((text) => !text.startsWith("\\")),
  );
  if (doubts.size > MAX_DOUBTS)
    throw new ToolError("E2BIG", `globs have at most ${MAX_DOUBTS} different parts in brackets`);
  const names = new Set<string>();
  for (const text of doubts)
    if (await isInAName(workspace, given.path, text, given.exclude ? [] : skipped)) names.add(text);
  const literal = (one: string): string =>
    one.replace(MAYBE_A_NAME, (text) => (names.has(text) ? escaped(text) : text));
  return { glob: glob.map(literal), exclude: exclude.map(literal) };
}
