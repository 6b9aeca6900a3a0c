import { type Content, isDirectory, isFile, type Name } from "../../../dofs/src/index.ts";
import type { Node } from "../replica/node.ts";
import type { RemoteObserver } from "../replica/view.ts";
import type { Announcement, FromDriver, Notices } from "./messages.ts";

/** Each one is a few round trips that a command may be waiting behind. Past this, only directories are touched. */
const MAX_ANNOUNCED_NAMES = 256;

/** Gathers what the kernel must forget, and what file watchers must hear, after a change from elsewhere. */
export class RemoteChanges implements RemoteObserver {
  /** Content that the kernel may still hold pages of, and the notices that will end that. */
  readonly superseded = new Map<Node, { content: Content; id: number }>();
  private readonly nodes = new Map<Node, boolean>();
  private entries: { dir: Node; name: Name; before: Node | undefined; after: Node | undefined }[] = [];
  /** The names that the daemon is about to create through the mount, by notices. */
  private readonly arriving = new Map<number, Set<string>>();
  private nextId = 1;

  constructor(private readonly send: (message: FromDriver) => void) {}

  get announcing(): boolean {
    return this.arriving.size > 0;
  }

  /**
   * Whether the daemon's own lookups of this name should fail, so that the kernel lets it create the name. If a
   * watcher has looked at the name first, the kernel asks twice.
   */
  isArriving(dir: Node, name: Name): boolean {
    const [current] = this.arriving.values();
    return current?.has(`${dir.handle}/${name}`) ?? false;
  }

  arrived(dir: Node, name: Name): void {
    const [current] = this.arriving.values();
    current?.delete(`${dir.handle}/${name}`);
  }

  nodeChanged(node: Node, content: Content | undefined): void {
    if (node.handle === 0) return;
    this.invalidate(node, content !== undefined);
    if (content) this.superseded.set(node, { content: this.superseded.get(node)?.content ?? content, id: this.nextId });
  }

  entryChanged(dir: Node, name: Name, before: Node | undefined, after: Node | undefined): void {
    if (dir.handle === 0) return;
    this.entries.push({ dir, name, before, after });
    // A listing is cached as the directory's pages, apart from its names.
    this.invalidate(dir, true);
  }

  invalidate(node: Node, withPages: boolean): void {
    if (!this.nodes.get(node)) this.nodes.set(node, withPages);
  }

  /** Hands what has gathered to the main thread. This thread would deadlock if it told the kernel itself. */
  flush(): void {
    if (this.nodes.size === 0) return;
    const notices: Notices = { id: this.nextId++, removals: [], entries: [], inodes: [], arrivals: [] };
    const arriving = new Set<string>();
    const announced = this.entries.length <= MAX_ANNOUNCED_NAMES;
    const touched = new Set<Node>();
    for (const { dir, name, before, after } of this.entries) {
      // Dropping a moved directory's name outright would break `getcwd` for whoever is inside.
      const moved = before !== undefined && isDirectory(before) && before.nlink > 0;
      notices.entries.push([dir.handle, name, moved]);
      if (dir.nlink === 0) continue;
      const announce = (action: Announcement["action"]): Announcement => ({ action, dir: dir.path, name });
      if (before && announced && !moved) {
        notices.removals.push(announce(isDirectory(before) ? "rmdir" : "unlink"));
        // The kernel counts the link down itself, though the file may only have moved.
        if (before.handle !== 0) this.invalidate(before, false);
      } else if (before) touched.add(dir);
      if (!after) continue;
      if (announced && (isFile(after) || (isDirectory(after) && after.handle === 0))) {
        arriving.add(`${dir.handle}/${name}`);
        notices.arrivals.push(announce(isFile(after) ? "mknod" : "mkdir"));
      } else {
        if (after.handle !== 0 && isDirectory(after)) notices.arrivals.push(announce("stat"));
        touched.add(dir);
      }
    }
    for (const [node, withPages] of this.nodes) {
      notices.inodes.push([node.handle, withPages]);
      // Touching a file also refreshes the size that descriptors held open on it go by.
      if (node.nlink > 0 && !isDirectory(node)) touched.add(node);
    }
    for (const node of touched) {
      const [dir, name] = isDirectory(node) ? [node, "."] : [node.parent, node.name];
      if (dir) notices.arrivals.push({ action: "touch", dir: dir.path, name });
    }
    this.arriving.set(notices.id, arriving);
    this.nodes.clear();
    this.entries = [];
    this.send({ type: "notices", notices });
  }

  noticed(id: number): void {
    this.arriving.delete(id);
    for (const [node, superseded] of this.superseded) if (superseded.id <= id) this.superseded.delete(node);
  }
}
