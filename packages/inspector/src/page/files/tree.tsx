import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { parentOf } from "../path-encoding.ts";
import { isPassing } from "../routes.ts";
import { formatBytes, printable, shortPath } from "../text.ts";
import { useSize, useSubscription } from "../ui/hooks.ts";
import { Icon } from "../ui/icon.tsx";
import { Empty, Pending } from "../ui/notices.tsx";
import { fileHash } from "../ui/paths.tsx";
import type { Listings, Row } from "./listings.ts";

const ROW_HEIGHT = 26;
const SPARE_ROWS = 12;
/** This many characters fit in the narrowest tree. */
const SHORT_NAME = 14;

interface Props {
  listings: Listings;
  selected?: string;
  canWrite: boolean;
  /** Hears of the folder that the reader is in. */
  onFolder(path: string): void;
}

/** Only the rows in view are in the document, so the focus stays on the tree and points at the active one. */
export function FileTree({ listings, selected, canWrite, onFolder }: Props): JSX.Element {
  useSubscription(listings);
  const rows = listings.rows ?? [];
  const [scroller, { height }] = useSize<HTMLDivElement>();
  const [scrollTop, setScrollTop] = useState(0);
  const [activePath, setActivePath] = useState(selected);
  const found = useMemo(() => rows.findIndex(({ path }) => path === activePath), [rows, activePath]);
  const active = Math.max(0, found);
  const revealing = useRef(false);
  const current = rows[found];
  const folder = !current ? "/workspace" : current.type === "directory" ? current.path : parentOf(current.path);
  useLayoutEffect(() => onFolder(folder), [folder]);

  useEffect(() => {
    if (selected === undefined) return;
    listings.reveal(selected);
    setActivePath(selected);
    revealing.current = true;
  }, [selected]);

  useEffect(() => {
    if (!revealing.current || found < 0 || activePath !== selected) return;
    revealing.current = false;
    moveTo(found);
  });

  function moveTo(wanted: number): void {
    const index = Math.max(0, Math.min(wanted, rows.length - 1));
    setActivePath(rows[index]?.path);
    const element = scroller.current;
    if (!element) return;
    const top = index * ROW_HEIGHT;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + ROW_HEIGHT - element.clientHeight));
  }

  function choose({ path, type }: Row): void {
    setActivePath(path);
    if (type !== "directory") location.hash = fileHash(path);
    else if (listings.isOpen(path)) listings.collapse(path);
    else listings.expand(path);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const row = rows[active];
    if (!row || event.altKey || event.ctrlKey || event.metaKey) return;
    const isOpen = listings.isOpen(row.path);
    const page = Math.floor(height / ROW_HEIGHT) - 1;
    const parent = (): number => rows.findLastIndex(({ path }) => path === parentOf(row.path));
    const keys: Record<string, () => unknown> = {
      ArrowDown: () => moveTo(active + 1),
      ArrowUp: () => moveTo(active - 1),
      PageDown: () => moveTo(active + page),
      PageUp: () => moveTo(active - page),
      Home: () => moveTo(0),
      End: () => moveTo(rows.length),
      ArrowRight: () => row.type === "directory" && (isOpen ? moveTo(active + 1) : choose(row)),
      ArrowLeft: () => (isOpen ? choose(row) : row.depth > 0 && moveTo(parent())),
      Enter: () => choose(row),
      " ": () => choose(row),
    };
    if (!keys[event.key]) return;
    event.preventDefault();
    keys[event.key]?.();
  }

  const failed = listings.error !== undefined && !isPassing(listings.error);
  const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const shown = rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 2 * SPARE_ROWS);
  const item = (row: Row, index: number): JSX.Element => {
    const isDirectory = row.type === "directory";
    return (
      // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree takes the keys
      <div
        key={row.path}
        id={`row-${index}`}
        role="treeitem"
        class={index === active ? "active" : undefined}
        style={{ top: index * ROW_HEIGHT, height: ROW_HEIGHT, paddingLeft: 6 + row.depth * 14 }}
        title={printable(row.path)}
        aria-label={printable(row.name)}
        aria-level={row.depth + 1}
        aria-posinset={row.position}
        aria-setsize={row.siblings}
        aria-selected={row.path === selected}
        aria-expanded={isDirectory ? listings.isOpen(row.path) : undefined}
        onClick={() => choose(row)}
      >
        <span class="twist">{isDirectory && <Icon name={listings.isLoading(row.path) ? "spinner" : "chevron"} />}</span>
        <Icon name={isDirectory ? "folder" : row.type === "symlink" ? "link" : "file"} />
        <span class="name">{printable(row.name)}</span>
        {row.type === "file" && <span class="size">{formatBytes(row.size)}</span>}
      </div>
    );
  };

  return (
    <>
      {(!listings.rows || failed) && <Pending error={listings.error} />}
      {listings.rows?.length === 0 && (
        <Empty icon="folder" title="No files yet">
          {canWrite && (
            <>
              Upload some, run a command, or copy a folder in with <code>dws put</code>.
            </>
          )}
        </Empty>
      )}
      <div
        ref={scroller}
        class="tree"
        role="tree"
        aria-label="Files"
        aria-activedescendant={rows.length > 0 ? `row-${active}` : undefined}
        tabIndex={rows.length > 0 ? 0 : -1}
        onKeyDown={onKeyDown}
        onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
      >
        <div style={{ height: rows.length * ROW_HEIGHT }}>{shown.map((row, i) => item(row, first + i))}</div>
      </div>
      {/* A row has one line, and a phone has no tooltips. An open file's name is above its content. */}
      {current && current.name.length + 2 * current.depth > SHORT_NAME && current.path !== selected && (
        <p class="path whole-name">{shortPath(current.path)}</p>
      )}
    </>
  );
}
