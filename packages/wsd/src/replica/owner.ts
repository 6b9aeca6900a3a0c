import { MOUNT_OWNER } from "../../../dofs/src/index.ts";

/** Translates owners between the mount and the store, where the mounting user's files belong to whoever mounts. */
export class Owner {
  constructor(
    readonly uid: number,
    readonly gid: number,
  ) {}

  storedUid(uid: number): number {
    return uid === this.uid ? MOUNT_OWNER : uid;
  }

  storedGid(gid: number): number {
    return gid === this.gid ? MOUNT_OWNER : gid;
  }

  shownUid(uid: number): number {
    return uid === MOUNT_OWNER ? this.uid : uid;
  }

  shownGid(gid: number): number {
    return gid === MOUNT_OWNER ? this.gid : gid;
  }
}
