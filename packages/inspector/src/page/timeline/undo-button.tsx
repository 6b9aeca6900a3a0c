import type { JSX } from "preact";
import { useActions } from "../history/actions.tsx";
import type { Work } from "../history/changes.ts";
import type { Undone } from "../history/diff.tsx";
import { useCan } from "../session.ts";
import { Icon } from "../ui/icon.tsx";

export interface RowState {
  live: boolean;
  undone?: Undone;
}

/** It stays for as long as any of the work does. */
export function UndoButton({ work, summary, live, undone }: RowState & { work: Work; summary: string }): JSX.Element {
  const { undo } = useActions();
  const canWrite = useCan("write");
  if (undone?.isWhole) return <span class="tag">undone</span>;
  return (
    <>
      {undone && <span class="tag">partly taken back</span>}
      {canWrite && (
        <button type="button" disabled={!live} onClick={() => undo(work, summary)}>
          <Icon name="undo" />
          {"label" in work ? "Undo turn" : "Undo"}
        </button>
      )}
    </>
  );
}
