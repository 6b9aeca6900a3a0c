import type { JSX } from "preact";
import { useSession } from "../session.ts";
import { formatTime, printable, shortPath } from "../text.ts";
import { useStore } from "../ui/hooks.ts";
import { Empty, Pending } from "../ui/notices.tsx";
import { PathLink } from "../ui/paths.tsx";
import { LATEST_CONFLICTS } from "./open-conflicts.ts";

export function Conflicts(): JSX.Element {
  const { open, hasOlder, error } = useStore(useSession().conflicts);
  if (!open) return <Pending error={error} />;
  if (open.length === 0 && !hasOlder) {
    return (
      <Empty icon="check" title="No conflicts">
        When two writers change one file at once, both versions are kept, and listed here.
      </Empty>
    );
  }
  return (
    <section class="scroller sheet" aria-label="Conflicts">
      <p class="muted">Two writers changed these at once. Compare the versions, keep one, and delete the copy.</p>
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
          {open.map(({ seq, time, path, kept, reason, hasPath }) => (
            <tr key={seq}>
              <td>{hasPath ? <PathLink path={path} /> : <span class="path">{shortPath(path)}</span>}</td>
              <td data-name="Kept at">
                <PathLink path={kept} />
              </td>
              <td>{printable(reason ?? "")}</td>
              <td class="number muted">{formatTime(time)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {hasOlder && <p class="muted">Only the latest {LATEST_CONFLICTS} conflicts were looked at.</p>}
    </section>
  );
}
