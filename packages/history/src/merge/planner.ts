/** Decides what each of the source's changes does to the receiver's tree. Nothing here writes. */
import type { TreeEntry } from "../../../core/src/peer.ts";
import { decodeName, isDirectory, isFile, type Name, NO_INODE, samePrint } from "../../../dofs/src/index.ts";
import { joinPath } from "../../../vfs/src/paths.ts";
import type { MergeConflict } from "../types.ts";
import { type Choice, type Conflicts, cannotSettle } from "./conflicts.ts";
import { isFolder, type Layout, type Node } from "./layout.ts";
import type { Change, Matching } from "./matching.ts";
import { allTheirs, type Outcome, type Versions } from "./versions.ts";

export class Planner {
  /** The node for each of the source's entries that is new here. */
  readonly made = new Map<TreeEntry, Node>();
  /** By the id of the base's folder. */
  private readonly folderChanges = new Map<number, Change>();
  private readonly spared = new Map<number, boolean>();
  private readonly emptied = new Set<Node>();
  /** Those that are to go where the source has them, and have not been taken there yet. */
  private readonly waiting = new Set<Node>();

  constructor(
    private readonly layout: Layout,
    private readonly ours: Matching,
    private readonly theirs: Matching,
    private readonly versions: Versions,
    private readonly conflicts: Conflicts,
  ) {}

  /** First all that leaves a place, and then all that arrives in one, so that the order of the changes is of no account. */
  async run(changes: readonly Change[]): Promise<void> {
    for (const change of changes)
      if (change.base && isDirectory(change.base)) this.folderChanges.set(change.base.id, change);
    for (const change of changes) {
      if (change.base) await this.decide(change, change.base);
      else if (change.entry) this.add(change.entry, change);
    }
    for (const folder of this.emptied) await this.removeIfEmpty(folder);
    for (const node of this.waiting) if (isFolder(node)) await this.deliver(node);
    for (const node of this.waiting) await this.deliver(node);
  }

  private add(theirs: TreeEntry, change?: Change): Node {
    const known = this.made.get(theirs);
    if (known) return known;
    const node = this.layout.add({ theirs, change, state: allTheirs(theirs), leaving: true });
    this.made.set(theirs, node);
    this.waiting.add(node);
    return node;
  }

  private async decide(change: Change, old: TreeEntry): Promise<void> {
    const [ours, theirs] = [await this.ours.counterpart(old), change.entry];
    if (!ours) return theirs && this.deletedHere(change, old, theirs);
    const node = Object.assign(this.layout.nodeOf(ours), { change, theirs });
    if (!theirs) return this.deletedThere(node, old, ours);

    const outcome = await this.versions.combine(old, ours, theirs);
    const moves = (await this.theirs.hasMoved(old, theirs)) && !(await this.isSamePlace(ours, theirs));
    const isTorn = moves && (await this.ours.hasMoved(old, ours));
    let choice: Choice | undefined;
    if (outcome.clash || isTorn) {
      const path = await this.ours.tree.pathOf(ours);
      const elsewhere = isTorn ? await this.theirs.tree.pathOf(theirs) : undefined;
      const torn = {
        kind: "rename/rename",
        reason: `it was moved here, and the other side moved it to ${elsewhere}`,
      } as const;
      const conflict = { path, ...torn, ...outcome.clash, ...(isTorn && torn) };
      choice = this.conflicts.settle(conflict, outcome.options ?? { content: isFile(ours) });
      const isAboutName = !outcome.clash && typeof choice === "string";
      node.state = isAboutName
        ? outcome.state
        : choice && (await this.versions.chosen(path, choice, ours, theirs, outcome.state));
    } else node.state = outcome.state;
    if (samePrint(old, ours) && (await this.theirs.isUnlinked(old, theirs))) node.state ??= allTheirs(theirs);
    if (!moves || (isTorn && choice !== "theirs")) return;
    this.layout.lift(node);
    this.waiting.add(node);
  }

  private async deletedHere(change: Change, old: TreeEntry, theirs: TreeEntry): Promise<void> {
    const hasMoved = await this.theirs.hasMoved(old, theirs);
    if (isDirectory(old) && !hasMoved) return;
    const path = await this.theirs.tree.pathOf(theirs);
    const conflict: Omit<MergeConflict, "path"> = hasMoved
      ? {
          kind: "rename/delete",
          reason: `the other side moved ${await this.theirs.base.pathOf(old)} here, and it was deleted on this side`,
        }
      : { kind: "modify/delete", reason: "it was deleted here, and changed on the other side" };
    const choice = this.conflicts.settle({ path, ...conflict }, { content: isFile(theirs) });
    if (!choice || choice === "ours") return;
    this.add(theirs, change).state = await this.versions.chosen(path, choice, undefined, theirs);
    for await (const entry of isDirectory(theirs) ? this.theirs.tree.descend(theirs.id) : []) {
      const origin = await this.theirs.origin(entry);
      // What the source changed has a conflict of its own.
      const isUnchanged = origin && samePrint(origin, entry) && !(await this.theirs.hasMoved(origin, entry));
      if (isUnchanged && !(await this.ours.counterpart(origin))) this.add(entry, change);
    }
  }

  private async deletedThere(node: Node, old: TreeEntry, ours: TreeEntry): Promise<void> {
    if (await this.isSpared(isDirectory(old) ? old.id : old.parent)) return;
    if (isDirectory(old)) return void this.emptied.add(node);
    const hasMoved = await this.ours.hasMoved(old, ours);
    if (hasMoved || !samePrint(old, ours)) {
      const path = await this.ours.tree.pathOf(ours);
      const choice = this.conflicts.settle(deletedThere(path, hasMoved), { content: isFile(ours) });
      if (choice !== "theirs") {
        node.state = choice && (await this.versions.chosen(path, choice, ours));
        return;
      }
    }
    await this.layout.remove(node);
  }

  /** Whether the source deleted this folder or one above it, while the receiver moved it and keeps it. */
  private async isSpared(id: number): Promise<boolean> {
    const { base: old, entry } = this.folderChanges.get(id) ?? {};
    if (!old || entry) return false;
    if (!this.spared.has(id)) {
      this.spared.set(id, false);
      const ours = await this.ours.counterpart(old);
      const isDisputed = ours && (await this.ours.hasMoved(old, ours));
      const keeps = async (dir: TreeEntry): Promise<boolean> =>
        this.conflicts.settle(deletedThere(await this.ours.tree.pathOf(dir), true)) !== "theirs";
      this.spared.set(id, (await this.isSpared(old.parent)) || (isDisputed ? await keeps(ours) : false));
    }
    return this.spared.get(id) === true;
  }

  /** A folder stays for the sake of what the receiver has put in it, as in git. */
  private async removeIfEmpty(folder: Node): Promise<void> {
    if (!this.emptied.delete(folder)) return;
    for await (const [, child] of this.layout.childrenOf(folder)) {
      await this.removeIfEmpty(child);
      if (!child.gone) return;
    }
    this.layout.lift(folder);
    folder.gone = true;
  }

  private async isSamePlace(ours: TreeEntry, theirs: TreeEntry): Promise<boolean> {
    return ours.name === theirs.name && (await this.ourFolder(theirs.parent))?.id === ours.parent;
  }

  /** The receiver's folder for one of the source: the same one, or one that it made at the same place. */
  private async ourFolder(id: number): Promise<TreeEntry | undefined> {
    const dir = await this.theirs.tree.first(id);
    const origin = dir && (await this.theirs.origin(dir));
    const same = origin && (await this.ours.counterpart(origin));
    if (same || !dir || dir.parent === NO_INODE) return same;
    const above = await this.ourFolder(dir.parent);
    const found = above && (await this.ours.tree.child(above.id, dir.name));
    return found && isDirectory(found) ? found : undefined;
  }

  /** The node that takes what the source has put in one of its folders. One that the receiver deleted comes back. */
  private async folderFor(id: number): Promise<Node | undefined> {
    const dir = await this.theirs.tree.first(id);
    if (!dir) return undefined;
    const origin = await this.theirs.origin(dir);
    const ours = origin && (await this.ours.counterpart(origin));
    let node = ours ? this.layout.nodeOf(ours) : this.add(dir);
    await this.deliver(node);
    while (node.into) node = node.into;
    return node.gone ? undefined : node;
  }

  private async deliver(node: Node): Promise<void> {
    if (!this.waiting.delete(node) || !node.theirs || node.gone) return;
    const { parent, name } = node.theirs;
    let dir = await this.folderFor(parent);
    const isLoop = dir && node.ours && isFolder(node) && (await this.isWithin(dir, node));
    while (dir?.into) dir = dir.into;
    if (isLoop && node.ours) {
      const path = await this.ours.tree.pathOf(node.ours);
      const reason = `the other side moved it to ${await this.theirs.tree.pathOf(node.theirs)}, which was moved into it here`;
      const choice = this.conflicts.settle({ path, kind: "rename/rename", reason });
      if (choice === "theirs") throw cannotSettle(path, `${reason}; take "ours", or move that folder out first`);
    }
    if (!dir || isLoop || !(await this.place(node, dir, name))) await this.turnBack(node);
  }

  private async isWithin(start: Node, folder: Node): Promise<boolean> {
    for (let at: Node | undefined = start; at; at = at.leaving ? undefined : await this.layout.parentOf(at)) {
      if (at === folder) return true;
      await this.deliver(at);
    }
    return false;
  }

  /** What cannot arrive stays where the receiver has it. */
  private async turnBack(node: Node): Promise<void> {
    const { layout } = this;
    if (!node.ours) return layout.remove(node);
    const home = await layout.parentOf(node);
    if (home && !home.gone && !(await layout.occupant(home, node.ours.name)) && !(await this.isWithin(home, node))) {
      node.leaving = false;
    } else if (this.conflicts.count === 0) {
      const path = await this.ours.tree.pathOf(node.ours);
      throw cannotSettle(
        path,
        'it can neither move nor stay, since the other side also took its old place; take "theirs", or move it first',
      );
    }
  }

  /** Returns false if what is there already keeps the name. */
  private async place(node: Node, dir: Node, name: Name): Promise<boolean> {
    const { layout } = this;
    const other = await layout.occupant(dir, name);
    if (other && isFolder(other) && isFolder(node)) {
      node.into = other;
      for await (const [childName, child] of layout.childrenOf(node)) {
        layout.lift(child);
        // Its own folder is going, so there is nowhere to turn back to.
        if (!(await this.place(child, other, childName))) await layout.remove(child);
      }
      node.gone = true;
      return true;
    }
    if (other) {
      const path = joinPath(await layout.pathOf(dir), decodeName(name));
      const { clash, state, options } = await this.meet(other, node);
      const choice = clash && this.conflicts.settle({ path, ...clash }, options);
      if (clash && (!choice || choice === "ours")) return false;
      if (choice !== "theirs") {
        if (choice) other.state = await this.versions.chosen(path, choice, other.ours, node.theirs, state);
        other.change ??= node.change;
        await layout.remove(node);
        return true;
      }
      await layout.remove(other);
    }
    layout.put(node, dir, name);
    return true;
  }

  /** For two that are not both folders, and want one name. */
  private async meet(other: Node, node: Node): Promise<Outcome> {
    if (isFolder(other) || isFolder(node)) {
      const reason = `it is a ${isFolder(other) ? "folder" : "file"} here, and a ${isFolder(node) ? "folder" : "file"} on the other side`;
      return { clash: { kind: "file/directory", reason } };
    }
    const { state, ours, theirs } = node;
    const [arriving, tree] = state?.content === "theirs" ? [theirs, this.theirs.tree] : [ours, this.ours.tree];
    if (!other.ours || other.state || !arriving || typeof state?.content === "function") {
      return { clash: { kind: "add/add", reason: "two files that were both changed are moved to this name" } };
    }
    return this.versions.combine(undefined, other.ours, { ...arriving, mode: state?.mode ?? arriving.mode }, tree);
  }
}

const deletedThere = (path: string, hasMoved: boolean): MergeConflict => ({
  path,
  kind: hasMoved ? "rename/delete" : "modify/delete",
  reason: `it was ${hasMoved ? "moved" : "changed"} here, and deleted on the other side`,
});
