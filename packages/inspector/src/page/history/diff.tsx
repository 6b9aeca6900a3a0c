import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { get, hasCode } from "../routes.ts";
import { useIsLive } from "../session.ts";
import { plural, printableLines } from "../text.ts";
import { useLoaded } from "../ui/hooks.ts";
import { Pending } from "../ui/notices.tsx";
import { type Change, ChangeName } from "../ui/paths.tsx";
import { type FilePatch, parsePatch } from "./patch.ts";

const FILES_PER_PAGE = 30;
const FIRST_LINES = 120;
const MORE_LINES = 2000;
const LINE_CHARACTERS = 2000;

export type DiffQuery = {
  exec?: string;
  label?: string;
  own?: "true";
  from?: string;
  gitignore?: "true";
  cursor?: string;
};

export interface DiffPage {
  changes: (Change & { fileType: string })[];
  patch?: string;
  cursor?: string;
}

function FileDiff({ change, patch }: { change: Change; patch?: FilePatch }): JSX.Element {
  const [limit, setLimit] = useState(FIRST_LINES);
  const { lines = [], added = 0, deleted = 0 } = patch ?? {};
  return (
    <div class="file-diff">
      <header>
        <ChangeName change={change} />
        {added > 0 && <span class="added">+{added}</span>}
        {deleted > 0 && <span class="deleted">−{deleted}</span>}
      </header>
      {lines.slice(0, limit).map(({ kind, text, before, after }, index) => (
        <div key={index} class={`line ${kind}`}>
          <span>{before}</span>
          <span>{after}</span>
          <code>{printableLines(text.length > LINE_CHARACTERS ? `${text.slice(0, LINE_CHARACTERS)}…` : text)}</code>
        </div>
      ))}
      {lines.length > limit && (
        <button type="button" class="quiet more" onClick={() => setLimit(limit + MORE_LINES)}>
          {plural(lines.length - limit, "more line")}
        </button>
      )}
    </div>
  );
}

/** A page may be empty although more follow. */
async function firstChanges(query: DiffQuery): Promise<DiffPage> {
  const page = await get<DiffPage>("/diff", { ...query, patch: "true", limit: FILES_PER_PAGE });
  return page.changes.length === 0 && page.cursor ? firstChanges({ ...query, cursor: page.cursor }) : page;
}

function Page({ query }: { query: DiffQuery }): JSX.Element | null {
  const { value, error } = useLoaded<DiffPage>(async (loaded) => loaded ?? firstChanges(query), useIsLive());
  const [more, setMore] = useState(false);
  const patches = useMemo(() => {
    const byPath = new Map<string, FilePatch>();
    // A file that became a link, or the reverse, has two patches.
    for (const patch of parsePatch(value?.patch ?? "")) {
      const { lines = [], added = 0, deleted = 0 } = byPath.get(patch.path) ?? {};
      const sums = { added: added + patch.added, deleted: deleted + patch.deleted };
      byPath.set(patch.path, { ...patch, ...sums, lines: [...lines, ...patch.lines] });
    }
    return byPath;
  }, [value]);
  if (hasCode(error, "ESTALE")) return <p class="note">These changes are too old to show.</p>;
  if (!value) return <Pending error={error} />;
  const { changes, cursor } = value;
  if (changes.length === 0) {
    return query.cursor ? null : <p class="note">No changes{query.gitignore && " outside ignored files"}.</p>;
  }
  const goesWithoutSaying = ({ path, type, fileType }: DiffPage["changes"][number]): boolean =>
    fileType === "directory" && changes.some((other) => other.type === type && other.path.startsWith(`${path}/`));
  return (
    <>
      {changes
        .filter((change) => !goesWithoutSaying(change))
        .map((change) => (
          <FileDiff key={change.type + change.path} change={change} patch={patches.get(change.path)} />
        ))}
      {cursor && more && <Page query={{ ...query, cursor }} />}
      {cursor && !more && (
        <button type="button" onClick={() => setMore(true)}>
          Show more files
        </button>
      )}
    </>
  );
}

export function Diff({ query, heading }: { query: DiffQuery; heading: string }): JSX.Element {
  const [all, setAll] = useState(false);
  return (
    <div class="diff">
      <header>
        <h4>{heading}</h4>
        <label class="muted" title=".git, and what .gitignore names">
          <input type="checkbox" checked={all} onChange={() => setAll(!all)} /> Include ignored files
        </label>
      </header>
      <Page key={all} query={all ? query : { ...query, gitignore: "true" }} />
    </div>
  );
}
