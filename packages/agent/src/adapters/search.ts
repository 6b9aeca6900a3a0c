/** Whole searches, for frameworks that have no cursor. They take globs as our tools do. */
import type { DirentData, GrepMatch, GrepOptions } from "../../../workspace/src/index.ts";
import { filtersOf } from "../globs.ts";
import type { Turn } from "./turn.ts";

interface Scope {
  path: string;
  glob?: string;
  exclude?: string[];
}

async function upTo<T>(
  most: number,
  page: (limit: number, cursor?: string) => Promise<[T[], string | undefined]>,
): Promise<T[]> {
  const found: T[] = [];
  let cursor: string | undefined;
  do {
    const [more, next] = await page(Math.min(1000, most - found.length), cursor);
    found.push(...more);
    cursor = next;
  } while (cursor && found.length < most);
  return found;
}

/** As in a shell, `*.ts` is only the top level here. */
export async function findAll(turn: Turn, scope: Scope, most: number): Promise<DirentData[]> {
  const view = await turn.view();
  const glob = scope.glob && !/^!|\//.test(scope.glob) && scope.glob !== "**" ? `./${scope.glob}` : scope.glob;
  const filters = await filtersOf(view, { ...scope, glob }, { filesOnly: false });
  return upTo(most, async (limit, cursor) => {
    const page = await view.fs.find(scope.path, { ...filters, limit, cursor });
    return [page.entries, page.cursor];
  });
}

export async function grepAll(
  turn: Turn,
  pattern: string,
  scope: Scope,
  options: GrepOptions,
  most: number,
): Promise<GrepMatch[]> {
  const view = await turn.view();
  const filters = await filtersOf(view, scope, { filesOnly: true });
  return upTo(most, async (limit, cursor) => {
    const page = await view.fs.grep(pattern, scope.path, { ...options, ...filters, limit, cursor });
    return [page.matches, page.cursor];
  });
}
