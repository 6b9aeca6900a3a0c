/** The steps that change the folder. Each checks, with no pause before it acts, that it destroys nothing unread. */
import {
  chmodSync,
  closeSync,
  constants,
  ftruncateSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import {
  CHUNK_SIZE,
  isDirectory,
  isFile,
  isSymlink,
  PERMISSION_BITS,
  S_ISGID,
  S_ISUID,
  sameContent,
} from "../../../dofs/src/index.ts";
import { Node } from "../replica/node.ts";
import { below, codeOf, Disturbed, isMirrored, type Seen, sameStamp, setTimes } from "./disk.ts";
import type { Folder } from "./folder.ts";
import { type Item, type Place, spareName } from "./shadow.ts";
import { contentOf } from "./windows.ts";

const { S_IRWXU } = constants;

/** Whoever can write to the workspace must not gain privileges on this machine by it. */
const permissionsOf = (node: Node): number => node.mode & PERMISSION_BITS & ~(isFile(node) ? S_ISUID | S_ISGID : 0);
const pathOf = ({ dir, name }: Place): string => below(dir.path, name);

export class FolderWriter {
  private readonly buffer = Buffer.allocUnsafeSlow(CHUNK_SIZE);
  private readonly staging: Buffer;

  constructor(
    private readonly folder: Folder,
    cache: string,
  ) {
    this.staging = Buffer.from(join(cache, "mirror-incoming"));
  }

  /** Builds a file outside the folder, and returns the node as it was at the start, for `install`. */
  async stage(node: Node): Promise<Node> {
    const { hosted, disk } = this.folder;
    const { data } = hosted.replica;
    const frozen = Object.assign(new Node(node.id, node, node.content), { parent: node.parent, name: node.name });
    if (isSymlink(node)) return frozen;
    rmSync(this.staging, { force: true });
    const fd = openSync(this.staging, "wx", 0o600);
    try {
      for (const index of data.filledWindows(frozen)) {
        this.writeWindow(fd, index, await hosted.call(() => data.read(frozen, index * CHUNK_SIZE, this.buffer)));
        await disk.breathe();
      }
      ftruncateSync(fd, frozen.size);
    } finally {
      closeSync(fd);
    }
    return frozen;
  }

  /** Puts what was staged at a name, in one step, in place of the file that the shadow has there. */
  install(to: Place, node: Node, staged: Node): void {
    const { disk, shadow } = this.folder;
    const old = to.dir.children.get(to.name);
    // New content goes under each of the file's names.
    const others = old?.node === node ? old.places.filter(({ dir, name }) => dir !== to.dir || name !== to.name) : [];
    this.inside([to.dir, ...others.map(({ dir }) => dir)], () => {
      const target = this.absolute(to);
      const check = (): void => {
        for (const place of [...others, to]) this.checkUnchanged(place);
      };
      this.moveIn(to, staged, check);
      for (const place of others) this.replace(place, (spare) => linkSync(target, spare));
      const seen = disk.expect(pathOf(to));
      if (old && old.node !== node) this.folder.shadow.unlink(to);
      const item = old?.node === node ? old : shadow.add(node, seen);
      if (item !== old) shadow.link(to.dir, to.name, item);
      // A write that came before this look is still a change, since the file is read again.
      shadow.see(item, seen);
      item.racy = isFile(node);
      item.written = false;
      item.shown = { mode: staged.mode, mtime: staged.mtime };
      item.superseded = sameContent(staged.content, node.content) ? undefined : staged.content;
    });
  }

  makeDirectory(to: Place, node: Node): void {
    const { disk, shadow } = this.folder;
    this.inside([to.dir], () => {
      this.checkUnchanged(to);
      mkdirSync(this.absolute(to), permissionsOf(node) | S_IRWXU);
      shadow.link(to.dir, to.name, shadow.add(node, disk.expect(pathOf(to))));
    });
  }

  /** Gives an item the name `to`: in place of the name `from`, or with `keep`, beside it. */
  rename(from: Place, to: Place, item: Item, keep = false): void {
    const { disk, shadow } = this.folder;
    // Moving a directory rewrites its "..", which takes the right to write in it.
    this.inside([from.dir, to.dir, ...(isDirectory(item.seen) ? [item] : [])], () => {
      disk.expect(pathOf(from), item.seen.key);
      this.checkUnchanged(to);
      const source = this.absolute(from);
      if (keep) this.replace(to, (spare) => linkSync(source, spare));
      else renameSync(source, this.absolute(to));
      this.folder.shadow.unlink(to);
      if (keep) shadow.link(to.dir, to.name, item);
      else shadow.move(from, to, item);
    });
  }

  remove(place: Place, item: Item): void {
    this.inside([place.dir], () => {
      this.checkUnchanged(place);
      if (isDirectory(item.seen)) this.removeUnsynced(item);
      try {
        (isDirectory(item.seen) ? rmdirSync : unlinkSync)(this.absolute(place));
      } catch (error) {
        throw codeOf(error) === "ENOTEMPTY" ? new Disturbed() : error;
      }
      this.folder.shadow.unlink(place);
    });
  }

  showAttributes(item: Item): void {
    const { disk } = this.folder;
    const { node } = item;
    const [place] = item.places;
    const show = (): void => {
      const before = disk.expect(item.path, item.seen.key);
      if (before.mode !== item.seen.mode || before.mtimeNs !== item.seen.mtimeNs) throw new Disturbed();
      try {
        this.setAttributes(disk.absolute(item.path), node);
      } catch (error) {
        // Only its owner may, and a volume's top folder is often someone else's.
        if (codeOf(error) !== "EPERM") throw error;
      }
      const { mode, mtimeNs } = disk.expect(item.path, item.seen.key);
      // The old ctime stays, so the next scan reads the file in case it was written meanwhile.
      item.seen = { ...item.seen, mode, mtimeNs };
      item.shown = { mode: node.mode, mtime: node.mtime };
    };
    if (place) this.inside([place.dir], show, false);
    else show();
  }

  close(): void {
    rmSync(this.staging, { force: true });
  }

  /** Local paths, pipes and sockets go with a directory that someone else deleted, unless it holds more. */
  private removeUnsynced(dir: Item): void {
    const { disk, isLocal } = this.folder;
    this.inside([dir], () => {
      const paths = readdirSync(disk.absolute(dir.path), "latin1").map((name) => below(dir.path, name));
      if (paths.some((path) => !isLocal(path) && isMirrored(disk.expect(path)))) throw new Disturbed();
      for (const path of paths) rmSync(disk.absolute(path), { recursive: true });
    });
  }

  private absolute(place: Place): Buffer {
    return this.folder.disk.absolute(pathOf(place));
  }

  private setAttributes(path: Buffer, node: Node): void {
    if (!isSymlink(node)) chmodSync(path, permissionsOf(node));
    setTimes(path, node);
  }

  private moveIn(to: Place, staged: Node, check: () => void): void {
    if (isFile(staged)) {
      this.setAttributes(this.staging, staged);
      check();
      try {
        renameSync(this.staging, this.absolute(to));
        return;
      } catch (error) {
        if (codeOf(error) !== "EXDEV") throw error;
      }
      chmodSync(this.staging, 0o600);
    }
    this.replace(to, (spare) => {
      if (isFile(staged)) this.copyStaged(staged, spare);
      else symlinkSync(Buffer.from(staged.content.inline, "latin1"), spare);
      this.setAttributes(spare, staged);
      check();
    });
  }

  /** `copyFile` would fill the holes in. */
  private copyStaged(staged: Node, to: Buffer): void {
    const source = openSync(this.staging, "r");
    try {
      const fd = openSync(to, "wx", 0o600);
      try {
        for (const index of this.folder.hosted.replica.data.filledWindows(staged)) {
          this.writeWindow(fd, index, readSync(source, this.buffer, 0, CHUNK_SIZE, index * CHUNK_SIZE));
        }
        ftruncateSync(fd, staged.size);
      } finally {
        closeSync(fd);
      }
    } finally {
      closeSync(source);
    }
  }

  private writeWindow(fd: number, index: number, length: number): void {
    const start = index * CHUNK_SIZE;
    for (let done = 0; done < length; ) done += writeSync(fd, this.buffer, done, length - done, start + done);
  }

  private replace(to: Place, make: (spare: Buffer) => void): void {
    const spare = this.absolute({ dir: to.dir, name: spareName() });
    try {
      make(spare);
      renameSync(spare, this.absolute(to));
    } catch (error) {
      if (codeOf(error) !== "ENAMETOOLONG") rmSync(spare, { force: true });
      throw error;
    }
  }

  /** The name must hold just what the shadow says: nothing, or an inode with no change that has not been read. */
  private checkUnchanged(place: Place): void {
    const { disk } = this.folder;
    const path = pathOf(place);
    const item = place.dir.children.get(place.name);
    const seen = disk.look(path);
    if (seen?.key !== item?.seen.key) throw new Disturbed();
    if (!item || !seen || !isFile(seen)) return;
    if (sameStamp(seen, item.seen) && !item.racy && !item.written) return;
    if (seen.mode !== item.seen.mode || seen.size !== item.base.size) throw new Disturbed();
    const opened = disk.open(path, seen);
    try {
      const same = sameContent(contentOf(opened.fd, opened.seen), item.base);
      if (same && sameStamp(opened.seen, disk.expect(path))) return;
      item.racy = true;
      throw new Disturbed();
    } finally {
      closeSync(opened.fd);
    }
  }

  /**
   * Runs a step in these directories. Each one on the way down must be the inode that the shadow has, which rules
   * out a symlink, and one that is read-only is opened up for the step.
   */
  private inside(dirs: Item[], step: () => void, changesEntries = true): void {
    const { disk } = this.folder;
    const entered = new Map<Item, Seen>();
    const opened: [Item, number][] = [];
    const enter = (dir: Item | undefined): void => {
      if (!dir || entered.has(dir)) return;
      enter(dir.places[0]?.dir);
      const seen = disk.expect(dir.path, dir.seen.key);
      entered.set(dir, seen);
      const needed = changesEntries && dirs.includes(dir) ? S_IRWXU : constants.S_IXUSR;
      if ((seen.mode & needed) === needed || process.geteuid?.() === 0) return;
      chmodSync(disk.absolute(dir.path), (seen.mode & PERMISSION_BITS) | needed);
      opened.push([dir, seen.mode & PERMISSION_BITS]);
    };
    try {
      for (const dir of dirs) enter(dir);
      step();
    } finally {
      for (const dir of changesEntries ? dirs : []) {
        // The time that this step gave the directory is no local change.
        const mtimeNs = entered.has(dir) ? disk.look(dir.path)?.mtimeNs : undefined;
        if (mtimeNs === undefined || mtimeNs === entered.get(dir)?.mtimeNs) continue;
        dir.seen = { ...dir.seen, mtimeNs };
        dir.shown = undefined;
      }
      for (const [dir, mode] of opened.reverse()) chmodSync(disk.absolute(dir.path), mode);
    }
  }
}
