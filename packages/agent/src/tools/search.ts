/** `list`, `find` and `grep`. */
import { z } from "zod";
import type { DirentData, GrepMatch } from "../../../workspace/src/index.ts";
import { fitting, leading, withNote } from "../bounds.ts";
import { defineTool, pathField, shownPath } from "../tool.ts";

/** A search stops after a fixed amount of work. A model is spared this many empty pages. */
const EMPTY_PAGES = 20;

const start = pathField.default("/workspace");
const limit = z.int().min(1).max(1000).default(200);
const cursor = z.string().optional().describe("From the previous result, with the other fields unchanged");
const glob = z.string().min(1).optional().describe("Such as *.ts or src/**/*.{js,json}; with no slash, any depth");
const exclude = z
  .array(z.string().min(1))
  .default(["node_modules", ".git"])
  .describe("Globs to leave out; [] searches everything");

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

function searchNote(found: number, cursor: string | undefined, excluded: string[]): string | undefined {
  if (cursor) return `There may be more. Narrow the search, or call again with cursor ${JSON.stringify(cursor)}.`;
  if (found > 0) return undefined;
  return `No matches${excluded.length > 0 ? ` outside ${excluded.join(", ")}` : ""}.`;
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
  async run({ path, ...options }, { workspace: { fs }, budget }) {
    const search = (cursor: string | undefined) =>
      fitting(options.limit, budget, async (limit) => {
        const page = await fs.find(path, { ...options, limit, cursor });
        return { entries: page.entries.map((entry) => entryOf(entry, shownPath(entry.path))), cursor: page.cursor };
      });
    const page = await firstPage(options.cursor, ({ entries }) => entries.length, search);
    return { ...page, note: searchNote(page.entries.length, page.cursor, options.exclude) };
  },
  text: ({ entries, note }) => withNote(entries.map(entryLine).join("\n"), note),
  logged: ({ path }) => ({ path }),
});

export const grep = defineTool({
  name: "grep",
  access: "read",
  description: "Search the lines of UTF-8 text files. Each match shows as path:line:text.",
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
  async run({ pattern, path, ...options }, { workspace: { fs }, budget }) {
    const search = (cursor: string | undefined) =>
      fitting(options.limit, budget, async (limit) => {
        const page = await fs.grep(pattern, path, { ...options, limit, cursor });
        const matches = page.matches.map((match) => ({ ...match, path: shownPath(match.path) }));
        return { matches, cursor: page.cursor };
      });
    const page = await firstPage(options.cursor, ({ matches }) => matches.length, search);
    return { ...page, note: searchNote(page.matches.length, page.cursor, options.exclude) };
  },
  text: ({ matches, note }) => withNote(matches.flatMap(matchLines).join("\n"), note),
  logged: ({ path }) => ({ path }),
});
