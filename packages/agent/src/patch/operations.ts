/** Turns a plan into one batch, in which each step is guarded against what others wrote since the files were read. */
import type { BatchOperation, ExecChange } from "../../../workspace/src/index.ts";
import { parentOf, ROOT } from "../paths.ts";
import { shownPath, ToolError, type ToolWorkspace } from "../tool.ts";
import { ancestorsOf, type Plan, type Version } from "./plan.ts";

/** As with git, a directory goes with the last of its files, unless it is the top of what may be changed. The deepest come first. */
async function emptiedDirectories({ fs, grants }: ToolWorkspace, { versions, stored }: Plan): Promise<string[]> {
  const gone = new Set(
    [...versions].flatMap(([path, version]) => (version === null && stored.get(path) ? [path] : [])),
  );
  const needed = new Set([...versions].flatMap(([path, version]) => (version ? ancestorsOf(path) : [])));
  const tops = (gone.size > 0 && (await grants.self()).paths) || [ROOT];
  const mayGo = (dir: string): boolean =>
    dir !== ROOT && !needed.has(dir) && tops.some((top) => ancestorsOf(dir).includes(top));
  const candidates = new Set([...gone].flatMap(ancestorsOf).filter(mayGo));
  const emptied: string[] = [];
  for (const dir of [...candidates].sort((a, b) => b.length - a.length)) {
    const names = await fs.readdir(dir, { limit: gone.size + 1 });
    if (names.some((name) => !gone.has(`${dir}/${name}`))) continue;
    gone.add(dir);
    emptied.push(dir);
  }
  return emptied;
}

/** Whether the file can be renamed, which keeps its identity for undo and merges, and spares reading it. */
function canMove(path: string, { origin }: Version, { versions, stored }: Plan): boolean {
  const isClear = !stored.get(path) && !ancestorsOf(path).some((above) => versions.has(above));
  return origin !== undefined && isClear && versions.get(origin.path) === null;
}

export async function operationsOf(
  workspace: ToolWorkspace,
  plan: Plan,
): Promise<{ operations: BatchOperation[]; changes: ExecChange[] }> {
  const emptied = await emptiedDirectories(workspace, plan);
  const clearing: BatchOperation[] = [];
  const filling: BatchOperation[] = [];
  const changes: ExecChange[] = [];
  const moved = new Set<string>();
  for (const [path, version] of plan.versions) {
    if (!version) continue;
    const { origin, mode, isLink } = version;
    const there = plan.stored.get(path);
    if (there?.type === "directory" && !emptied.includes(path)) {
      throw new ToolError("EISDIR", `${shownPath(path)} is a directory. Nothing was changed.`);
    }
    const moves = origin && !moved.has(origin.path) && canMove(path, version, plan) && !(isLink && version.bytes);
    const kept = moves ? origin : there?.type === "file" && !isLink ? there : undefined;
    if (moves) {
      moved.add(origin.path);
      // A rename would replace a file that appeared meanwhile. This fails on one, and makes the parents.
      clearing.push(
        { op: "writeFile", path, data: "", flag: "wx", recursive: true },
        { op: "rename", from: origin.path, to: path },
      );
    }
    if (kept) {
      if (version.bytes || origin !== kept)
        filling.push({ op: "writeFile", path, data: await plan.bytesOf(version), ifMatch: kept.etag });
      if (mode !== kept.mode && !isLink) filling.push({ op: "chmod", path, mode });
    } else {
      const data = await plan.bytesOf(version);
      if (there && there.type !== "directory") clearing.push({ op: "rm", path, ifMatch: there.etag });
      if (!isLink) filling.push({ op: "writeFile", path, data, mode, flag: "wx", recursive: true });
      else
        filling.push(
          { op: "mkdir", path: parentOf(path), recursive: true },
          { op: "symlink", path, target: new TextDecoder().decode(data) },
        );
    }
    const type = there && there.type !== "directory" ? "modified" : "added";
    changes.push(moves ? { path, type: "renamed", from: origin.path } : { path, type });
  }
  for (const [path, version] of plan.versions) {
    const there = plan.stored.get(path);
    if (version || !there || moved.has(path)) continue;
    clearing.push({ op: "rm", path, ifMatch: there.etag });
    changes.push({ path, type: "deleted" });
  }
  return { operations: [...clearing, ...emptied.map((path) => ({ op: "rmdir" as const, path })), ...filling], changes };
}
