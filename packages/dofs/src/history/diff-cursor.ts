/** Where a paged diff stands, and its form in a URL. */
import { FsError } from "../errors.ts";
import type { InodeId, Name, Revision } from "../model.ts";
import type { KeyPosition } from "./changed-rows.ts";

/** A walk through the renamed directory `root`, which has come to the name `after` in `dir`. */
export interface Descent {
  root: InodeId;
  dir: InodeId;
  after: Name;
}

export interface DiffPlace {
  from: Revision;
  to: Revision;
  /** Only one writer's commits count. */
  own?: boolean;
  /** The filter leaves too much in for a survey; see `FilteredWalk`. */
  wide?: boolean;
  position?: KeyPosition;
  /** Every changed row has been visited. */
  walked?: boolean;
  descent?: Descent;
}

const CURSOR = /^(own\.)?(wide\.)?(\d+)\.(\d+)\.(\d*)\.([\w-]*)(?:\.(\d+)\.(\d+)\.([\w-]*))?$/;

const encode = (name: Name): string => btoa(name).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

function decode(text: string | undefined): Name {
  if (text === undefined || text.length % 4 === 1) throw new FsError("EINVAL", "not a cursor that a diff gave out");
  return atob(text.replaceAll("-", "+").replaceAll("_", "/"));
}

export function encodeCursor({ from, to, own, wide, position, descent }: DiffPlace): string {
  const below = descent ? [descent.root, descent.dir, encode(descent.after)] : [];
  const flags = [own ? "own" : [], wide ? "wide" : []].flat();
  return [...flags, from, to, position?.[0] ?? "", encode(position?.[1] ?? ""), ...below].join(".");
}

export function decodeCursor(cursor: string): DiffPlace {
  const [, own, wide, from, to, rev, encodedKey, root, dir, after] = CURSOR.exec(cursor) ?? [];
  const key = decode(encodedKey);
  return {
    from: Number(from),
    to: Number(to),
    own: own !== undefined,
    wide: wide !== undefined,
    position: rev ? [Number(rev), key] : undefined,
    walked: !rev,
    descent: root ? { root: Number(root), dir: Number(dir), after: decode(after) } : undefined,
  };
}
