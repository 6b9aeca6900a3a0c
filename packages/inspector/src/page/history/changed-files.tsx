/** Changes, file by file. A file's patch is read when it comes near the view. */
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Cell } from "../../client/store.ts";
import { formatCount, plural, shortPath } from "../text.ts";
import { useIsNear, useLoaded, useSize, useStore } from "../ui/hooks.ts";
import { Icon } from "../ui/icon.tsx";
import { Pending } from "../ui/notices.tsx";
import { type Change, ChangeName } from "../ui/paths.tsx";
import { BULK_NAMES, type ChangeSet, type Listed, type PatchReader } from "./changes.ts";
import { Lines } from "./lines.tsx";
import type { FilePatch } from "./patch.ts";

const FILES_PER_STEP = 50;
/** With fewer files there is nothing to filter. */
const FILTERED_FILES = 8;
/** In less room, two columns cannot be read. */
const SPLIT_PX = 640;

/** Every diff of the page follows the one choice. */
const sideBySide = new Cell(false);
// A browser that blocks cookies throws on `localStorage`, and the page must still be able to say so.
try {
  sideBySide.set(localStorage.getItem("side-by-side") === "true");
  sideBySide.subscribe(() => localStorage.setItem("side-by-side", String(sideBySide.getSnapshot())));
} catch (error) {
  if (!(error instanceof DOMException)) throw error;
}

export const countOf = ({ changes, isCut }: Listed, noun: string): string =>
  isCut ? `${formatCount(changes.length)} or more ${noun}s` : plural(changes.length, noun);

export const bulkText = (bulk: Listed): string =>
  bulk.changes.length > 0 ? `Show ${countOf(bulk, "change")} in ${BULK_NAMES}` : `Look in ${BULK_NAMES}`;

function whyNoLines({ path, type }: Change): string {
  if (/\/\.git(\/|$)/i.test(path) || !path.startsWith("/workspace/")) return "Its content is not shown here.";
  if (type === "renamed") return "Moved, with no change to its text.";
  return type === "modified" ? "No line changed." : "It has no lines.";
}

interface FileProps {
  change: Change;
  readPatch: PatchReader;
  isSplit: boolean;
  plain?: boolean;
  children: ComponentChildren;
}

function FileDiff({ change, readPatch, isSplit, plain, children }: FileProps): JSX.Element {
  const [box, isNear] = useIsNear<HTMLDivElement>();
  const hasBody = change.fileType !== "directory";
  const hasSides = change.type === "modified" || change.type === "renamed";
  const [isOpen, setOpen] = useState(true);
  const wasNear = useRef(false);
  wasNear.current ||= isNear && hasBody;
  const { value, error } = useLoaded(
    async (): Promise<{ patch?: FilePatch } | undefined> =>
      wasNear.current ? { patch: await readPatch(change) } : undefined,
    wasNear.current && readPatch,
  );
  const { lines = [], added = 0, deleted = 0 } = value?.patch ?? {};
  return (
    <div ref={box} class="file-diff">
      <header>
        <button
          type="button"
          class="quiet stop"
          aria-label={shortPath(change.path)}
          aria-expanded={hasBody && isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          <Icon name={hasBody ? "chevron" : "folder"} />
        </button>
        <ChangeName change={change} plain={plain} />
        {added > 0 && <span class="added">+{formatCount(added)}</span>}
        {deleted > 0 && <span class="deleted">−{formatCount(deleted)}</span>}
        {children}
      </header>
      {hasBody && isOpen && !value && <Pending error={error} />}
      {isOpen && value && lines.length === 0 && <p class="note">{whyNoLines(change)}</p>}
      {isOpen && lines.length > 0 && <Lines path={change.path} lines={lines} isSplit={isSplit && hasSides} />}
    </div>
  );
}

interface Props {
  heading: string;
  set: ChangeSet;
  readPatch: PatchReader;
  /** The files are not those of this workspace, so their names lead nowhere. */
  plain?: boolean;
  /** Reads on, where a list is cut. */
  onMore?(): void;
  /** What stands at the end of a file's header. */
  controls?(change: Change): ComponentChildren;
}

export function ChangedFiles({
  heading,
  set: { main, bulk, ignored },
  readPatch,
  plain,
  onMore,
  controls,
}: Props): JSX.Element {
  const [box, { width }] = useSize<HTMLDivElement>();
  const isSplit = useStore(sideBySide) && width >= SPLIT_PX;
  const [filter, setFilter] = useState("");
  const [limit, setLimit] = useState(FILES_PER_STEP);
  const [withBulk, setWithBulk] = useState(false);
  const wanted = filter.trim().toLowerCase();
  const all = withBulk ? [...main.changes, ...bulk.changes] : main.changes;
  const matching = all.filter(({ path, from = "" }) =>
    `${shortPath(path)}\n${shortPath(from)}`.toLowerCase().includes(wanted),
  );
  const hasBulk = bulk.changes.length > 0 || bulk.isCut;
  const isCut = main.isCut || (withBulk && bulk.isCut);

  // The button that was pressed moves down or goes, so the keyboard carries on at the first file that it brought.
  const resumeAt = useRef<number>();
  useLayoutEffect(() => {
    if (resumeAt.current !== undefined) box.current?.querySelectorAll<HTMLElement>(".stop")[resumeAt.current]?.focus();
    resumeAt.current = undefined;
  });
  const button = (text: string, then: () => void): JSX.Element => {
    const shown = Math.min(limit, matching.length);
    const onClick = (): void => {
      resumeAt.current = shown;
      setLimit(shown + FILES_PER_STEP);
      then();
    };
    return (
      <button type="button" class="stop" onClick={onClick}>
        {text}
      </button>
    );
  };

  return (
    <div ref={box} class="diff">
      <header class="toolbar">
        <h4>
          {heading} <span class="muted">{main.changes.length > 0 && countOf(main, "file")}</span>
        </h4>
        {(all.length > FILTERED_FILES || filter !== "") && (
          <input
            type="search"
            aria-label="Filter the files"
            placeholder="Filter"
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        )}
        {width >= SPLIT_PX && all.length > 0 && (
          <label class="muted">
            <input type="checkbox" aria-keyshortcuts="v" checked={isSplit} onChange={() => sideBySide.set(!isSplit)} />{" "}
            Side by side
          </label>
        )}
      </header>
      {matching.length === 0 && (
        <p class="note">
          {wanted ? "No file matches." : `No changes${hasBulk && !withBulk ? ` outside ${BULK_NAMES}` : ""}.`}
        </p>
      )}
      {matching.slice(0, limit).map((change) => (
        <FileDiff key={change.type + change.path} change={change} readPatch={readPatch} isSplit={isSplit} plain={plain}>
          {ignored.has(change.path) && <span class="tag">ignored by git</span>}
          {controls?.(change)}
        </FileDiff>
      ))}
      {matching.length > limit && button(`Show more files (${formatCount(matching.length - limit)} left)`, () => {})}
      {matching.length <= limit && isCut && onMore && button("Read more files", onMore)}
      {hasBulk && !withBulk && button(bulkText(bulk), () => setWithBulk(true))}
    </div>
  );
}
