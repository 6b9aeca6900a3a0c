import type { JSX } from "preact";
import type { ReplicaSummary } from "../../client/live.ts";
import { useIsLive, useProjection } from "../session.ts";
import { formatTime, plural, printable } from "../text.ts";
import { Empty, Pending } from "../ui/notices.tsx";

function Lag({ cursor, lag }: ReplicaSummary): JSX.Element {
  if (!useIsLive()) return <span class="tag">unknown</span>;
  if (cursor === null) return <span class="tag">starting</span>;
  return <span class={lag ? "tag warn" : "tag good"}>{lag ? `${plural(lag, "revision")} behind` : "up to date"}</span>;
}

export function Replicas(): JSX.Element {
  const replicas = useProjection("replicas");
  if (!replicas) return <Pending />;
  if (replicas.length === 0) {
    return (
      <Empty icon="server" title="No replica is attached">
        Each mount of this workspace is a replica. Make one with <code>dws mount DIR</code>.
      </Empty>
    );
  }
  return (
    <section class="scroller sheet" aria-label="Replicas">
      <p class="muted">Each mount of this workspace, and how far it is behind the latest revision.</p>
      <table>
        <thead>
          <tr>
            <th>Backend</th>
            <th>Host</th>
            <th>Driver</th>
            <th>Lag</th>
            <th class="number">Revision</th>
            <th class="number">Connected</th>
          </tr>
        </thead>
        <tbody>
          {replicas.map((replica) => (
            <tr key={replica.replica}>
              <td>{replica.backend ? <b>{printable(replica.backend)}</b> : <span class="muted">mount only</span>}</td>
              <td data-name="Host">{printable(replica.host)}</td>
              <td data-name="Driver">{printable(replica.driver)}</td>
              <td>
                <Lag {...replica} />
              </td>
              <td class="number" data-name="Revision">
                {replica.cursor}
              </td>
              <td class="number muted" data-name="Connected">
                {formatTime(replica.since)}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
