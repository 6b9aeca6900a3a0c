import { type PlaceOf, pathOf } from "../commit-record.ts";
import { EMPTY_CONTENT } from "../content.ts";
import { FsError } from "../errors.ts";
import { MAX_DEPTH, MAX_NAME_BYTES, MAX_PATH_BYTES } from "../limits.ts";
import {
  type Attributes,
  type Content,
  fileType,
  type Inode,
  type InodeId,
  isDirectory,
  type Name,
  newAttributes,
  type Time,
  WORKSPACE,
} from "../model.ts";
import type { Store } from "../store.ts";
import { leaseOf, type ReplicaRecord } from "../tables/replicas.ts";
import type { Transaction } from "../transaction.ts";
import type { Applied, Whereabouts } from "./messages.ts";
import { WorkspaceScope } from "./scope.ts";

const COPY_MARK = ".conflict-";
/** Room for the mark, a revision and a counter. */
const COPY_STEM_BYTES = MAX_NAME_BYTES - 32;

const copyStem = (name: Name): Name => `${name.slice(0, COPY_STEM_BYTES)}${COPY_MARK}`;

/** Whether `name` is that of a conflict copy of `original`. */
export const isCopyName = (name: Name, original: Name): boolean => name.startsWith(copyStem(original));

/** The name that a conflict copy stands beside, if this is the name of one. */
export const originalName = (name: Name): Name | undefined => /^(.+)\.conflict-\d+(?:-\d+)?$/s.exec(name)?.[1];

/** Turns the ids that a replica uses into inodes, following aliases and bringing back what others deleted. */
export class InodeFinder {
  private readonly scope: WorkspaceScope;
  /** Directories brought back for the present operation. */
  readonly revived: Inode[] = [];

  constructor(
    private readonly store: Store,
    private readonly tx: Transaction,
    private readonly replica: ReplicaRecord,
    private readonly whereabouts: ReadonlyMap<InodeId, Whereabouts>,
    private readonly outcome: Applied,
  ) {
    this.scope = new WorkspaceScope((id) => tx.load(id), store.dirents);
  }

  /** The inode with this very id, if the replica may see it. */
  visible(id: InodeId): Inode | undefined {
    const inode = this.tx.inode(id);
    return inode && this.scope.contains(inode) ? inode : undefined;
  }

  aliasOf(id: InodeId): Inode | undefined {
    const target = this.store.replicas.alias(this.replica.number, id);
    const inode = target === undefined ? undefined : this.visible(target);
    if (inode) this.outcome.exact = false;
    return inode;
  }

  find(id: InodeId): Inode | undefined {
    return this.visible(id) ?? this.aliasOf(id);
  }

  setAlias(id: InodeId, target: Inode): void {
    this.store.replicas.setAlias(this.replica.number, id, target.id);
    this.outcome.aliases.push([id, target.id]);
    this.outcome.exact = false;
  }

  /** Takes an id from the replica's lease. Ids come in rising order, but for a file that was made with no name. */
  claim(id: InodeId): void {
    if (leaseOf(id) !== this.replica.number || (id < this.replica.nextId && this.lastVersion(id))) {
      throw new FsError("EINVAL", `inode id ${id} is not this replica's to use`);
    }
    this.replica.nextId = Math.max(this.replica.nextId, id + 1);
  }

  /** A place for something new. Missing directories come back from the top down, as many as fit in an event. */
  directory(id: InodeId, time: Time): Inode {
    const missing: Whereabouts[] = [];
    let dir = this.find(id);
    for (let at = id, bytes = 0; !dir; dir = this.find(at)) {
      const place = this.whereabouts.get(at);
      if (place) missing.push(place);
      bytes += place?.[2].length ?? 0;
      at = place && missing.length < MAX_DEPTH && bytes < MAX_PATH_BYTES ? place[1] : WORKSPACE;
    }
    for (const place of missing.reverse()) dir = this.reviveDirectory(dir, place, time);
    if (!isDirectory(dir)) throw new FsError("ENOTDIR");
    return dir;
  }

  /** The directory and name of an inode, as far as the replica may know them. */
  placeOf(inode: Inode, time: Time): [dir: Inode, name: Name] {
    const dir = this.visible(inode.parent);
    if (dir) return [dir, inode.name];
    const [, parent = WORKSPACE, name = String(inode.id)] = this.whereabouts.get(inode.id) ?? [];
    return [this.directory(parent, time), name];
  }

  /** Brings back a deleted file where the replica has it, or beside what took its name. */
  reviveFile(id: InodeId, content: Content, time: Time): { inode: Inode; dir: Inode; name: Name } {
    const place = this.whereabouts.get(id);
    if (!place) throw new FsError("ESTALE", `inode ${id} is gone, and the replica did not say where it was`);
    const [, parent, name, mode, uid, gid] = place;
    const dir = this.directory(parent, time);
    return { inode: this.revive(id, dir, name, { ...newAttributes(mode, time), uid, gid }, content), dir, name };
  }

  nameOnReplica(id: InodeId): Name | undefined {
    return this.whereabouts.get(id)?.[2];
  }

  /** The path that the replica has for an inode that is gone here. */
  pathOnReplica(id: InodeId, name?: Name): string {
    const placeOf: PlaceOf = (at) => {
      const place = this.whereabouts.get(at);
      return this.visible(at) ?? (place && { parent: place[1], name: place[2] });
    };
    return pathOf(placeOf, id, name);
  }

  /** `name` if it is free in `dir`, or else an unused name for a conflict copy. */
  freeName(dir: Inode, name: Name): Name {
    let free = name;
    for (let n = 1; this.tx.child(dir, free); n++) free = `${copyStem(name)}${this.tx.rev}${n > 1 ? `-${n}` : ""}`;
    return free;
  }

  private reviveDirectory(parent: Inode, [id, , name, mode, uid, gid]: Whereabouts, time: Time): Inode {
    // A replica's view can hold a loop for a moment, so the chain may name one directory twice.
    const found = this.find(id);
    if (found) return found;
    const existing = isDirectory(parent) ? this.tx.child(parent, name) : undefined;
    if (existing && isDirectory(existing)) {
      this.setAlias(id, existing);
      return existing;
    }
    const dir = this.revive(id, parent, name, { ...newAttributes(mode, time), uid, gid }, EMPTY_CONTENT);
    this.revived.push(dir);
    return dir;
  }

  private revive(id: InodeId, dir: Inode, name: Name, attributes: Attributes, content: Content): Inode {
    // An id that came back as another type would stand in the way of restoring what it was.
    const sameType = fileType(this.lastVersion(id) ?? attributes) === fileType(attributes);
    const reusable = sameType && this.wasIssued(id) && !this.tx.inode(id);
    const options = { id: reusable ? id : undefined, time: attributes.ctime };
    const inode = this.tx.create(dir, this.freeName(dir, name), attributes, content, options);
    if (!reusable) this.setAlias(id, inode);
    this.outcome.exact = false;
    return inode;
  }

  /** What has this id, or had it in a revision that is still retained. */
  private lastVersion(id: InodeId): { mode: number } | undefined {
    return this.tx.load(id) ?? this.store.past.lastMode(id);
  }

  private wasIssued(id: InodeId): boolean {
    const lease = leaseOf(id);
    if (lease === this.replica.number) return id < this.replica.nextId;
    return id < (lease === 0 ? this.tx.nextId : (this.store.replicas.nextIdOf(lease) ?? 0));
  }
}
