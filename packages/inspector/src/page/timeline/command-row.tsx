import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ExecSummary } from "../../client/live.ts";
import { Diff } from "../history/diff.tsx";
import { send } from "../routes.ts";
import { useCan } from "../session.ts";
import { formatDuration, plural, printable, printableLines, startOf } from "../text.ts";
import { Icon } from "../ui/icon.tsx";
import { Failure } from "../ui/notices.tsx";
import { Row } from "../ui/row.tsx";
import { Output } from "./output.tsx";
import { type RowState, UndoButton } from "./undo-button.tsx";

/** A longer command is cut in its row, and whole when that opens. */
const TITLE_CHARACTERS = 160;

export function commandTitle(command: string): string {
  const start = printable(startOf(command, TITLE_CHARACTERS).replace(/\s*\n\s*/g, " ↵ "));
  return command.length > TITLE_CHARACTERS ? `${start}…` : start;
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
      title={<code>{commandTitle(command)}</code>}
      facts={[
        isRunning ? "running" : exitCode === undefined ? "failed" : exitCode !== 0 && `exit ${exitCode}`,
        changeCount > 0 && plural(changeCount, "change"),
        exec.actor,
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
          {changeCount > 0 && <UndoButton work={{ exec: id }} summary={command} live={live} undone={undone} />}
        </>
      }
    >
      {(command.length > TITLE_CHARACTERS || command.includes("\n")) && <pre>{printableLines(command)}</pre>}
      <Output id={id} isRunning={isRunning} />
      {(error ?? failure) !== undefined && <Failure error={error ?? failure} />}
      {changeCount > 0 && <Diff heading="Changes" query={{ exec: id }} summary={command} undone={undone} />}
    </Row>
  );
}
