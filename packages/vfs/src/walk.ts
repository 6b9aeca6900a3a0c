/** Visits a tree depth first in name order, from its start or from any path within it. */
import {
  decodeName,
  encodeName,
  FsError,
  type Inode,
  isDirectory,
  type ListedEntry,
  type Name,
} from "../../dofs/src/index.ts";
import { type Found, joinPath } from "./paths.ts";
import type { ReadVolume } from "./volume.ts";

const ENTRIES_PER_PAGE = 256;

export interface Visit {
  parentPath: string;
  name: string;
  /** The path below the start. */
  relative: string;
  node: Inode;
}

export interface WalkOptions {
  /** Start after this relative path, which need not exist any more. */
  after?: string;
  /** Visit `after` itself too. */
  inclusive?: boolean;
  /** Whether to go into a directory. Depth 1 is an entry of the start. */
  enter(visit: Visit, depth: number): boolean;
  /** How many entries the caller expects to take, so that a short page reads few rows. */
  pageSize?: number;
}

interface Frame {
  dir: Inode;
  path: string;
  prefix: string;
  after: Name;
  /** The rest of the page, last entry first. */
  page: ListedEntry[];
  done: boolean;
}

/** Symlinks are visited but not followed. */
export function* walk(view: ReadVolume, start: Found, options: WalkOptions): Generator<Visit> {
  if (!isDirectory(start.node)) throw new FsError("ENOTDIR");
  const pageSize = Math.min(options.pageSize ?? ENTRIES_PER_PAGE, ENTRIES_PER_PAGE);
  const stack: Frame[] = [{ dir: start.node, path: start.path, prefix: "", after: "", page: [], done: false }];
  const visitOf = ({ path, prefix }: Frame, bytes: Name, node: Inode): Visit => {
    const name = decodeName(bytes);
    return { parentPath: path, name, relative: prefix + name, node };
  };
  const enter = (visit: Visit): boolean => {
    if (!isDirectory(visit.node) || !options.enter(visit, stack.length)) return false;
    const path = joinPath(visit.parentPath, visit.name);
    stack.push({ dir: visit.node, path, prefix: `${visit.relative}/`, after: "", page: [], done: false });
    return true;
  };

  const trail = options.after ? encodeName(options.after).split("/") : [];
  for (const [i, name] of trail.entries()) {
    const frame = stack[i];
    if (!frame) break;
    frame.after = name;
    const inode = view.child(frame.dir, name);
    if (inode && options.inclusive && i === trail.length - 1) frame.page = [{ name, inode }];
    else if (inode) enter(visitOf(frame, name, inode));
  }

  for (let frame = stack.at(-1); frame; frame = stack.at(-1)) {
    const entry = frame.page.pop();
    if (entry) {
      frame.after = entry.name;
      const visit = visitOf(frame, entry.name, entry.inode);
      yield visit;
      enter(visit);
    } else if (frame.done) {
      stack.pop();
    } else {
      const { entries, done } = view.list(frame.dir, frame.after, pageSize);
      frame.page = entries.reverse();
      frame.done = done;
    }
  }
}
