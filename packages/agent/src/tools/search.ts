/** `list`, `find` and `grep`. */
import * as z from "zod";
import type { DirentData, GrepMatch } from "../../../workspace/src/index.ts";
import { fitting, leading, shorten, withNote } from "../bounds.ts";
import { filtersOf, USUALLY_SKIPPED } from "../globs.ts";
import { lexical } from "../paths.ts";
import { defineTool, pathField, shownPath } from "../tool.ts";

/** A search stops after a fixed amount of work. A model is spared this many empty pages. */
const EMPTY_PAGES = 20;
const MAX_NOTE = 800;

const start = pathField.default("/workspace");
const limit = z.int().min(1).max(1000).default(200);
const cursor = z.string().optional().describe("From the previous result, with the other fields unchanged");
const oneGlob = z.string().min(1).max(4096);
const glob = z
  .union([oneGlob, z.array(oneGlob).max(1000)])
  .optional()
  .describe("Such as *.ts or src/**/*.{js,json}; with no slash, any depth. A leading ! leaves out");
const exclude = z
  .array(oneGlob)
  .optional()
  .describe(`Globs to leave out, in place of ${USUALLY_SKIPPED.join(" and ")}; [] searches everything`);

type Entry = Pick<DirentData, "path" | "type" | "size" | "target">;

const entryOf = ({ type, size, target }: DirentData, path: string): Entry => ({ path, type, size, target });

function entryLine({ path, type, size, target }: Entry): string {
  if (type === "directory") return `${path}/`;
  return type === "symlink" ? `${path} -> ${target}` : `${path} (${type === "file" ? `${size} bytes` : type})`;
}

function matchLines({ path, line, text, truncated, before = [], after = [] }: GrepMatch): string[] {
  return [
    ...before.map((near, i) => `${path}-${line - before.length + i}-${near}`),
    `${path}:${line}:${text}${truncated ? " [line cut]" : ""}`,
    ...after.map((near, i) => `${path}-${line + 1 + i}-${near}`),
  ];
}

const counted = (count: number, what: string): string => `${count} ${what}${count === 1 ? "" : "s"}`;

/** `searched` and `skipped` are for an empty result, which would otherwise read as proof that nothing is there. */
function searchNote(page: { cursor?: string }, found: number, searched: string, skipped: string[]): string | undefined {
  if (page.cursor)
    return `There may be more. Narrow the search, or call again with cursor ${JSON.stringify(page.cursor)}.`;
  if (found > 0) return undefined;
  return shorten(`No matches. Searched ${searched}. Skipped ${skipped.join(", ") || "nothing"}.`, MAX_NOTE);
}

function scopeOf({
  path,
  glob,
  maxDepth,
  cursor,
}: {
  path: string;
  glob?: string | string[];
  maxDepth?: number;
  cursor?: string;
}): string {
  const parts = [
    `in ${lexical(path)}`,
    glob && `with the glob ${[glob].flat().join(" ")}`,
    maxDepth && `to a depth of ${maxDepth}`,
    cursor && "from the cursor on",
  ];
  return parts.filter(Boolean).join(" ");
}

async function firstPage<Page extends { cursor?: string }>(
  from: string | undefined,
  count: (page: Page) => number,
  search: (cursor: string | undefined) => Promise<Page>,
): Promise<Page> {
  let page = await search(from);
  for (let i = 0; i < EMPTY_PAGES && page.cursor && count(page) === 0; i++) page = await search(page.cursor);
  return page;
}

export const list = defineTool({
  name: "list",
  access: "read",
  description: "List one directory, with the size of each file. To look deeper, use find.",
  input: z.strictObject({ path: start, limit, cursor }),
  async run({ path, limit, cursor }, { workspace: { fs }, budget }) {
    const found = await fs.readdir(path, { withFileTypes: true, limit: limit + 1, after: cursor });
    const wanted = found.slice(0, limit).map((entry) => entryOf(entry, entry.name));
    const entries = leading(wanted, budget);
    const next = entries.length < found.length ? entries.at(-1)?.path : undefined;
    const empty = entries.length === 0 ? "No entries." : undefined;
    return { entries, cursor: next, note: next ? `For more, call again with cursor ${JSON.stringify(next)}.` : empty };
  },
  text: ({ entries, note }) => withNote(entries.map(entryLine).join("\n"), note),
  logged: ({ path }) => ({ path }),
});

export const find = defineTool({
  name: "find",
  access: "read",
  description: "Find files and directories by name, at any depth.",
  input: z.strictObject({
    glob,
    path: start,
    type: z.enum(["file", "directory", "symlink"]).optional(),
    maxDepth: z.int().min(1).optional(),
    exclude,
    limit,
    cursor,
  }),
  async run(input, { workspace, budget }) {
    const filters = await filtersOf(workspace, input, { filesOnly: false });
    const { path, ...options } = { ...input, ...filters };
    const search = (cursor: string | undefined) =>
      fitting(options.limit, budget, async (limit) => {
        const page = await workspace.fs.find(path, { ...options, limit, cursor });
        return { entries: page.entries.map((entry) => entryOf(entry, shownPath(entry.path))), cursor: page.cursor };
      });
    const page = await firstPage(options.cursor, ({ entries }) => entries.length, search);
    const searched = `for ${input.type ? `a ${input.type}` : "names"} ${scopeOf(input)}`;
    return {
      ...page,
      note: searchNote(page, page.entries.length, searched, [...filters.exclude, "what is behind symlinks"]),
    };
  },
  text: ({ entries, note }) => withNote(entries.map(entryLine).join("\n"), note),
  logged: ({ path }) => ({ path }),
});

export const grep = defineTool({
  name: "grep",
  access: "read",
  description: "Search the lines of text files. Each match shows as path:line:text.",
  input: z.strictObject({
    pattern: z.string().min(1).describe("A regular expression in RE2 syntax: no lookaround or backreferences"),
    path: start,
    glob,
    literal: z.boolean().optional().describe("Take the pattern as plain text"),
    ignoreCase: z.boolean().optional(),
    context: z.int().min(0).max(10).optional().describe("Lines to show around each match"),
    maxPerFile: z.int().min(1).optional().describe("1 lists each matching file once"),
    exclude,
    limit,
    cursor,
  }),
  async run(input, { workspace, budget }) {
    const filters = await filtersOf(workspace, input, { filesOnly: true });
    const { pattern, path, ...options } = { ...input, ...filters };
    const files = { searched: 0, binary: 0, symlinks: 0 };
    const search = (cursor: string | undefined) =>
      fitting(options.limit, budget, async (limit) => {
        const page = await workspace.fs.grep(pattern, path, { ...options, limit, cursor, tally: true });
        for (const kind of ["searched", "binary", "symlinks"] as const) files[kind] += page.tally?.[kind] ?? 0;
        const matches = page.matches.map((match) => ({ ...match, path: shownPath(match.path) }));
        return { matches, cursor: page.cursor };
      });
    const page = await firstPage(options.cursor, ({ matches }) => matches.length, search);
    const searched = `${counted(files.searched, "file")} ${scopeOf(input)}`;
    const unread = [counted(files.binary, "binary file"), counted(files.symlinks, "symlink")];
    const skipped = [...filters.exclude, ...unread.filter((what) => !what.startsWith("0"))];
    return { ...page, note: searchNote(page, page.matches.length, searched, skipped) };
  },
  text: ({ matches, note }) => withNote(matches.flatMap(matchLines).join("\n"), note),
  logged: ({ path }) => ({ path }),
});
