/** Finds text in files, or files by name, with the workspace's own `grep` and `find`. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { invoke, isPassing, pause, RETRY_MS } from "../routes.ts";
import { plural, shortPath } from "../text.ts";
import { Code } from "../ui/code.tsx";
import { Empty, Pending } from "../ui/notices.tsx";
import { fileHash } from "../ui/paths.tsx";

const PAGE_MATCHES = 200;
const SKIPPED = [".git", "node_modules"];

interface Query {
  text: string;
  mode: string;
  glob?: string;
  matchCase: boolean;
  everywhere: boolean;
}

/** A match by name has only the path. */
interface Match {
  path: string;
  line?: number;
  text?: string;
}

interface Results {
  query: Query;
  matches: Match[];
  cursor?: string;
  busy?: boolean;
  error?: unknown;
}

function nameGlob({ text, matchCase }: Query): string {
  const escaped = (char: string): string => {
    const cases = new Set(matchCase ? [char] : [char.toLowerCase(), char.toUpperCase()]);
    return cases.size > 1 ? `[${[...cases].join("")}]` : /[^\w*?/\u0080-\uffff]/.test(char) ? `\\${char}` : char;
  };
  const glob = [...text].map(escaped).join("");
  return `**/${/[*?]/.test(text) ? glob : `*${glob}*`}`;
}

async function readPage(query: Query, cursor: string | undefined): Promise<Pick<Results, "matches" | "cursor">> {
  const { text, mode, glob, matchCase, everywhere } = query;
  const options = { exclude: everywhere ? undefined : SKIPPED, limit: PAGE_MATCHES, cursor };
  if (mode !== "names") {
    return invoke("fs.grep", text, "/workspace", {
      ...options,
      glob,
      literal: mode === "text",
      ignoreCase: !matchCase,
    });
  }
  const found = await invoke<{ entries: Match[]; cursor?: string }>("fs.find", "/workspace", {
    ...options,
    glob: nameGlob(query),
  });
  return { matches: found.entries.map(({ path }) => ({ path })), cursor: found.cursor };
}

function placeIn(line: string, { text, mode, matchCase }: Query): [number, number] | undefined {
  const at = mode !== "text" ? -1 : matchCase ? line.indexOf(text) : line.toLowerCase().indexOf(text.toLowerCase());
  return at < 0 ? undefined : [at, at + text.length];
}

function Matches({ matches, query }: Results): JSX.Element {
  const files = new Map<string, Match[]>();
  for (const match of matches) files.set(match.path, [...(files.get(match.path) ?? []), match]);
  return (
    <>
      {[...files].map(([path, inFile]) => (
        <div key={path} class="found">
          <a class="path" href={fileHash(path)}>
            {shortPath(path)}
          </a>
          {inFile.map(
            ({ line, text }) =>
              text !== undefined && (
                <a key={line} href={fileHash(path, line)} data-line={line}>
                  <Code text={text} marked={placeIn(text, query)} />
                </a>
              ),
          )}
        </div>
      ))}
    </>
  );
}

export function Search(): JSX.Element {
  const [results, show] = useState<Results>();
  const [mode, setMode] = useState("text");
  const latest = useRef<object>();
  useEffect(
    () => () => {
      latest.current = undefined;
    },
    [],
  );

  /** A page may be empty although more follow. */
  async function search({ query, matches, cursor }: Results): Promise<void> {
    const turn = {};
    latest.current = turn;
    let found: Results = { query, matches, cursor };
    try {
      do {
        show({ ...found, busy: true });
        const page = await readPage(query, found.cursor);
        if (latest.current !== turn) return;
        found = { query, matches: [...found.matches, ...page.matches], cursor: page.cursor };
      } while (found.cursor && found.matches.length < matches.length + PAGE_MATCHES);
      show(found);
    } catch (error) {
      if (latest.current !== turn) return;
      show({ ...found, error });
      if (!isPassing(error)) return;
      await pause(RETRY_MS);
      if (latest.current === turn) await search(found);
    }
  }

  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [text, glob] = [String(form.get("text")), String(form.get("glob") ?? "").trim() || undefined];
    void search({ query: { text, mode, glob, matchCase: form.has("case"), everywhere: form.has("all") }, matches: [] });
  }

  const isOver = results && !results.busy && results.error === undefined;
  return (
    <section class="search" aria-label="Search">
      <form class="toolbar" onSubmit={submit}>
        <input
          id="query"
          name="text"
          type="search"
          required
          aria-label="Search for"
          placeholder="Search for"
          spellcheck={false}
          autocapitalize="off"
        />
        <select aria-label="Kind of search" value={mode} onChange={(event) => setMode(event.currentTarget.value)}>
          <option value="text">Text</option>
          <option value="pattern">Pattern (RE2)</option>
          <option value="names">File names</option>
        </select>
        <button type="submit" class="primary">
          Search
        </button>
        <input
          name="glob"
          aria-label="In files"
          placeholder="In files, as *.ts"
          disabled={mode === "names"}
          spellcheck={false}
          autocapitalize="off"
        />
        <label class="muted">
          <input type="checkbox" name="case" /> Match case
        </label>
        <label class="muted">
          <input type="checkbox" name="all" /> Include {SKIPPED.join(" and ")}
        </label>
      </form>
      <div class="scroller sheet">
        {!results && <Empty icon="search" title="Search the files" />}
        {isOver && results.matches.length === 0 && (
          <Empty icon="search" title="Nothing matches">
            {!results.query.everywhere && `${SKIPPED.join(" and ")} were left out. `}
            {results.query.mode !== "names" && "Binary files are never searched."}
          </Empty>
        )}
        {results && results.matches.length > 0 && (
          <p class="muted">{plural(results.matches.length, "match", "matches") + (results.cursor ? " so far" : "")}</p>
        )}
        {results && <Matches {...results} />}
        {results?.busy && <p class="note">Searching…</p>}
        {results?.error !== undefined && <Pending error={results.error} />}
        {results?.cursor && !results.busy && (
          <button type="button" onClick={() => search(results)}>
            Search on
          </button>
        )}
      </div>
    </section>
  );
}
