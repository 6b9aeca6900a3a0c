/** Snapshot, undo and restore: each asks first, and then tells of what it had to leave alone. */
import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { send } from "../routes.ts";
import { plural, printable } from "../text.ts";
import { Dialog } from "../ui/dialog.tsx";
import type { Work } from "./changes.ts";
import { LeftAlone, RestoreDialog, type Reverted, UndoDialog } from "./revert-dialogs.tsx";

interface HistoryActions {
  snapshot(): void;
  undo(work: Work, summary: string, paths?: string[]): void;
  restore(name: string): void;
  remove(name: string): void;
}

const Context = createContext<HistoryActions | undefined>(undefined);

export function useActions(): HistoryActions {
  const actions = useContext(Context);
  if (!actions) throw new Error("a view was drawn outside <Actions>");
  return actions;
}

function actionsOf(show: (dialog?: JSX.Element) => void): HistoryActions {
  const onClose = (): void => show();

  function report(verb: string, result: Reverted): void {
    const { conflicts, changeCount, behind } = result;
    const outcome = changeCount === 0 ? "Nothing was taken back" : verb;
    const title = conflicts.length > 0 ? `${outcome}, with ${plural(conflicts.length, "conflict")}` : outcome;
    const dialog = (
      <Dialog key="report" title={title} onClose={onClose}>
        <LeftAlone {...result} />
        {behind && <p>{plural(behind.length, "mount")} did not answer. What was written there may still arrive.</p>}
      </Dialog>
    );
    show(conflicts.length > 0 || changeCount === 0 || behind ? dialog : undefined);
  }

  return {
    snapshot() {
      const run = (form: FormData): Promise<void> =>
        send("POST", "/snapshots", { name: form.get("name") }).then(onClose);
      show(
        <Dialog title="Take a snapshot" action={{ label: "Take snapshot", run }} onClose={onClose}>
          <p>A snapshot keeps the whole tree as it is now, until you delete it.</p>
          <label>
            Name
            <input name="name" required maxLength={255} autocomplete="off" placeholder="before-refactor" />
          </label>
        </Dialog>,
      );
    },
    undo(work, summary, paths) {
      const onDone = (result: Reverted): void => report("Undone", result);
      show(<UndoDialog request={{ ...work, paths }} summary={summary} onDone={onDone} onClose={onClose} />);
    },
    restore(name) {
      show(<RestoreDialog name={name} onDone={(result) => report("Restored", result)} onClose={onClose} />);
    },
    remove(name) {
      const run = (): Promise<void> => send("DELETE", `/snapshots/${encodeURIComponent(name)}`).then(onClose);
      const action = { label: "Delete", danger: true, run };
      show(
        <Dialog title={`Delete “${printable(name)}”?`} action={action} onClose={onClose}>
          <p>The files stay as they are, but they can no longer be restored to this snapshot.</p>
        </Dialog>,
      );
    },
  };
}

export function Actions({ children }: { children: ComponentChildren }): JSX.Element {
  const [dialog, setDialog] = useState<JSX.Element>();
  return (
    <Context.Provider value={useMemo(() => actionsOf(setDialog), [])}>
      {children}
      {dialog}
    </Context.Provider>
  );
}
