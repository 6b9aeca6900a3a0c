/** The log, newest first and gathered by turn. A command is one row, which stands for its commits too. */
import { Component, type JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ClientError } from "../../client/live.ts";
import { RETRY_MS } from "../routes.ts";
import { useIsLive, useProjection, useSession } from "../session.ts";
import { useStore } from "../ui/hooks.ts";
import { Empty, Failure, Pending } from "../ui/notices.tsx";
import { AnchoredList } from "./anchored-list.tsx";
import { CommandRow } from "./command-row.tsx";
import { EventRow } from "./event-row.tsx";
import { RunBox } from "./run-box.tsx";
import { byTurn, type Step, stepsOf, summaryOf } from "./steps.ts";
import { TurnGroup } from "./turn.tsx";

const PAGE_ROWS = 200;

type EntryProps = Omit<Step, "key"> & { live: boolean; startsOpen: boolean };

/** An event keeps its identity, so a push draws only the rows that it adds. */
class Entry extends Component<EntryProps> {
  override shouldComponentUpdate(next: EntryProps): boolean {
    const names = ["event", "running", "exec", "subject", "live", "undone"] as const;
    return names.some((name) => next[name] !== this.props[name]);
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
  const isRefusal = error instanceof ClientError && error.status < 500 && error.code !== "EPROTO";
  // With the error gone, the list asks for its page again.
  useEffect(() => {
    const timer = isRefusal ? undefined : setTimeout(() => setError(undefined), RETRY_MS);
    return () => clearTimeout(timer);
  }, [error]);

  const load = (wanted: boolean, page: (count: number) => Promise<void>): void => {
    if (wanted && live && !loading && error === undefined) page(PAGE_ROWS).catch(setError);
  };
  const toLatest = (): void => {
    setError(undefined);
    list.current?.toTop();
    log.loadLatest().then(() => list.current?.toTop(), setError);
  };

  const entry = ({ key, ...step }: Step): JSX.Element => (
    <Entry key={key} {...step} live={live} startsOpen={started.has(step.running?.id ?? step.event?.exec ?? "")} />
  );
  const entries = byTurn(stepsOf(events, hasNewer ? [] : (execs?.running ?? []))).map((item) =>
    "steps" in item ? (
      <TurnGroup key={`turn ${item.label}`} {...item} live={live}>
        {item.steps.map(entry)}
      </TurnGroup>
    ) : (
      entry(item)
    ),
  );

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
        onNearTop={() => load(hasNewer, log.loadNewer)}
        onNearBottom={() => load(hasOlder, log.loadOlder)}
      >
        {entries}
        {isRefusal ? <Failure error={error} /> : (!execs || (hasOlder && live)) && <Pending />}
        {execs && !hasOlder && entries.length === 0 && (
          <Empty icon="prompt" title="Nothing has happened yet">
            Commands and changes appear here as they happen. Try <code>echo hello &gt; hello.txt</code> above.
          </Empty>
        )}
      </AnchoredList>
    </section>
  );
}
