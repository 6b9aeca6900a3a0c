/** A row for each kind of event but commands. */

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { LiveEvent } from "../../client/live.ts";
import { LeftAlone, type Reverted, useActions } from "../history/actions.tsx";
import { Diff } from "../history/diff.tsx";
import { useCan } from "../session.ts";
import { plural, printable, printableLines, shortPath } from "../text.ts";
import { Icon } from "../ui/icon.tsx";
import { ChangeList, type Commit, type Conflict, PathLink } from "../ui/paths.tsx";
import { Row } from "../ui/row.tsx";
import { captionOf } from "./captions.ts";
import { type RowState, UndoButton, UndoLabel } from "./command-row.tsx";

const DATA_CHARACTERS = 20_000;
const VERBS = { added: "Added", modified: "Changed", deleted: "Deleted", renamed: "Moved" };

export interface Revert extends Reverted {
  request?: { exec?: string; label?: string; to?: unknown };
  remaining?: boolean;
}

interface Props extends RowState {
  event: LiveEvent;
  /** Of an undo: the command that it took back, if that is known. */
  subject?: string;
}

/** Whether the work counts as undone afterwards. */
export const isWhole = ({ remaining, changeCount, conflicts }: Revert): boolean =>
  !remaining && (changeCount !== 0 || conflicts.length === 0);

function undoVerb({ remaining, changeCount }: Revert): string {
  if (changeCount === 0) return "Took nothing back from";
  return remaining ? "Undid part of" : "Undid";
}

function revertTitle(kind: string, revert: Revert, subject?: string): string {
  const { request } = revert;
  if (kind === "restore") return `Restored ${typeof request?.to === "string" ? request.to : "an earlier state"}`;
  return `${undoVerb(revert)} ${request?.label === undefined ? (subject ?? "earlier work") : `all of “${request.label}”`}`;
}

export function EventRow({ event, live, undone, subject }: Props): JSX.Element {
  const { seq, time, kind, actor, label, data } = event;
  const { restore } = useActions();
  const canWrite = useCan("write");
  const [open, onToggle] = useState(false);
  const row = { seq, time, facts: [actor, label] };

  if (kind === "commit") {
    const { changes, changeCount } = data as Commit;
    const last = changes.at(-1);
    const title = last ? [`${VERBS[last.type]} `, <code key="path">{shortPath(last.path)}</code>] : "Changed times";
    const facts = [changeCount > 1 && `and ${plural(changeCount - 1, "other")}`, ...row.facts];
    return (
      <Row {...row} icon={<Icon name="pencil" />} title={title} facts={facts} open={open} onToggle={onToggle}>
        <ChangeList changes={changes} count={changeCount} />
        <UndoLabel label={label} live={live} />
      </Row>
    );
  }
  if (kind === "conflict") {
    const { path, kept } = data as Conflict;
    const title = ["Conflict on ", <PathLink key="path" path={path} />];
    const facts = [kept !== path && `see ${shortPath(kept)}`, ...row.facts];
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
  if (kind === "undo" || kind === "restore") {
    const revert = data as Revert;
    const { id, conflicts } = revert;
    const title = printable(revertTitle(kind, revert, subject));
    return (
      <Row
        {...row}
        icon={<Icon name="undo" />}
        tone={conflicts.length > 0 ? "warn" : "accent"}
        title={
          subject === undefined ? title : [`${undoVerb(revert)} `, <code key="command">{printable(subject)}</code>]
        }
        facts={[conflicts.length > 0 && plural(conflicts.length, "conflict"), ...row.facts]}
        actions={
          undone ? <span class="tag">undone</span> : <UndoButton work={{ exec: id }} summary={title} live={live} />
        }
        open={open}
        onToggle={onToggle}
      >
        {(conflicts.length > 0 || revert.partial) && <LeftAlone {...revert} />}
        <Diff heading="Changes" query={{ exec: id, own: "true" }} />
      </Row>
    );
  }
  const { icon, title, detail } = captionOf(event);
  return (
    <Row
      {...row}
      icon={<Icon name={icon} />}
      title={printable(title)}
      facts={[detail, ...row.facts]}
      open={open}
      onToggle={onToggle}
    >
      {open && <pre>{printableLines(JSON.stringify(data ?? null, null, 2).slice(0, DATA_CHARACTERS))}</pre>}
    </Row>
  );
}
