import { compareTimes, isDirectory, sameContent } from "../../../dofs/src/index.ts";
import { Stalled } from "../hosted-replica.ts";
import type { Node } from "../replica/node.ts";
import { below, Disturbed, isMirrored, isMissing } from "./disk.ts";
import type { Folder, Trouble } from "./folder.ts";
import { type Item, type Place, spareName } from "./shadow.ts";
import type { FolderWriter } from "./writer.ts";

const nodeAt = ({ dir, name }: Place): Node | undefined => dir.node.entries?.byName.get(name)?.node;

const showsAttributes = ({ shown, node }: Item): boolean =>
  shown?.mode === node.mode && compareTimes(shown.mtime, node.mtime) === 0;

/** Gives the folder every difference between the replica and the shadow. What is the same costs no system call. */
export class Pull {
  readonly troubles: Trouble[] = [];
  /** Paths where a local change is in the way. A scan must take it first. */
  readonly blocked: string[] = [];
  private readonly directories = new Set<Item>();

  constructor(
    private readonly folder: Folder,
    private readonly writer: FolderWriter,
  ) {}

  async run(): Promise<void> {
    await this.visit(this.folder.shadow.root, "");
    // Removals come last, since what is gone from one place may be wanted in another.
    for (const dir of this.directories) {
      for (const [name, item] of dir.children) {
        if (nodeAt({ dir, name }) === item.node) continue;
        await this.trying(below(dir.path, name), () => this.remove({ dir, name }, () => true));
      }
    }
    for (const dir of [...this.directories].reverse()) {
      const remains = this.folder.shadow.byNode.get(dir.node) === dir;
      if (remains && !showsAttributes(dir)) await this.trying(dir.path, async () => this.writer.showAttributes(dir));
    }
  }

  private async visit(dir: Item, path: string): Promise<void> {
    const { hosted, disk, isLocal } = this.folder;
    this.directories.add(dir);
    const entries = await hosted.call(() => hosted.replica.list(dir.node));
    for (const { name, node } of [...entries.byName.values()]) {
      if (!node || !isMirrored(node) || this.isRefused(node)) continue;
      const item = dir.children.get(name);
      if (item?.node === node && !node.entries && !item.superseded && showsAttributes(item)) continue;
      const childPath = below(path, name);
      if (isLocal(childPath)) continue;
      await disk.breathe();
      await this.trying(childPath, () => this.show({ dir, name }, node, childPath));
    }
  }

  private async trying(path: string, step: () => Promise<unknown>): Promise<void> {
    try {
      await step();
    } catch (error) {
      if (error instanceof Stalled) throw error;
      if (error instanceof Disturbed || isMissing(error)) this.blocked.push(path);
      else this.troubles.push({ path, error: error as Error });
    }
  }

  /** The folder has the only copy of content that the workspace would not take. */
  private isRefused(node: Node): boolean {
    return this.folder.hosted.replica.sync.refusals.has(node);
  }

  private async show(to: Place, node: Node, path: string): Promise<void> {
    const known = this.folder.shadow.byNode.get(node);
    // The replica may have a directory in two places for a moment.
    if (known && this.directories.has(known)) return;
    if (to.dir.children.get(to.name)?.node !== node) await this.place(to, node, known);
    const item = to.dir.children.get(to.name);
    if (!item) return;
    if (isDirectory(node)) return this.visit(item, path);
    if (item.superseded && sameContent(item.superseded, node.content)) item.superseded = undefined;
    if (item.superseded) this.writer.install(to, node, await this.writer.stage(node));
    // A file that did not fit keeps its stamp, which tells who wrote it and which edits came after it.
    if (!showsAttributes(item) && !item.unsent) this.writer.showAttributes(item);
  }

  private async place(to: Place, node: Node, known: Item | undefined): Promise<void> {
    const { hosted, shadow } = this.folder;
    const old = to.dir.children.get(to.name);
    if (isDirectory(node)) await hosted.call(() => hosted.replica.list(node));
    if (old && !known && isDirectory(node) && isDirectory(old.node) && old.node.nlink === 0) {
      // Two directories merged, or one replaced the other. Programs that work in it keep their place.
      shadow.standFor(old, node);
      return;
    }
    const staged = known || isDirectory(node) ? undefined : await this.writer.stage(node);
    const isSpare = (item: Item): boolean => item.node.nlink === 0 || item.places.length > 1;
    if (old && this.isRefused(old.node)) throw new Disturbed();
    const replacesAtOnce = old && !isDirectory(old.node) && !isDirectory(node) && isSpare(old);
    if (old && !replacesAtOnce && !(await this.remove(to, isSpare))) {
      this.writer.rename(to, { dir: to.dir, name: spareName() }, old);
    }
    if (staged) this.writer.install(to, node, staged);
    else if (!known) this.writer.makeDirectory(to, node);
    else {
      const left = known.places.find((place) => isDirectory(node) || nodeAt(place) !== node);
      const from = left ?? known.places[0];
      if (!from) throw new Disturbed();
      this.writer.rename(from, to, known, !left);
    }
  }

  /** Removes a name and what is below it, as far as `allows` lets it. Returns whether the name is gone. */
  private async remove(place: Place, allows: (item: Item) => boolean): Promise<boolean> {
    const item = place.dir.children.get(place.name);
    if (!item) return true;
    if (!allows(item) || this.isRefused(item.node)) return false;
    for (const name of item.children.keys()) await this.remove({ dir: item, name }, allows);
    if (item.children.size > 0) return false;
    this.writer.remove(place, item);
    await this.folder.disk.breathe();
    return true;
  }
}
