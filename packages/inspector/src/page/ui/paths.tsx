import type { JSX } from "preact";
import { encodePath } from "../path-encoding.ts";
import { formatCount, shortPath } from "../text.ts";

export interface Change {
  path: string;
  type: "added" | "modified" | "deleted" | "renamed";
  from?: string;
}

/** A commit event's data. It lists only the first changes. */
export interface Commit {
  changes: Change[];
  changeCount: number;
}

export interface Conflict {
  path: string;
  kept: string;
  reason?: string;
}

export const fileHash = (path: string): string => `#file${encodePath(path)}`;

export function PathLink({ path }: { path: string }): JSX.Element {
  return (
    <a class="path" href={fileHash(path)}>
      {shortPath(path)}
    </a>
  );
}

export function ChangeName({ change: { type, path, from } }: { change: Change }): JSX.Element {
  return (
    <span class="change">
      <abbr class={type} title={type}>
        {type.charAt(0).toUpperCase()}
      </abbr>
      {from !== undefined && <span class="path">{shortPath(from)} →</span>}
      {type === "deleted" ? <span class="path">{shortPath(path)}</span> : <PathLink path={path} />}
    </span>
  );
}

export function ChangeList({ changes, count }: { changes: Change[]; count: number }): JSX.Element {
  return (
    <ul class="changes">
      {changes.map((change) => (
        <li key={change.type + change.path}>
          <ChangeName change={change} />
        </li>
      ))}
      {count > changes.length && (
        <li class="muted">and {Number.isFinite(count) ? formatCount(count - changes.length) : "many"} more</li>
      )}
    </ul>
  );
}
