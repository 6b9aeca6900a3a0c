import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ExecSummary } from "../../client/live.ts";
import { useActions, type Work } from "../history/actions.tsx";
import { Diff } from "../history/diff.tsx";
import { send } from "../routes.ts";
import { useCan } from "../session.ts";
import { formatDuration, plural, printable, printableLines } from "../text.ts";
import { Icon } from "../ui/icon.tsx";
import { Failure } from "../ui/notices.tsx";
import { Row } from "../ui/row.tsx";
import { Output } from "./output.tsx";

/** A command longer than this is also shown whole when its row opens. */
const TITLE_CHARACTERS = 70;

export interface RowState {
  live: boolean;
  undone: boolean;
}

export function UndoButton(props: {
  work: Work;
  summary: string;
  live: boolean;
  children?: string;
}): JSX.Element | null {
  const { undo } = useActions();
  if (!useCan("write")) return null;
  return (
    <button type="button" disabled={!props.live} onClick={() => undo(props.work, props.summary)}>
      <Icon name="undo" />
      {props.children ?? "Undo"}
    </button>
  );
}

export function UndoLabel({ label, live }: { label?: string; live: boolean }): JSX.Element | null {
  if (label === undefined) return null;
  return (
    <UndoButton work={{ label }} summary={label} live={live}>
      {`Undo all of “${printable(label)}”`}
    </UndoButton>
  );
}

interface Props extends RowState {
  exec: ExecSummary;
  /** Of the event that ended it. A running command has none. */
  seq?: number;
  startsOpen: boolean;
}

export function CommandRow({ exec, seq, live, undone, startsOpen }: Props): JSX.Element {
  const { id, command, exitCode, error, durationMs, changeCount = 0 } = exec;
  const [open, setOpen] = useState(startsOpen);
  const [failure, setFailure] = useState<unknown>();
  const canStop = useCan("exec");
  const isRunning = seq === undefined;
  const stop = (): void =>
    void send("POST", `/exec/${encodeURIComponent(id)}/kill`).catch((cause) => {
      setFailure(cause);
      setOpen(true);
    });
  return (
    <Row
      icon={<Icon name={isRunning ? "spinner" : exitCode === 0 ? "check" : "cross"} />}
      tone={isRunning ? "running" : exitCode === 0 ? "good" : "bad"}
      title={<code>{printable(command.replace(/\s*\n\s*/g, " ↵ "))}</code>}
      facts={[
        isRunning ? "running" : exitCode === undefined ? "failed" : exitCode !== 0 && `exit ${exitCode}`,
        changeCount > 0 && plural(changeCount, "change"),
        exec.actor,
        exec.label,
        exec.backend,
        durationMs !== undefined && formatDuration(durationMs),
      ]}
      time={exec.time}
      seq={seq}
      open={open}
      onToggle={setOpen}
      actions={
        <>
          {isRunning && canStop && (
            <button type="button" disabled={!live} onClick={stop}>
              Stop
            </button>
          )}
          {undone && <span class="tag">undone</span>}
          {!undone && changeCount > 0 && <UndoButton work={{ exec: id }} summary={command} live={live} />}
        </>
      }
    >
      {(command.length > TITLE_CHARACTERS || command.includes("\n")) && <pre>{printableLines(command)}</pre>}
      <Output id={id} />
      {(error ?? failure) !== undefined && <Failure error={error ?? failure} />}
      {changeCount > 0 && <Diff heading="Changes" query={{ exec: id }} />}
      {changeCount > 0 && <UndoLabel label={exec.label} live={live} />}
    </Row>
  );
}
