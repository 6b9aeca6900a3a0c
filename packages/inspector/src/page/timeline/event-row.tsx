/** A row for each kind of event but commands. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { LiveEvent } from "../../client/live.ts";
import { useActions } from "../history/actions.tsx";
import { Diff } from "../history/diff.tsx";
import { LeftAlone } from "../history/revert-dialogs.tsx";
import { parentOf } from "../path-encoding.ts";
import { useCan } from "../session.ts";
import { formatCount, plural, printable, printableLines, shortPath, startOf } from "../text.ts";
import { Icon } from "../ui/icon.tsx";
import { ChangeList, type Conflict, PathLink } from "../ui/paths.tsx";
import { Row } from "../ui/row.tsx";
import { captionOf } from "./captions.ts";
import { commandTitle } from "./command-row.tsx";
import type { Writes } from "./folding.ts";
import type { Revert } from "./steps.ts";
import { type RowState, UndoButton } from "./undo-button.tsx";

const DATA_CHARACTERS = 20_000;
const NAMED_FILES = 3;
const VERBS = { added: "Added", modified: "Changed", deleted: "Deleted", renamed: "Moved" };

interface Props extends RowState {
  event: LiveEvent;
  /** The id under which it changed files. */
  exec?: string;
  /** Of an undo: the command that it took back, if that is known. */
  subject?: string;
}

function pointText(point: unknown): string {
  if (typeof point === "string") return point;
  const { before, after } = Object(point) as Record<string, { exec?: string; label?: string } | undefined>;
  const work = before ?? after;
  return work ? `${before ? "before" : "after"} ${work.label ?? work.exec}` : "an earlier state";
}

function revertTitle(
  kind: string,
  { request = {}, changeCount, remaining, conflicts }: Revert,
  subject?: string,
): string {
  const { from, to, path, label, paths = [], pathCount = 0 } = request;
  if (kind === "dws.merge") return `Merged ${remaining || pathCount > 0 ? "part of " : ""}${from}`;
  if (kind === "restore") return `Restored ${path === undefined ? "the tree" : shortPath(path)} to ${pointText(to)}`;
  const work = label === undefined ? (subject === undefined ? "earlier work" : commandTitle(subject)) : `“${label}”`;
  if (changeCount === 0) return `Took nothing back from ${work}`;
  if (pathCount > 0)
    return `Took back ${pathCount === 1 ? shortPath(paths[0] ?? "") : plural(pathCount, "path")} from ${work}`;
  return `${remaining || conflicts.length > 0 ? "Undid part of" : "Undid"} ${work}`;
}

function writesTitle({ changes, changeCount }: Writes): string {
  const folders = new Set(changes.map(({ path }) => parentOf(path)));
  const files = changes.filter(({ path }) => !folders.has(path));
  const named = files.slice(-NAMED_FILES).reverse();
  const [type = "modified", other] = new Set(changes.map((change) => change.type));
  const others = changeCount - (changes.length - files.length) - named.length;
  const rest = others > 0 ? ` and ${Number.isFinite(others) ? formatCount(others) : "many"} more` : "";
  return `${VERBS[other ? "modified" : type]} ${named.map(({ path }) => shortPath(path)).join(", ")}${rest}`;
}

function Data({ data }: { data: unknown }): JSX.Element {
  const text = JSON.stringify(data ?? null, null, 2);
  const cut = text.length > DATA_CHARACTERS && "\n… GET /events has the rest.";
  return (
    <pre>
      {printableLines(startOf(text, DATA_CHARACTERS))}
      {cut}
    </pre>
  );
}

export function EventRow({ event, exec, live, undone, subject }: Props): JSX.Element {
  const { seq, time, kind, actor, data } = event;
  const { restore } = useActions();
  const canWrite = useCan("write");
  const [open, onToggle] = useState(false);
  const row = { seq, time, facts: [actor] };
  /** What a row that opens has, with Undo if it changed files under an id. */
  const opening = (title: string) => ({
    ...row,
    title: printable(title),
    open,
    onToggle,
    actions: exec !== undefined && <UndoButton work={{ exec }} summary={title} live={live} undone={undone} />,
  });
  const diff = (summary: string): JSX.Element | false =>
    exec !== undefined && <Diff heading="Changes" query={{ exec }} summary={summary} undone={undone} />;

  if (kind === "commit") {
    const writes = data as Writes;
    const title = writesTitle(writes);
    const facts = [writes.commits > 1 && plural(writes.commits, "write"), actor];
    return (
      <Row {...opening(title)} icon={<Icon name="pencil" />} facts={facts}>
        {diff(title) || <ChangeList changes={writes.changes} count={writes.changeCount} />}
      </Row>
    );
  }
  if (kind === "conflict") {
    const { path, kept } = data as Conflict;
    const title = ["Conflict on ", <PathLink key="path" path={path} />];
    const facts = [kept !== path && `kept as ${shortPath(kept)}`, actor];
    return <Row {...row} icon={<Icon name="warning" />} tone="warn" title={title} facts={facts} />;
  }
  if (kind === "snapshot" || kind === "snapshot-deleted") {
    const { name } = data as { name: string };
    const title = [kind === "snapshot" ? "Snapshot " : "Deleted snapshot ", <b key="name">{printable(name)}</b>];
    const actions = kind === "snapshot" && !undone && canWrite && (
      <button type="button" disabled={!live} onClick={() => restore(name)}>
        Restore
      </button>
    );
    return <Row {...row} icon={<Icon name="flag" />} tone="accent" title={title} actions={actions} />;
  }
  if (kind === "undo" || kind === "restore" || kind === "dws.merge") {
    const revert = data as Revert;
    const { conflicts, partial, changeCount = 0 } = revert;
    const title = revertTitle(kind, revert, subject);
    const facts = [
      changeCount > 0 && plural(changeCount, "change"),
      conflicts.length > 0 && plural(conflicts.length, "conflict"),
      actor,
    ];
    return (
      <Row
        {...opening(title)}
        icon={<Icon name={kind === "dws.merge" ? "fork" : "undo"} />}
        tone={conflicts.length > 0 ? "warn" : "accent"}
        facts={facts}
      >
        {(conflicts.length > 0 || partial) && <LeftAlone {...revert} />}
        {diff(title) || <p class="note">No changes.</p>}
      </Row>
    );
  }
  const { icon, title, detail } = captionOf(event);
  return (
    <Row {...opening(title)} icon={<Icon name={icon} />} facts={[detail, actor]}>
      {diff(title) || <Data data={data} />}
    </Row>
  );
}
