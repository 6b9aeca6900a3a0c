/** Undo and restore show what they will take back, and ask again if that has changed by the time of the answer. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { isWithin } from "../path-encoding.ts";
import { get, hasCode, send } from "../routes.ts";
import { formatCount, printable, printableLines } from "../text.ts";
import { Dialog } from "../ui/dialog.tsx";
import { useLoaded } from "../ui/hooks.ts";
import { Pending } from "../ui/notices.tsx";
import { type Change, ChangeList, type Conflict, PathLink } from "../ui/paths.tsx";
import { bulkText } from "./changed-files.tsx";
import { type ChangeSet, FIRST_CHANGES, loadChanges, type Work } from "./changes.ts";

const PREVIEWED_CHANGES = 8;
const OPPOSITES = { added: "deleted", deleted: "added", modified: "modified", renamed: "renamed" } as const;

export interface Reverted {
  id: string;
  /** An event of an earlier release has neither the list nor the count. */
  changes?: Change[];
  changeCount?: number;
  conflicts: Conflict[];
  moreConflicts?: boolean;
  partial?: boolean;
  /** The mounts that did not answer. */
  behind?: unknown[];
}

interface Props {
  onDone(result: Reverted): void;
  onClose(): void;
}

export function LeftAlone(props: Reverted & { isForecast?: boolean }): JSX.Element {
  const { conflicts, moreConflicts, partial, isForecast } = props;
  return (
    <>
      {conflicts.length > 0 && (
        <p>These changed again since, so they {isForecast ? "will be" : "were"} left as they are:</p>
      )}
      <ul class="changes">
        {conflicts.map(({ path, kept }) => (
          <li key={path}>
            <PathLink path={path} />
            {kept !== path && [", now at ", <PathLink key={kept} path={kept} />]}
          </li>
        ))}
        {moreConflicts && <li class="muted">and more</li>}
      </ul>
      {partial && <p>Some of the work was too old to take back, and stays.</p>}
    </>
  );
}

function Summary({ set: { main, bulk }, none, onMore }: { set: ChangeSet; none: string; onMore(): void }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const [withBulk, setWithBulk] = useState(false);
  const hasBulk = bulk.changes.length > 0 || bulk.isCut;
  if (main.changes.length === 0 && !hasBulk) return <p>{none}</p>;
  const changes = withBulk ? [...main.changes, ...bulk.changes] : main.changes;
  const shown = isWhole || withBulk ? changes : changes.slice(0, PREVIEWED_CHANGES);
  const button = (text: string, onClick: () => void): JSX.Element => (
    <button type="button" class="link" onClick={onClick}>
      {text}
    </button>
  );
  return (
    <>
      <p>These changes will be taken back:</p>
      <ChangeList changes={shown} plain />
      {shown.length < changes.length &&
        button(`Show the other ${formatCount(changes.length - shown.length)}`, () => setWhole(true))}
      {shown.length === changes.length && (main.isCut || (withBulk && bulk.isCut)) && button("Read more", onMore)}
      {hasBulk && !withBulk && button(bulkText(bulk), () => setWithBulk(true))}
    </>
  );
}

/** A preview that can be read again. It is `isCurrent` once the latest reading has arrived. */
function usePreview<T>(load: (most: number) => Promise<T>) {
  const [asked, ask] = useState({ most: FIRST_CHANGES, isOutdated: false });
  const { value, error } = useLoaded(async () => ({ asked, preview: await load(asked.most) }), asked);
  return {
    preview: value?.preview,
    error,
    isCurrent: value?.asked === asked,
    isOutdated: asked.isOutdated,
    reload: (): void => ask({ ...asked }),
    outdate: (): void => ask({ ...asked, isOutdated: true }),
    onMore: (): void => ask({ ...asked, most: asked.most * 4 }),
  };
}

const OUTDATED = (
  <p class="banner" role="alert">
    The files changed after you were asked. This is the list now, and it waits for your answer.
  </p>
);

const revision = async (): Promise<number> => (await get<{ rev: number }>("/status")).rev;

type UndoRequest = Work & { paths?: string[]; merge?: boolean };

/** Undefined if the work is too large for one. */
const dryRun = (request: UndoRequest): Promise<(Reverted & { rev: number }) | undefined> =>
  send<Reverted & { rev: number }>("POST", "/undo", { ...request, dryRun: true }).catch((error: unknown) => {
    if (hasCode(error, "E2BIG")) return undefined;
    throw error;
  });

/** The work's own change, from what its undo does. */
const opposite = ({ type, path, from, fileType }: Change): Change =>
  from === undefined ? { type: OPPOSITES[type], path, fileType } : { type, path: from, from: path, fileType };

async function previewUndo(
  request: UndoRequest,
  most: number,
): Promise<{ set: ChangeSet; forecast?: Reverted & { rev: number } }> {
  const { paths, merge: _, ...work } = request;
  const forecast = await dryRun(request);
  const isListed = forecast?.changes?.length === forecast?.changeCount;
  const known = isListed ? forecast?.changes?.map(opposite) : undefined;
  const set = await loadChanges(work, most, known);
  if (known) return { set, forecast };
  // A dry run lists only its first changes, so a long list comes from the diff.
  const stays = new Set(forecast?.conflicts.map(({ path }) => path));
  const goes = ({ path }: Change): boolean => !stays.has(path) && (paths?.some((one) => isWithin(path, one)) ?? true);
  for (const part of [set.main, set.bulk]) part.changes = part.changes.filter(goes);
  return { set, forecast };
}

export function UndoDialog({
  request: given,
  summary,
  onDone,
  onClose,
}: Props & { request: UndoRequest; summary: string }): JSX.Element {
  const [merge, setMerge] = useState(false);
  const request = { ...given, merge };
  const { preview, error, isCurrent, isOutdated, outdate, reload, onMore } = usePreview((most) =>
    previewUndo(request, most),
  );
  const forecast = preview?.forecast;

  async function run(): Promise<void> {
    // The work may have gone on. What others wrote is spared anyway, and the result names it.
    if (forecast && forecast.rev !== (await revision())) {
      const now = await dryRun(request);
      const listed = new Set(forecast.changes?.map(({ path }) => path));
      const hasGrown =
        now?.changes?.some(({ path }) => !listed.has(path)) || (now?.changeCount ?? 0) > (forecast.changeCount ?? 0);
      if (hasGrown) return outdate();
    }
    onDone(await send("POST", "/undo", request));
  }

  const title = request.paths ? "Take back this file?" : "label" in request ? "Undo this whole turn?" : "Undo this?";
  return (
    <Dialog title={title} action={{ label: "Undo", danger: true, disabled: !isCurrent, run }} onClose={onClose}>
      <pre>{printableLines(summary)}</pre>
      {isOutdated && OUTDATED}
      {preview ? (
        <Summary set={preview.set} none="There is nothing to take back." onMore={onMore} />
      ) : (
        <Pending error={error} />
      )}
      {forecast && forecast.conflicts.length > 0 && <LeftAlone {...forecast} isForecast />}
      {(merge || Boolean(forecast?.conflicts.length)) && (
        <label class="choice">
          <input
            type="checkbox"
            checked={merge}
            onChange={() => {
              setMerge(!merge);
              reload();
            }}
          />
          Take back its lines from files that others have edited since
        </label>
      )}
      <p class="muted">Other work stays. An undo can be undone from the timeline.</p>
    </Dialog>
  );
}

export function RestoreDialog({ name, onDone, onClose }: Props & { name: string }): JSX.Element {
  // The revision is read first, so that it is never newer than the list.
  const { preview, error, isCurrent, isOutdated, outdate, onMore } = usePreview(async (most) => ({
    rev: await revision(),
    set: await loadChanges({ from: name }, most),
  }));

  async function run(form: FormData): Promise<void> {
    try {
      onDone(await send("POST", "/restore", { to: name, ifRev: form.has("anyway") ? undefined : preview?.rev }));
    } catch (cause) {
      if (!hasCode(cause, "ESTALE")) throw cause;
      outdate();
    }
  }

  const action = { label: "Restore", danger: true, disabled: !isCurrent, run };
  return (
    <Dialog title={`Restore “${printable(name)}”?`} action={action} onClose={onClose}>
      {isOutdated && OUTDATED}
      {preview ? (
        <Summary set={preview.set} none="Nothing has changed since." onMore={onMore} />
      ) : (
        <Pending error={error} />
      )}
      {/* Beside a writer that never rests, no list would stay true for long enough. */}
      {isOutdated && (
        <label class="choice">
          <input type="checkbox" name="anyway" /> Also take back whatever is written before I answer
        </label>
      )}
      <p class="muted">A restore can be undone from the timeline.</p>
    </Dialog>
  );
}
