/** What a plan would do, as a list of changes and a patch. */
import type { TreeEntry } from "../../../core/src/peer.ts";
import { fileType, type Inode, isDirectory } from "../../../dofs/src/index.ts";
import { typeOf } from "../../../vfs/src/view.ts";
import { type FileVersion, MAX_TEXT_BYTES, type PatchChange, patchOf } from "../patch.ts";
import type { DiffChange, MergeResult } from "../types.ts";
import { isFolder, type Layout, type Node } from "./layout.ts";
import type { SideTree } from "./trees.ts";

const MAX_CHANGES = 1000;
const PATCH_BYTES = 4 * 1024 * 1024;

type Listed = { node: Node; change: DiffChange };

async function listChanges(layout: Layout, offset: number): Promise<{ listed: Listed[]; count: number }> {
  const [listed, touched]: [Listed[], Node[]] = [[], layout.touched];
  // Hidden folders and dependencies go last, so that a long list still starts with the work.
  const isBulk = async ({ ours, theirs, at }: Node): Promise<boolean> =>
    /\/(node_modules|\.git)(\/|$)/.test(await layout.pathOf({ ours, theirs, at }));
  const bulk: Node[] = [];
  const first: Node[] = [];
  for (const node of touched) {
    if (first.length >= offset + MAX_CHANGES) break;
    (touched.length > MAX_CHANGES && (await isBulk(node)) ? bulk : first).push(node);
  }
  for (const node of [...first, ...bulk].slice(offset, offset + MAX_CHANGES)) {
    const { ours, gone, at, state } = node;
    const from = ours && (await layout.ours.pathOf(ours));
    const type = gone ? "deleted" : !ours ? "added" : at ? "renamed" : "modified";
    const path = gone && from ? from : await layout.pathOf(node);
    const { mode } = (gone ? ours : (state ?? ours)) ?? { mode: 0 };
    listed.push({
      node,
      change: { path, type, ...(type === "renamed" && { from }), fileType: typeOf({ mode } as Inode) },
    });
  }
  return { listed: listed.sort((a, b) => (a.change.path < b.change.path ? -1 : 1)), count: touched.length };
}

const versionIn = (tree: SideTree, entry: TreeEntry): FileVersion => ({ ...entry, bytes: () => tree.bytes(entry) });

async function versionAfter(
  { ours, theirs, state }: Node,
  trees: Record<"ours" | "theirs", SideTree>,
): Promise<FileVersion | undefined> {
  const content = state?.content ?? "ours";
  const mode = (state ?? ours)?.mode ?? 0;
  if (typeof content === "function") {
    const bytes = await content();
    return { mode, size: bytes.length, tag: "merged", bytes: async () => bytes };
  }
  const entry = content === "ours" ? ours : theirs;
  return entry && { ...versionIn(trees[content], entry), mode };
}

export async function previewOf(
  layout: Layout,
  theirs: SideTree,
  offset = 0,
): Promise<Pick<MergeResult, "changes" | "changeCount" | "patch" | "partialPatch">> {
  const { listed, count } = await listChanges(layout, offset);
  const trees = { ours: layout.ours, theirs };
  const files: PatchChange[] = [];
  const queue = listed.map(({ node }) => node);
  const queued = new Set(queue);
  let [bytes, isWhole] = [0, count === listed.length];
  for (const node of queue) {
    const { ours, gone } = node;
    if (bytes > PATCH_BYTES || queue.length > 2 * MAX_CHANGES) {
      isWhole = false;
      break;
    }
    if (isFolder(node)) {
      // git knows no folders, so the patch moves each file of one that moved.
      if (!ours || gone || (await layout.pathOf(node)) === (await layout.ours.pathOf(ours))) continue;
      for await (const [, child] of layout.childrenOf(node))
        if (!queued.has(child) && queued.add(child)) queue.push(child);
      continue;
    }
    const before = ours && !isDirectory(ours) ? versionIn(layout.ours, ours) : undefined;
    const after = gone ? undefined : await versionAfter(node, trees);
    const [from, path] = [ours && (await layout.ours.pathOf(ours)), await layout.pathOf(node)];
    if (before && after && fileType(before) !== fileType(after))
      files.push({ path: from ?? path, before }, { path, after });
    else files.push({ path: gone ? (from ?? path) : path, from, before, after });
    for (const version of before?.tag === after?.tag ? [] : [before, after]) {
      if (version && version.size <= MAX_TEXT_BYTES) bytes += version.size;
    }
  }
  const changes = listed.map(({ change }) => change);
  return { changes, changeCount: count, patch: await patchOf(files), ...(!isWhole && { partialPatch: true }) };
}
