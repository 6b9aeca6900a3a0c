/** Snapshot, undo and restore: each asks first, and then tells of what it had to leave alone. */
import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { get, send } from "../routes.ts";
import { plural, printable, printableLines } from "../text.ts";
import { Dialog } from "../ui/dialog.tsx";
import { useLoaded } from "../ui/hooks.ts";
import { Pending } from "../ui/notices.tsx";
import { ChangeList, type Conflict, PathLink } from "../ui/paths.tsx";
import type { DiffPage, DiffQuery } from "./diff.tsx";

const PREVIEWED_CHANGES = 8;

export type Work = { exec: string } | { label: string };

export interface Reverted {
  id: string;
  /** An event of an earlier release has no count. */
  changeCount?: number;
  conflicts: Conflict[];
  moreConflicts?: boolean;
  partial?: boolean;
}

interface HistoryActions {
  snapshot(): void;
  undo(work: Work, summary: string): void;
  restore(name: string): void;
  remove(name: string): void;
}

const Context = createContext<HistoryActions | undefined>(undefined);

export function useActions(): HistoryActions {
  const actions = useContext(Context);
  if (!actions) throw new Error("a view was drawn outside <Actions>");
  return actions;
}

export function LeftAlone({ conflicts, moreConflicts, partial }: Reverted): JSX.Element {
  return (
    <>
      {conflicts.length > 0 && <p>These changed again since, so they were left as they are:</p>}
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

function Preview({ query, lead, none }: { query: DiffQuery; lead: string; none: string }): JSX.Element {
  const { value, error } = useLoaded(() => get<DiffPage>("/diff", query), 0);
  if (!value) return <Pending error={error} />;
  const { changes, cursor } = value;
  if (changes.length === 0) return <p>{cursor ? "" : none}</p>;
  return (
    <>
      <p>{lead}</p>
      <div inert>
        <ChangeList changes={changes.slice(0, PREVIEWED_CHANGES)} count={cursor ? Infinity : changes.length} />
      </div>
    </>
  );
}

function actionsOf(show: (dialog?: JSX.Element) => void): HistoryActions {
  const onClose = (): void => show();

  function report(verb: string, result: Reverted): void {
    const { conflicts, changeCount } = result;
    const outcome = changeCount === 0 ? "Nothing was taken back" : verb;
    const title = conflicts.length > 0 ? `${outcome}, with ${plural(conflicts.length, "conflict")}` : outcome;
    const dialog = (
      <Dialog key="report" title={title} onClose={onClose}>
        <LeftAlone {...result} />
      </Dialog>
    );
    show(conflicts.length > 0 || changeCount === 0 ? dialog : undefined);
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
    undo(work, summary) {
      const run = async (): Promise<void> => report("Undone", await send("POST", "/undo", work));
      const title = "label" in work ? "Undo all work under this label?" : "Undo this?";
      show(
        <Dialog title={title} action={{ label: "Undo", danger: true, run }} onClose={onClose}>
          <pre>{printableLines(summary)}</pre>
          <Preview
            query={{ ...work, own: "true" }}
            lead="These changes will be taken back:"
            none="It changed nothing."
          />
          <p class="muted">Other work stays, and so does a file that has changed again since.</p>
        </Dialog>,
      );
    },
    restore(name) {
      const run = async (): Promise<void> => report("Restored", await send("POST", "/restore", { to: name }));
      const action = { label: "Restore", danger: true, run };
      show(
        <Dialog title={`Restore “${printable(name)}”?`} action={action} onClose={onClose}>
          <Preview query={{ from: name }} lead="These changes will be taken back:" none="Nothing has changed since." />
          <p class="muted">A restore can be undone from the timeline.</p>
        </Dialog>,
      );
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
