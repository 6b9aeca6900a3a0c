/** Turns a plan into the steps of a job, and stores the content that they name. */
import type { Core } from "../../../core/src/core.ts";
import type { Hash, MergeStep, Pin, Slot, Stage } from "../../../dofs/src/index.ts";
import {
  CHUNK_SIZE,
  EMPTY_CONTENT,
  FsError,
  fileType,
  IDS_PER_LEASE,
  type Inode,
  type InodeId,
  NO_INODE,
  type Numbering,
} from "../../../dofs/src/index.ts";
import { extend } from "../../../vfs/src/bytes-in.ts";
import type { MergeProgress } from "../types.ts";
import { isFolder, type Layout, type Node } from "./layout.ts";
import { idsOf } from "./plan.ts";
import type { SideTree } from "./trees.ts";

const BYTES_PER_CALL = 8 * 1024 * 1024;
const FILES_PER_BATCH = 1000;
/** About what a changed name costs in rows, past rows, the log and its step. */
const NAME_BYTES = 400;

export interface Staging {
  core: Core;
  numbering: Numbering;
  theirs: SideTree;
  stage: Stage;
  pin: Pin;
  report(progress: MergeProgress): Promise<void>;
}

/** Whether the name goes to a new inode, with the source's id. Then the two sides follow its later moves alike. */
function isReplaced({ ours, theirs, state, change, at }: Node, links: number): boolean {
  if (!ours || !state) return false;
  if (fileType(ours) !== fileType(state)) return true;
  if (!theirs || theirs.id === ours.id || state.content === "ours" || isFolder({ ours })) return false;
  // An edit must reach the receiver's other hard links, and a save by rename must not.
  return links > 1 ? theirs.id !== change?.base?.id : !at;
}

export class Stager {
  private readonly folderIds = new Map<Node, InodeId>();
  private readonly progress: MergeProgress = { files: 0, total: 0, bytes: 0 };
  private spare: InodeId | undefined;

  constructor(
    private readonly layout: Layout,
    private readonly to: Staging,
  ) {}

  async run(): Promise<void> {
    const { stage, core } = this.to;
    const nodes = this.layout.touched;
    const moved = nodes.filter(({ ours, gone, at }) => ours && at && !gone);
    const written = nodes.filter(({ gone, state }) => state && !gone);
    const removed = nodes.filter(({ gone }) => gone);
    this.progress.total = written.length;
    const room = (nodes.length - removed.length) * NAME_BYTES;
    await core.chunks.makeRoom(room + core.chunks.lowWaterBytes);

    for (const [number, node] of moved.entries()) stage.add({ do: "park", ...this.existing(node), number });
    for (const node of await this.deepestFirst(removed))
      stage.add({ do: "remove", ...this.existing(node), was: this.was(node) });
    await this.write(this.topFirst(written.filter((node) => !node.ours && isFolder(node))));
    for (const [number, node] of moved.entries())
      stage.add({ do: "unpark", ...this.existing(node), at: await this.slotOf(node), number });
    // A replaced name may free the id that a new one takes, and a new hard link must find its file edited.
    const isInPlace = ({ ours, theirs }: Node): boolean => !theirs || ours?.id === theirs.id;
    await this.write(written.filter((node) => node.ours && !isInPlace(node)));
    await this.write(written.filter((node) => node.ours && isInPlace(node)));
    await this.write(written.filter((node) => !node.ours && !isFolder(node)));
    stage.flush();
    // The job itself is not held to the size limit, since it must not stop halfway.
    if (room > 0 && core.store.freeBytes < room)
      throw new FsError("ENOSPC", `the merge needs about ${room} more bytes`);
  }

  private async write(nodes: Node[]): Promise<void> {
    const { core, pin, stage, theirs } = this.to;
    for (let at = 0; at < nodes.length; at += FILES_PER_BATCH) {
      const batch = nodes.slice(at, at + FILES_PER_BATCH);
      const ourInodes = this.layout.ours.inodes(batch.flatMap((node) => node.ours?.id ?? []));
      const theirInodes = theirs.inodes(batch.flatMap((node) => node.theirs?.id ?? []));
      const wanted = new Map<Hash, number>();
      for (const node of batch) {
        const ours = node.ours && (await ourInodes.next()).value;
        const source = node.theirs && (await theirInodes.next()).value;
        const versions = { ours, theirs: source };
        const { content: from = "ours", extras = "ours", mode = 0 } = node.state ?? {};
        const content =
          typeof from === "function"
            ? await extend(core.chunks, pin, EMPTY_CONTENT, [await from()])
            : versions[from]?.content;
        const attributes = versions[extras] ?? ours ?? source;
        if (!content || !attributes) throw new Error("a planned file has no version to start from");
        for (const [window, hash] of from === "theirs" ? content.chunks : []) {
          wanted.set(hash, Math.min(CHUNK_SIZE, content.size - window * CHUNK_SIZE));
        }
        const nlink = source?.nlink ?? 1;
        stage.add(await this.stepFor(node, { ...attributes, mode, content, nlink }, ours?.nlink ?? 0));
        if (wanted.size > 4 * FILES_PER_BATCH) await this.fetch(wanted);
      }
      await this.fetch(wanted);
      this.progress.files += batch.length;
      await this.to.report({ ...this.progress });
    }
  }

  private async stepFor(node: Node, inode: Inode, links: number): Promise<MergeStep> {
    const at = await this.slotOf(node);
    if (!node.ours) return { do: "make", at, ids: idsOf(node.change), inode: { ...inode, id: await this.idOf(node) } };
    const existing = this.existing(node);
    const id = isReplaced(node, links)
      ? this.newId(node.theirs?.id === node.ours.id ? undefined : node.theirs?.id)
      : existing.id;
    return { do: "edit", ...existing, at, was: this.was(node), inode: { ...inode, id } };
  }

  /** Empties `wanted`. */
  private async fetch(wanted: Map<Hash, number>): Promise<void> {
    const { core, pin, theirs } = this.to;
    for (const hash of wanted.keys()) pin.hashes.add(hash);
    const lacking = core.store.chunks.lacking([...wanted.keys()]);
    let [batch, bytes]: [Hash[], number] = [[], 0];
    for (const [i, hash] of lacking.entries()) {
      batch.push(hash);
      bytes += wanted.get(hash) ?? 0;
      if (bytes < BYTES_PER_CALL && i < lacking.length - 1) continue;
      const packs = await theirs.side.packs(batch);
      await core.chunks.putPacks(packs, { pin });
      this.progress.bytes += packs.reduce((sum, { data }) => sum + data.length, 0);
      await this.to.report({ ...this.progress });
      [batch, bytes] = [[], 0];
    }
    wanted.clear();
  }

  private existing({ ours, change }: Node): { at: Slot; id: InodeId; ids: number[] } {
    const local = (id = NO_INODE): InodeId => this.to.numbering.toLocal(id) ?? NO_INODE;
    return { at: [local(ours?.parent), ours?.name ?? ""], id: local(ours?.id), ids: idsOf(change) };
  }

  private was({ ours }: Node): { mode: number; tag: string; extras: string } {
    return { mode: ours?.mode ?? 0, tag: ours?.tag ?? "", extras: ours?.extras ?? "" };
  }

  private async slotOf(node: Node): Promise<Slot> {
    return node.at ? [await this.idOf(node.at[0]), node.at[1]] : this.existing(node).at;
  }

  /** A new folder's id must be known before the job runs, so it takes a spare one if the source's is in use here. */
  private async idOf(node: Node): Promise<InodeId> {
    if (node.ours) return this.existing(node).id;
    if (!isFolder(node)) return this.newId(node.theirs?.id);
    const isInUse = !node.theirs || (await this.layout.ours.first(node.theirs.id));
    const id = this.folderIds.get(node) ?? this.newId(isInUse ? undefined : node.theirs?.id);
    this.folderIds.set(node, id);
    return id;
  }

  private newId(shared: number | undefined): InodeId {
    const newLease = (): number => this.to.core.store.replicas.newLease();
    const id = shared === undefined ? undefined : this.to.numbering.toLocal(shared, newLease);
    if (id !== undefined) return id;
    this.spare ??= newLease() * IDS_PER_LEASE;
    return this.spare++;
  }

  private async deepestFirst(nodes: Node[]): Promise<Node[]> {
    const depths = new Map<Node, number>();
    for (const node of nodes.filter(isFolder))
      depths.set(node, node.ours ? (await this.layout.ours.pathOf(node.ours)).length : 0);
    return nodes.sort(
      (a, b) => (depths.get(b) ?? Number.MAX_SAFE_INTEGER) - (depths.get(a) ?? Number.MAX_SAFE_INTEGER),
    );
  }

  private topFirst(folders: Node[]): Node[] {
    const ordered = new Set<Node>();
    for (const folder of folders) {
      const chain: Node[] = [];
      for (let at: Node | undefined = folder; at && !at.ours && !ordered.has(at); at = at.at?.[0]) chain.push(at);
      for (const node of chain.reverse()) ordered.add(node);
    }
    return [...ordered];
  }
}
