import { closeSync } from "node:fs";
import {
  compareTimes,
  fileType,
  isDirectory,
  isFile,
  isSymlink,
  newAttributes,
  type rules,
  symlinkContent,
} from "../../../dofs/src/index.ts";
import { Stalled } from "../hosted-replica.ts";
import type { Author } from "../replica/author.ts";
import { Node } from "../replica/node.ts";
import { HeldError } from "../replica/refusals.ts";
import type { Replica } from "../replica/replica.ts";
import { below, codeOf, Disturbed, isRacy, type Seen, sameStamp, timeOf } from "./disk.ts";
import { Aside, type Edit, editsBetween } from "./edits.ts";
import type { Folder, Trouble } from "./folder.ts";
import { mappedInodes } from "./mapped.ts";
import type { Rewind } from "./rewind.ts";
import { type Item, type Place, spareName } from "./shadow.ts";
import type { Found, Survey } from "./survey.ts";

const MAX_PUT_OFF = 2;

/** Something in the folder that may take the place of content that the workspace has. */
interface Displacement {
  place: Place;
  path: string;
  found: Found;
}

/** Gives the replica every difference between a survey of the folder and the shadow. */
export class Push {
  readonly troubles: Trouble[] = [];
  changed = false;
  /** It deleted a file, which may have made room. */
  removed = false;
  /** Something moved or was still being written, so another scan should follow. */
  unfinished = false;
  /** A change was left for the next scan, which must not take it for a later command's. */
  putOff = false;
  private readonly replica: Replica;
  private readonly read = new Set<Item>();
  private readonly directories: [Item, Found][] = [];
  /** Directories whose entries changed, which gave their nodes the clock's time in place of the disk's. */
  private readonly restamped = new Set<Item>();
  private readonly edits: Displacement[] = [];
  private mapped: Set<bigint> | undefined;
  /** The file that is being read, if its stamp says that nobody has written it since an earlier scan. */
  private unmoved: Item | undefined;

  /**
   * @param barrier A command has ended, so no doubt about a file may be left for later.
   * @param mayPutOff Nobody waits for this scan, so a change that is newer than the survey can wait for the next.
   */
  constructor(
    private readonly folder: Folder,
    private readonly rewind: Rewind,
    private readonly survey: Survey,
    private readonly barrier: boolean,
    private readonly mayPutOff: boolean,
  ) {
    this.replica = folder.hosted.replica;
  }

  async run(root: Found): Promise<void> {
    this.folder.withholding.begin();
    try {
      await this.visit(this.folder.shadow.root, root, "");
      this.edits.sort((a, b) => this.compareEdits(a, b));
      for (const { place, path, found } of this.edits) {
        await this.folder.disk.breathe();
        if (!isFile(found.seen) && this.putsOff(place, found.seen)) continue;
        await this.trying(path, () => this.take(place, found, path), found.seen);
      }
      // Removals come last, since what is gone from one place may have turned up in another.
      for (const [dir, { children }] of this.directories) {
        for (const name of dir.children.keys()) {
          if (!children || children.has(name)) continue;
          const path = below(dir.path, name);
          // A directory's move has put it under a local path, where the survey does not look.
          if (this.folder.isLocal(path)) this.folder.shadow.unlink({ dir, name });
          else if (!this.putsOff({ dir, name }, this.mayPutOff ? this.folder.disk.look(dir.path) : undefined)) {
            await this.trying(path, () => this.remove({ dir, name }, () => true));
          }
        }
      }
      for (const [dir, { seen }] of this.directories) {
        await this.trying(dir.path, () => this.takeAttributes(dir, seen, this.restamped.has(dir)));
      }
    } finally {
      this.folder.withholding.end();
      this.replica.startSync();
      this.folder.hosted.advance();
    }
  }

  /**
   * What only adds has gone first. Edits follow in the order that they were made, since one may copy what the next
   * cuts. The disk's clock is coarse, and at the same time the larger file is the likelier copy.
   */
  private compareEdits(a: Displacement, b: Displacement): number {
    const waits = ({ place }: Displacement): number =>
      Number(this.folder.withholding.has(place.dir.children.get(place.name)));
    const [first, second] = [a.found.seen, b.found.seen];
    return waits(a) - waits(b) || Number(first.ctimeNs - second.ctimeNs) || second.size - first.size;
  }

  /**
   * A survey is not one moment. If a name changed after it began, it may have missed the copy that was made just
   * before, so what the name held must not go yet. One that never stops changing is put off only a few times.
   */
  private putsOff({ dir, name }: Place, changed: Seen | undefined): boolean {
    const item = dir.children.get(name);
    if (!item || (isFile(item.seen) && item.base.size === 0)) return false;
    const waits =
      this.mayPutOff && changed !== undefined && isRacy(changed, this.survey.began) && item.timesPutOff < MAX_PUT_OFF;
    item.timesPutOff = waits ? item.timesPutOff + 1 : 0;
    this.putOff ||= waits;
    return waits;
  }

  private async visit(dir: Item, found: Found, path: string): Promise<void> {
    const { byKey } = this.folder.shadow;
    this.directories.push([dir, found]);
    for (const [name, child] of found.children ?? []) {
      const known = dir.children.get(name);
      if (known && !child.children && !this.needsReading(known, child.seen)) continue;
      const childPath = below(path, name);
      const displaces = known
        ? !(isDirectory(child.seen) && isDirectory(known.seen))
        : isFile(child.seen) && byKey.has(child.seen.key);
      if (displaces) this.edits.push({ place: { dir, name }, path: childPath, found: child });
      else {
        await this.folder.disk.breathe();
        await this.trying(childPath, () => this.take({ dir, name }, child, childPath), child.seen);
      }
    }
  }

  private async take(place: Place, found: Found, path: string): Promise<void> {
    if (isFile(found.seen)) return this.takeFile(place, path, found.seen);
    const item = await this.place(place, found.seen);
    if (isDirectory(found.seen)) await this.visit(item, found, path);
    else await this.takeAttributes(item, found.seen, false);
  }

  private needsReading(item: Item, seen: Seen): boolean {
    return !sameStamp(item.seen, seen) || item.racy || (this.barrier && item.written);
  }

  private async trying(path: string, step: () => Promise<unknown>, seen?: Seen): Promise<void> {
    try {
      await step();
    } catch (error) {
      if (error instanceof Stalled) throw error;
      if (error instanceof Disturbed) this.unfinished = true;
      else this.troubles.push({ path, error: error as Error, seen });
      if (seen && codeOf(error) === "ENOSPC") {
        this.folder.withholding.notSent(`${seen.key} ${seen.ctimeNs}`, this.folder.suspects.current, error);
      }
    }
  }

  private get author(): Author {
    return this.unmoved ? this.unmoved.author : this.folder.suspects.current;
  }

  /** A change that gives up the content that the workspace has for the item. */
  private async destroy(item: Item, change: () => void): Promise<void> {
    const { withholding } = this.folder;
    const author = withholding.check(item, this.author);
    await this.change(change, { author }).catch((error: unknown) => {
      if (error instanceof HeldError) withholding.withhold(item, author);
      throw error;
    });
  }

  private change<T>(change: () => T, { author } = { author: this.author }): Promise<T> {
    this.changed = true;
    return this.folder.hosted.call(() => {
      this.replica.queue.author = author;
      return this.rewind.during(change);
    });
  }

  /** Makes the name lead to the inode that was seen there: by a rename, a link or a new node. */
  private async place(to: Place, seen: Seen): Promise<Item> {
    const { shadow } = this.folder;
    const item = shadow.byKey.get(seen.key);
    const old = to.dir.children.get(to.name);
    if (old && old === item) return old;
    if (old && !item && this.isSuccessor(old, seen)) {
      shadow.see(old, { ...old.seen, key: seen.key, ctimeNs: -1n });
      return old;
    }
    if (old) await this.vacate(to, old);
    this.restamped.add(to.dir);
    if (!item) return this.create(to, seen);
    const from = item.places.find((place) => isDirectory(seen) || !this.isStillAt(place, item));
    if (from) await this.rename(from, to, item);
    else {
      await this.change(() => {
        this.rewind.entry(to);
        this.rewind.alive(item.node);
        this.replica.link(to.dir.node, to.name, item.node);
      });
      shadow.link(to.dir, to.name, item);
    }
    return item;
  }

  /** A file saved by way of a temporary one is an edit of the old one, so only its changed chunks are sent. */
  private isSuccessor(old: Item, seen: Seen): boolean {
    const sameKind = fileType(old.seen) === fileType(seen) && !isSymlink(seen);
    return sameKind && old.places.length === 1 && !this.survey.byKey.has(old.seen.key);
  }

  private isStillAt({ dir, name }: Place, item: Item): boolean {
    const found = this.survey.byKey.get(dir.seen.key);
    return found !== undefined && (!found.children || found.children.get(name)?.seen.key === item.seen.key);
  }

  private async vacate(place: Place, old: Item): Promise<void> {
    const isSpare = (item: Item): boolean => item.places.length > 1 || !this.survey.byKey.has(item.seen.key);
    if (!(await this.remove(place, isSpare))) await this.rename(place, { dir: place.dir, name: spareName() }, old);
  }

  private async create(to: Place, seen: Seen): Promise<Item> {
    const attributes = { ...newAttributes(seen.mode, this.replica.time()), mtime: timeOf(seen.mtimeNs) };
    const node = await this.change(() => {
      this.rewind.entry(to);
      return this.replica.create(to.dir.node, to.name, attributes, symlinkContent(seen.target));
    });
    const item = this.folder.shadow.add(node, isFile(seen) ? { ...seen, ctimeNs: -1n } : seen);
    item.shown = { mode: node.mode, mtime: node.mtime };
    this.folder.shadow.link(to.dir, to.name, item);
    return item;
  }

  private async rename(from: Place, to: Place, item: Item): Promise<void> {
    await this.change(() => {
      this.rewind.entry(from);
      this.rewind.entry(to);
      this.replica.rename(from.dir.node, from.name, to.dir.node, to.name);
    });
    this.restamped.add(from.dir);
    this.folder.shadow.move(from, to, item);
  }

  /** Removes a name and what is below it, as far as `allows` lets it. Returns whether the name is gone. */
  private async remove(place: Place, allows: (item: Item) => boolean): Promise<boolean> {
    const { dir, name } = place;
    const item = dir.children.get(name);
    if (!item) return true;
    if (!allows(item)) return false;
    for (const child of item.children.keys()) await this.remove({ dir: item, name: child }, allows);
    if (item.children.size > 0) return false;
    await this.destroy(item, () => {
      // What others have put there meanwhile stays, and the next pull brings it.
      if (this.replica.lookup(dir.node, name) !== item.node) return;
      if (item.node.entries && this.replica.list(item.node).count > 0) return;
      if (item.node.nlink <= 1) this.rewind.content(item);
      this.replica.unlink(dir.node, name);
      this.restamped.add(dir);
      this.removed = true;
    });
    this.folder.shadow.unlink(place);
    await this.folder.disk.breathe();
    return true;
  }

  private async takeFile(place: Place, path: string, surveyed: Seen): Promise<void> {
    const known = this.folder.shadow.byKey.get(surveyed.key);
    if (known && (this.read.has(known) || !this.needsReading(known, surveyed))) {
      await this.place(place, surveyed);
      return;
    }
    const racy = isRacy(surveyed);
    // Opened first, so that a file that is gone or cannot be read leaves no empty one in the workspace.
    const { fd, seen } = this.folder.disk.open(path, surveyed);
    try {
      if (this.putsOff(place, seen)) return;
      // A file that has moved gets its content first, so that it replaces nothing unless it is whole.
      const item = known ?? (await this.place(place, seen));
      // What could not be sent before is still the work of whoever made it then.
      if (item.unsent && sameStamp(item.unsent, seen)) this.unmoved = item;
      else if (!sameStamp(item.seen, seen)) {
        item.written = true;
        item.author = this.folder.suspects.current;
      } else if (!item.racy) this.unmoved = item;
      item.unsent = seen;
      item.racy = true;
      const differed = await (item.base.size > 0 ? this.takeEdit(item, fd, seen) : this.takeContent(item, fd, seen));
      item.unsent = undefined;
      this.read.add(item);
      await this.takeAttributes(item, seen, differed);
      this.unmoved = undefined;
      if (known) await this.place(place, seen);
      item.racy = racy || seen.mtimeNs !== surveyed.mtimeNs || (seen.mode & 0o400 ? !sameStamp(seen, surveyed) : false);
      this.unfinished ||= item.racy;
      if (this.barrier && item.written) {
        this.mapped ??= mappedInodes();
        item.written = this.mapped.has(seen.ino);
      }
    } finally {
      this.unmoved = undefined;
      closeSync(fd);
    }
  }

  /** For a file that has no bytes in the workspace. They go as they are read. Returns whether there were any. */
  private async takeContent(item: Item, fd: number, seen: Seen): Promise<boolean> {
    let differed = false;
    for await (const edit of this.editsTo(item, fd, seen)) {
      differed = true;
      await this.change(() => {
        this.rewind.content(item);
        edit(this.replica, item.node);
      });
    }
    return differed;
  }

  /** An edit is gathered aside and sent whole, so the workspace never holds half of each version. */
  private async takeEdit(item: Item, fd: number, seen: Seen): Promise<boolean> {
    const aside = new Aside(this.replica.data);
    const standIn = new Node(item.node.id, item.node, item.base);
    try {
      for await (const edit of this.editsTo(item, fd, seen)) edit(aside, standIn);
      if (!standIn.draft) return false;
      await this.destroy(item, () => {
        this.rewind.content(item);
        this.replica.adopt(item.node, standIn, aside.bytes);
      });
      return true;
    } finally {
      this.replica.data.discard(standIn);
    }
  }

  private editsTo(item: Item, fd: number, seen: Seen): AsyncGenerator<Edit> {
    return editsBetween(item.base, fd, seen, () => this.folder.disk.breathe());
  }

  private async takeAttributes(item: Item, seen: Seen, restamped: boolean): Promise<void> {
    const { node, shown } = item;
    const change: rules.AttributeChange = {};
    const mtime = timeOf(seen.mtimeNs);
    const modeMoved = seen.mode !== item.seen.mode;
    const timeMoved = restamped || seen.mtimeNs !== item.seen.mtimeNs;
    if (modeMoved && seen.mode !== node.mode) change.mode = seen.mode;
    if (timeMoved && compareTimes(mtime, node.mtime) !== 0) change.mtime = mtime;
    if (change.mode !== undefined || change.mtime) await this.change(() => this.replica.setAttributes(node, change));
    if (shown && modeMoved) shown.mode = seen.mode;
    if (shown && timeMoved) shown.mtime = mtime;
    this.folder.shadow.see(item, seen);
  }
}
