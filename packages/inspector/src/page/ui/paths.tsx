import type { JSX } from "preact";
import { encodePath } from "../path-encoding.ts";
import { formatCount, shortPath } from "../text.ts";

export interface Change {
  path: string;
  type: "added" | "modified" | "deleted" | "renamed";
  from?: string;
  /** A commit does not say. */
  fileType?: string;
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

export const fileHash = (path: string, line?: number): string => `#file${encodePath(path)}${line ? `:${line}` : ""}`;

export const reviewHash = (kind: "turn" | "fork", name: string): string => `#review/${kind}/${encodePath(name)}`;

export const terminalHash = (id: string): string => `#terminal/${encodePath(id)}`;

export function PathLink({ path }: { path: string }): JSX.Element {
  return (
    <a class="path" href={fileHash(path)}>
      {shortPath(path)}
    </a>
  );
}

/** `plain` leaves out the link to the file. */
export function ChangeName({ change, plain }: { change: Change; plain?: boolean }): JSX.Element {
  const { type, path, from, fileType } = change;
  const name = shortPath(path) + (fileType === "directory" ? "/" : "");
  return (
    <span class="change">
      <abbr class={type} title={type}>
        {type.charAt(0).toUpperCase()}
      </abbr>
      <span>
        {from !== undefined && <span class="path">{shortPath(from)} → </span>}
        {plain || type === "deleted" || fileType === "directory" ? (
          <span class="path">{name}</span>
        ) : (
          <PathLink path={path} />
        )}
      </span>
    </span>
  );
}

export function ChangeList({
  changes,
  count = 0,
  plain,
}: {
  changes: Change[];
  count?: number;
  plain?: boolean;
}): JSX.Element {
  return (
    <ul class="changes">
      {changes.map((change) => (
        <li key={change.type + change.path}>
          <ChangeName change={change} plain={plain} />
        </li>
      ))}
      {count > changes.length && (
        <li class="muted">and {Number.isFinite(count) ? formatCount(count - changes.length) : "many"} more</li>
      )}
    </ul>
  );
}
