/** `rm`, of a file or of a whole tree. */
import { FsError, type InodeId, isDirectory } from "../../dofs/src/index.ts";
import { costOf, type TreeJob } from "./committer.ts";
import { checkEtag } from "./edit.ts";
import type { Found } from "./paths.ts";
import type { RmOptions } from "./types.ts";

/** Each step starts again from the path, so what was moved away in between is spared. */
export function removeJob(path: string, { recursive, force, ifMatch }: RmOptions & { ifMatch?: string }): TreeJob {
  let top: InodeId | undefined;
  return (edit, budget) => {
    let found: Found;
    try {
      found = edit.entry(path);
    } catch (error) {
      if (!(error instanceof FsError && error.code === "ENOENT")) throw error;
      if (top !== undefined) return true;
      checkEtag(edit.store, undefined, ifMatch);
      if (force) return true;
      throw error;
    }
    const { dir, name, node } = found;
    if (top !== undefined && top !== node.id) return true;
    top = node.id;
    checkEtag(edit.store, node, ifMatch);
    if (isDirectory(node) && !recursive) throw new FsError("EISDIR", "is a directory, so it needs `recursive`");

    const editor = edit.editor(dir);
    const stack = [{ dir, name, inode: node, children: editor.children(node) }];
    for (let frame = stack.at(-1); frame; frame = stack.at(-1)) {
      if (budget.bytes <= 0) return false;
      const child = isDirectory(frame.inode) && frame.children.next().value;
      if (child) {
        stack.push({ dir: frame.inode, ...child, children: editor.children(child.inode) });
        continue;
      }
      editor.unlink(frame.dir, frame.name);
      budget.bytes -= costOf(frame.name, frame.inode);
      stack.pop();
    }
    return true;
  };
}
