/** Finds the files that Node is about to load. They lie all over `node_modules`, where no guess by place would find them. */
import { isSymlink, type Name } from "../../../dofs/src/index.ts";
import type { Node } from "./node.ts";

export const MODULES = "node_modules";
const LOADABLE = /\.([cm]?js|json|node)$/;
const MAX_LINKS = 8;

/** Work that has to wait for the authority. It is stepped again whenever something arrives. */
export type Errand<Result = void> = Generator<void, Result>;

export const isLoadable = ({ name }: Node): boolean => LOADABLE.test(name);

/** The installed package that a file belongs to. */
export function packageOf(file: Node): Node | undefined {
  const seen = new Set<Node>();
  for (let dir = file.parent; dir?.parent && !seen.has(dir); dir = dir.parent) {
    seen.add(dir);
    const { name, parent } = dir.parent;
    if (name.startsWith("@") ? parent?.name === MODULES : name === MODULES) return dir;
  }
  return undefined;
}

export class PackageFinder {
  /** `list` asks for a directory's entries in the background. */
  constructor(private readonly list: (dir: Node) => void) {}

  *child(dir: Node, name: Name): Errand<Node | undefined> {
    for (; dir.entries && !dir.entries.knows(name); yield) this.list(dir);
    return dir.entries?.byName.get(name)?.node;
  }

  /** Where Node would find the package `name` from `start`. */
  *resolve(start: Node, name: string): Errand<Node | undefined> {
    const seen = new Set<Node>();
    for (let dir: Node | undefined = start; dir && !seen.has(dir); dir = dir.parent) {
      seen.add(dir);
      const found = yield* this.walk(dir, `${MODULES}/${name}`, MAX_LINKS);
      if (found?.entries) return found;
    }
    return undefined;
  }

  /** The package's own scripts and JSON, the shallowest first. */
  *loadableIn(root: Node): Errand<Node[]> {
    const files: Node[] = [];
    const directories = new Set([root]);
    for (const { entries } of directories) {
      while (entries?.complete === false) {
        for (const dir of directories) if (!dir.entries?.complete) this.list(dir);
        yield;
      }
      for (const { name, node } of entries?.inOrder ?? []) {
        if (node?.entries && name !== MODULES) directories.add(node);
        else if (node && isLoadable(node)) files.push(node);
      }
    }
    return files;
  }

  /** Follows relative symlinks, of which pnpm builds its tree. */
  private *walk(start: Node, path: string, links: number): Errand<Node | undefined> {
    let at: Node | undefined = start;
    for (const name of path.split("/")) {
      if (!at || name === "") return undefined;
      const dir: Node = at;
      at = name === ".." ? dir.parent : yield* this.child(dir, name);
      if (at && isSymlink(at)) at = links > 0 ? yield* this.walk(dir, at.content.inline, links - 1) : undefined;
    }
    return at;
  }
}
