import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get } from "../routes.ts";
import { useCan, useEventCount, useIsLive } from "../session.ts";
import { printable } from "../text.ts";
import { useLoaded } from "../ui/hooks.ts";
import { Icon } from "../ui/icon.tsx";
import { Empty, Pending } from "../ui/notices.tsx";
import { Row } from "../ui/row.tsx";
import { useActions } from "./actions.tsx";
import { Diff } from "./diff.tsx";

const PAGE = 1000;

interface Snapshot {
  name: string;
  rev: number;
  time: number;
  actor?: string;
}

async function listSnapshots(after?: string): Promise<Snapshot[]> {
  const { snapshots } = await get<{ snapshots: Snapshot[] }>("/snapshots", { after, limit: PAGE });
  return snapshots.length < PAGE ? snapshots : [...snapshots, ...(await listSnapshots(snapshots.at(-1)?.name))];
}

function SnapshotRow({ name, rev, time, actor }: Snapshot): JSX.Element {
  const { restore, remove } = useActions();
  const disabled = !useIsLive();
  const [open, setOpen] = useState(false);
  return (
    <Row
      icon={<Icon name="flag" />}
      tone="accent"
      title={<strong>{printable(name)}</strong>}
      facts={[actor, `revision ${rev}`]}
      time={time}
      open={open}
      onToggle={setOpen}
      actions={
        useCan("write") && (
          <>
            <button type="button" disabled={disabled} onClick={() => restore(name)}>
              Restore
            </button>
            <button type="button" class="quiet" disabled={disabled} onClick={() => remove(name)}>
              Delete
            </button>
          </>
        )
      }
    >
      <Diff heading="Changes since" query={{ from: name }} />
    </Row>
  );
}

export function Snapshots(): JSX.Element {
  const version = useEventCount(({ kind }) => kind.startsWith("snapshot"));
  const { value, error } = useLoaded(() => listSnapshots(), version);
  if (!value) return <Pending error={error} />;
  if (value.length === 0) {
    return (
      <Empty icon="flag" title="No snapshots">
        Take one with the Snapshot button, to compare with or go back to later.
      </Empty>
    );
  }
  return (
    <section class="scroller" aria-label="Snapshots">
      {value
        .toSorted((a, b) => b.time - a.time)
        .map((snapshot) => (
          <SnapshotRow key={snapshot.name} {...snapshot} />
        ))}
    </section>
  );
}
