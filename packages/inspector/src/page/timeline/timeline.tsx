/** The log, newest first. A command is one row, which stands for its commits too. */
import { Component, type JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ExecSummary, LiveEvent } from "../../client/live.ts";
import { useIsLive, useProjection, useSession, WINDOW_EVENTS } from "../session.ts";
import { commandText } from "../text.ts";
import { useStore } from "../ui/hooks.ts";
import { Empty, Failure, Pending } from "../ui/notices.tsx";
import type { Commit } from "../ui/paths.tsx";
import { AnchoredList } from "./anchored-list.tsx";
import { CommandRow, type RowState } from "./command-row.tsx";
import { EventRow, isWhole, type Revert } from "./event-row.tsx";
import { RunBox } from "./run-box.tsx";

const PAGE_EVENTS = 200;
/** More than a tall screen holds. */
const SCREEN_ROWS = 50;

type ExecData = Omit<ExecSummary, "command" | "error"> & {
  phase: "start" | "exit";
  command: string | string[];
  error?: string | { message: string };
};

function summaryOf({ exec = "", actor, label, time, data }: LiveEvent): ExecSummary {
  const { command, error, ...rest } = data as ExecData;
  const reason = typeof error === "object" ? error.message : error;
  return { ...rest, id: exec, actor, label, time, command: commandText(command), error: reason };
}

function hasRow({ kind, exec, data }: LiveEvent): boolean {
  if (kind === "commit") return exec === undefined && (data as Commit).changeCount > 0;
  return kind !== "exec" || (data as ExecData).phase === "exit";
}

/** The events that later ones took back: undone work, and snapshots that were deleted. */
function takenBack(newestFirst: LiveEvent[]): Set<LiveEvent> {
  const gone = new Set<string>();
  const found = new Set<LiveEvent>();
  for (const event of newestFirst) {
    const { kind, exec, label, key, data } = event;
    const id = kind === "undo" || kind === "restore" ? (data as Revert).id : exec;
    const names = kind === "snapshot" ? [`snapshot ${key}`] : [id && `exec ${id}`, label && `label ${label}`];
    if (names.some((name) => name && gone.has(name))) found.add(event);
    else if (kind === "undo" && isWhole(data as Revert)) {
      const { request } = data as Revert;
      gone.add(request?.label === undefined ? `exec ${request?.exec}` : `label ${request.label}`);
    }
    if (kind === "snapshot-deleted") gone.add(`snapshot ${key}`);
  }
  return found;
}

type EntryProps = RowState & { event?: LiveEvent; running?: ExecSummary; subject?: string; startsOpen: boolean };

/** An event keeps its identity, so a push draws only the rows that it adds. */
class Entry extends Component<EntryProps> {
  override shouldComponentUpdate(next: EntryProps): boolean {
    return (["event", "running", "subject", "live", "undone"] as const).some((name) => next[name] !== this.props[name]);
  }

  render(): JSX.Element | undefined {
    const { event, running, ...state } = this.props;
    if (event && event.kind !== "exec") return <EventRow {...state} event={event} />;
    const exec = event ? summaryOf(event) : running;
    return exec && <CommandRow {...state} exec={exec} seq={event?.seq} />;
  }
}

export function Timeline(): JSX.Element {
  const log = useSession().client.events;
  const { events, hasOlder, hasNewer, loading } = useStore(log);
  const execs = useProjection("execs");
  const live = useIsLive();
  const list = useRef<AnchoredList>(null);
  const started = useRef(new Set<string>()).current;
  const [error, setError] = useState<unknown>();
  useEffect(() => setError(undefined), [live]);

  const load = (wanted: boolean, page: (count: number) => Promise<void>): void => {
    if (wanted && live && !loading && error === undefined) page(PAGE_EVENTS).catch(setError);
  };
  // A page pushes events out of a full window. Where most events are a command's commits, which have no row, those
  // could be the very rows in view. Then the reader turns the page, with a button.
  const staying = WINDOW_EVENTS - PAGE_EVENTS;
  const isSafe = (kept: LiveEvent[]): boolean => events.length <= staying || kept.filter(hasRow).length >= SCREEN_ROWS;
  const [scrollsOlder, scrollsNewer] = [isSafe(events.slice(0, staying)), isSafe(events.slice(-staying))];
  const turner = (text: string, page: (count: number) => Promise<void>): JSX.Element => (
    <button type="button" class="turn" disabled={!live} onClick={() => load(true, page)}>
      {text}
    </button>
  );
  const toLatest = (): void => {
    setError(undefined);
    list.current?.toTop();
    log.loadLatest().then(() => list.current?.toTop(), setError);
  };

  const shown = events.filter(hasRow).reverse();
  const undone = takenBack(shown);
  const ended = new Map(shown.filter(({ kind }) => kind === "exec").map((event) => [event.exec, event]));
  const running = hasNewer ? [] : (execs?.running ?? []).filter(({ id }) => !ended.has(id)).reverse();
  const entries = [
    ...running.map((exec) => (
      <Entry key={`exec ${exec.id}`} running={exec} live={live} undone={false} startsOpen={started.has(exec.id)} />
    )),
    ...shown.map((event) => {
      const subject = event.kind === "undo" ? ended.get((event.data as Revert).request?.exec) : undefined;
      const isCommand = ended.get(event.exec) === event;
      return (
        <Entry
          key={isCommand ? `exec ${event.exec}` : event.seq}
          event={event}
          subject={subject && summaryOf(subject).command}
          live={live}
          undone={undone.has(event)}
          startsOpen={started.has(event.exec ?? "")}
        />
      );
    }),
  ];

  return (
    <section class="timeline" aria-label="Timeline">
      <RunBox
        onStart={(id) => {
          started.add(id);
          toLatest();
        }}
      />
      {hasNewer && (
        <button type="button" class="primary latest" onClick={toLatest}>
          Jump to the latest
        </button>
      )}
      <AnchoredList
        ref={list}
        atHead={!hasNewer}
        onLeaveTop={log.hold}
        onNearTop={() => load(hasNewer && scrollsNewer, log.loadNewer)}
        onNearBottom={() => load(hasOlder && scrollsOlder, log.loadOlder)}
      >
        {hasNewer && !scrollsNewer && turner("Show newer", log.loadNewer)}
        {entries}
        {hasOlder && !scrollsOlder && turner("Show older", log.loadOlder)}
        {error !== undefined && <Failure error={error} />}
        {error === undefined && (!execs || (hasOlder && scrollsOlder && live)) && <Pending />}
        {execs && !hasOlder && entries.length === 0 && (
          <Empty icon="prompt" title="Nothing has happened yet">
            Commands and changes appear here as they happen. Try <code>echo hello &gt; hello.txt</code> above.
          </Empty>
        )}
      </AnchoredList>
    </section>
  );
}
