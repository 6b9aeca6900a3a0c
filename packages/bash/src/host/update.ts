/** Changes a few files in one commit, if others are still as they were read. `git` uses it in the place of lock files. */
import { type Content, EMPTY_CONTENT, FsError, isDirectory, isFile, sameContent } from "../../../dofs/src/index.ts";
import { splitPath } from "../../../process/src/paths.ts";
import type { Expectation, Update } from "../../../process/src/protocol.ts";
import type { Committer } from "../../../vfs/src/committer.ts";
import type { Derivation, Edit } from "../../../vfs/src/edit.ts";
import type { Namespace } from "../../../vfs/src/namespace.ts";
import { targetOf } from "../../../vfs/src/paths.ts";
import { volumeFor } from "./many-writes.ts";

function remove(edit: Edit, { path, pruneTo }: Update): void {
  if (!targetOf(edit.tree, path)) return;
  edit.unlink(path);
  for (let [above] = splitPath(path); pruneTo && above.length > pruneTo.length; [above] = splitPath(above)) {
    if (!edit.children(edit.entry(above).node, "").next().done) return;
    edit.rmdir(above);
  }
}

/** Resolves to the first path that is not as expected, and then it has changed nothing. */
export async function update(namespace: Namespace, commit: Committer, updates: Update[], expected: Expectation[]) {
  const fileAt = (path: string) => {
    const node = targetOf(namespace.tree, path)?.node;
    return node && isFile(node) ? node : undefined;
  };
  const seen = new Map<string, Content | undefined>();
  for (const { path, ending } of expected) {
    const node = fileAt(path);
    const content = node?.content;
    seen.set(path, content);
    if (!node && !ending) continue;
    if (!node || !content || !ending || content.size < ending.length) return path;
    const range = { start: content.size - ending.length, stop: content.size };
    if ((await namespace.volumeOf(node).read(content, range)).some((byte, i) => byte !== ending[i])) return path;
  }
  const sources = new Map<Update, Content | Derivation>();
  const volumes = updates.map(({ path }) => volumeFor(namespace, path));
  for (const one of updates) {
    const { bytes } = one;
    if (!bytes) continue;
    const volume = volumeFor(namespace, one.path);
    const compute = (base: Content): Promise<Content> => volume.extend(base, bytes, fileAt(one.path)?.content);
    const base = (one.append && fileAt(one.path)?.content) || EMPTY_CONTENT;
    const result = await compute(base);
    sources.set(one, one.append ? { compute, known: { base, result } } : result);
  }
  const { value } = await commit.derived((edit) => {
    for (const [path, content] of seen) {
      const now = fileAt(path)?.content;
      if (now && content ? !sameContent(now, content) : now !== content) return path;
    }
    for (const [i, one] of updates.entries()) {
      const source = sources.get(one);
      const location = source && edit.locate(one.path, true, true);
      if (!source || !location) remove(edit, one);
      else if (namespace.holderOf(location) !== volumes[i])
        throw new FsError("ESTALE", "the path changed during the write");
      else {
        if (location.node && isDirectory(location.node)) edit.rmdir(one.path);
        edit.write(one.path, source, {});
      }
    }
    return undefined;
  });
  return value;
}
