/** The changes that a merge has decided on, as they wait for their job. This is stored data. */
import { fromByteString } from "../bytes.ts";
import type { Hasher } from "../codec.ts";
import { contentTag } from "../content.ts";
import { type ContentTag, type Inode, type InodeId, type InodeState, MOUNT_OWNER, type Name } from "../model.ts";

/** Enough of an inode to tell whether it has changed. Times do not count. */
export interface Fingerprint {
  mode: number;
  tag: ContentTag;
  /** Its owner, device and xattrs. Empty if it has the usual ones. */
  extras: string;
}

const EXTRAS_DIGITS = 32;

export function fingerprint({ mode, uid, gid, rdev, xattrs, content }: InodeState, hash: Hasher): Fingerprint {
  const owner = uid === MOUNT_OWNER && gid === MOUNT_OWNER && rdev === 0 ? "" : `${uid}:${gid}:${rdev}`;
  const more = xattrs.length > 0 ? hash(fromByteString(JSON.stringify(xattrs))).slice(0, EXTRAS_DIGITS) : "";
  return { mode, tag: contentTag(content, hash), extras: owner + more };
}

export const samePrint = (a: Fingerprint, b: Fingerprint): boolean =>
  a.mode === b.mode && a.tag === b.tag && a.extras === b.extras;

export type Slot = readonly [dir: InodeId, name: Name];

/** Each says what it expects to find, so that a write that came after the planning is never overwritten. */
export type MergeStep = { at: Slot; ids: number[] } & (
  | { do: "park"; id: InodeId; number: number }
  | { do: "unpark"; id: InodeId; number: number }
  | { do: "remove"; id: InodeId; was: Fingerprint }
  /** If `inode` has another id, it takes the name over. Otherwise the file is changed in place. */
  | { do: "edit"; id: InodeId; was: Fingerprint; inode: Inode; settles?: string }
  | { do: "make"; inode: Inode }
);

/** How far a job has come through its steps. */
export interface StagePlace {
  stage: string;
  page: number;
  index: number;
}
