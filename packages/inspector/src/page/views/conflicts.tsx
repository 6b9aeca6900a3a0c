import type { JSX } from "preact";
import type { LiveEvent } from "../../client/live.ts";
import { get } from "../routes.ts";
import { useIsLive, useProjection } from "../session.ts";
import { formatCount, formatTime, printable } from "../text.ts";
import { useLoaded } from "../ui/hooks.ts";
import { Empty, Pending } from "../ui/notices.tsx";
import { type Conflict, PathLink } from "../ui/paths.tsx";

const LATEST = { kind: "conflict", reverse: "true", limit: 200 };

export function Conflicts(): JSX.Element {
  const count = useProjection("conflicts")?.count;
  const load = (): Promise<{ events: LiveEvent<Conflict>[] }> => get("/events", LATEST);
  const { value, error } = useLoaded(load, `${useIsLive()} ${count}`);
  if (!value) return <Pending error={error} />;
  if (value.events.length === 0) {
    return (
      <Empty icon="check" title="No conflicts">
        When two writers change one file at once, both versions are kept, and listed here.
      </Empty>
    );
  }
  return (
    <section class="scroller sheet" aria-label="Conflicts">
      <p class="muted">Two writers changed these at once. Compare the versions, keep one, and delete the other.</p>
      <table>
        <thead>
          <tr>
            <th>Path</th>
            <th>Kept at</th>
            <th>Why</th>
            <th class="number">Time</th>
          </tr>
        </thead>
        <tbody>
          {value.events.map(({ seq, time, data: { path, kept, reason } }) => (
            <tr key={seq}>
              <td>
                <PathLink path={path} />
              </td>
              <td>
                <PathLink path={kept} />
              </td>
              <td>{printable(reason ?? "")}</td>
              <td class="number muted">{formatTime(time)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {count !== undefined && count > value.events.length && (
        <p class="muted">
          These are the latest {value.events.length} of {formatCount(count)}.
        </p>
      )}
    </section>
  );
}
