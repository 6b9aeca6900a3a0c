import type { Hash, Name } from "../../../dofs/src/index.ts";
import { suspectsOf } from "./author.ts";
import type { Node } from "./node.ts";
import type { SealedOperation } from "./queue.ts";
import type { KnownAuthor } from "./refusals.ts";

/** What a commit touches. That tells who has to wait for it, and which later commits may go before it. */
export class Footprint {
  readonly authors = new Set<KnownAuthor>();
  /** The nodes that its operations are about, and the directories whose entries they change. */
  readonly nodes = new Set<Node>();
  readonly dirs = new Set<Node>();
  /** The chunks that it brings. */
  readonly chunks = new Set<Hash>();
  /** It deletes, moves or overwrites, so it stands or falls with every write before it. */
  destroys = false;
  private readonly freedNames = new Set<Name>();

  /** @param heard As in the commit. */
  constructor(
    operations: readonly SealedOperation[],
    private readonly heard: number,
  ) {
    for (const { operation, node, dirs, author, victim, overwrites, chunks } of operations) {
      for (const suspect of suspectsOf(author)) this.authors.add(suspect);
      this.nodes.add(node);
      if (victim) this.nodes.add(victim.node);
      for (const dir of dirs) this.dirs.add(dir);
      for (const { hash } of chunks) this.chunks.add(hash);
      const frees = operation.op === "unlink" || operation.op === "rename";
      if (frees) this.freedNames.add(operation.name);
      this.destroys ||= frees || overwrites;
    }
  }

  /**
   * Whether a later commit that destroys nothing has to stay behind this one.
   * @param placed The nodes whose place in the tree the later commit relies on.
   */
  precedes(later: Footprint, operations: readonly SealedOperation[], placed: Iterable<Node>): boolean {
    // The authority forgets a refusal at the first commit that has heard of it.
    if (later.heard !== this.heard) return true;
    if (meet(later.authors, this.authors) || meet(later.nodes, this.dirs)) return true;
    if ([later.nodes, later.dirs, placed].some((nodes) => meet(nodes, this.nodes))) return true;
    return operations.some(({ operation }) => {
      if ("name" in operation && this.freedNames.has(operation.name)) return true;
      const named = "content" in operation ? operation.content.chunks : [];
      return named.some(([, hash]) => this.chunks.has(hash) && !later.chunks.has(hash));
    });
  }
}

function meet<T>(items: Iterable<T>, set: ReadonlySet<T>): boolean {
  for (const item of items) if (set.has(item)) return true;
  return false;
}
