/** What some work changed, or what has changed since a snapshot. */
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { LiveEvent } from "../../client/live.ts";
import { hasCode } from "../routes.ts";
import { useCan, useEventCount, useIsLive } from "../session.ts";
import { shortPath } from "../text.ts";
import { useLoaded } from "../ui/hooks.ts";
import { Pending } from "../ui/notices.tsx";
import type { Change } from "../ui/paths.tsx";
import { useActions } from "./actions.tsx";
import { ChangedFiles } from "./changed-files.tsx";
import { FIRST_CHANGES, loadChanges, patchReader, type Subject } from "./changes.ts";

export interface Undone {
  /** Nothing of the work stands. */
  isWhole: boolean;
  paths: ReadonlySet<string>;
}

interface Props {
  heading: string;
  query: Subject;
  /** With it, each file can be undone. It names the work in the dialog. */
  summary?: string;
  undone?: Undone;
}

const isBy = (subject: Subject, { exec, label }: LiveEvent): boolean =>
  "exec" in subject ? exec === subject.exec : "from" in subject || label === subject.label;

export function Diff({ heading, query, summary, undone }: Props): JSX.Element {
  const { undo } = useActions();
  const live = useIsLive();
  const canWrite = useCan("write");
  const [{ most, round }, setWanted] = useState({ most: FIRST_CHANGES, round: 0 });
  const commits = useRef(0);
  commits.current = useEventCount((event) => event.kind === "commit" && isBy(query, event));
  const { value, error } = useLoaded(async () => {
    const seen = commits.current;
    const set = await loadChanges(query, most);
    return { set, seen, readPatch: patchReader(query, set) };
  }, round);
  if (hasCode(error, "ESTALE")) return <p class="note">These changes are too old to show.</p>;
  if (!value) return <Pending error={error} />;

  const controls = ({ path }: Change): JSX.Element | undefined => {
    if ("from" in query || summary === undefined) return undefined;
    if (!canWrite || undone?.isWhole) return undefined;
    const isUndone = undone?.paths.has(path);
    // It stays, so that the focus has somewhere to come back to.
    return (
      <button
        type="button"
        aria-label={`Take back ${shortPath(path)}`}
        aria-keyshortcuts="u"
        aria-disabled={!live}
        onClick={() => live && undo(query, summary, [path])}
        class={isUndone ? "quiet muted" : undefined}
      >
        {isUndone ? "Taken back" : "Take back"}
      </button>
    );
  };
  return (
    <>
      {/* What is being read does not change under the reader. */}
      {value.seen !== commits.current && (
        <p class="banner toolbar">
          <span>More has changed since this was read.</span>
          <button type="button" onClick={() => setWanted({ most, round: round + 1 })}>
            Refresh
          </button>
        </p>
      )}
      <ChangedFiles
        {...value}
        heading={heading}
        controls={controls}
        onMore={() => setWanted({ most: most * 4, round: round + 1 })}
      />
    </>
  );
}
