/** Finds whose pages the kernel is flushing from a shared mapping. Such a request names at most who flushed them. */
import type { InodeId } from "../../../dofs/src/index.ts";
import type { Owners } from "../exec/owners.ts";
import { type Author, authorAmong } from "../replica/author.ts";
import type { Node } from "../replica/node.ts";
import { WAIT_FOR_DATA } from "../replica/wait.ts";
import type { FromDriver, Mapper } from "./messages.ts";

/** The thread that flushes may not have gone to sleep by the first look. */
const LOOKS = 3;

export interface Look {
  /** The files whose pages wait for this look, each with how many looks have found nobody. */
  misses: Map<Node, number>;
  authors?: Map<Node, Author>;
}

/**
 * The writer either has the file mapped still, or is unmapping it and waits for the reply. So the request is parked
 * while the main thread looks at the processes. One look serves all the requests that came before it began.
 */
export class PageWriters {
  /** The command, or none, that last read or changed each file. */
  private readonly lastUser = new WeakMap<Node, string | undefined>();
  private current: Look | undefined;
  private next: Look = { misses: new Map() };
  private previous: Node[] = [];

  constructor(
    private readonly owners: Owners,
    private readonly send: (message: FromDriver) => void,
  ) {}

  used(node: Node, exec: string | undefined): void {
    if (this.lastUser.get(node) !== exec) this.lastUser.set(node, exec);
  }

  /** Throws a `Wait` until it knows. */
  of(node: Node, memo: { look: Look | undefined }): Author {
    if (!this.owners.any) return undefined;
    const { look } = memo;
    if (look?.authors?.has(node)) return look.authors.get(node);
    if (look && !look.authors) throw WAIT_FOR_DATA;
    this.next.misses.set(node, look ? (look.misses.get(node) ?? 0) + 1 : (this.next.misses.get(node) ?? 0));
    memo.look = this.next;
    throw WAIT_FOR_DATA;
  }

  /** Starts the next look, if a request waits for one. */
  advance(): void {
    if (this.current || this.next.misses.size === 0) return;
    this.current = this.next;
    this.next = { misses: new Map() };
    this.send({ type: "findMappers", thorough: [...this.current.misses.values()].some((misses) => misses > 0) });
  }

  found(mappers: Mapper[]): void {
    const look = this.current;
    if (!look) return;
    this.current = undefined;
    const flushing = [...look.misses.keys(), ...this.next.misses.keys(), ...this.previous];
    this.previous = [...look.misses.keys()];
    const alive = mappers.filter(({ pid }) => this.owners.session(pid) >= 0);
    const owned = alive.map((mapper) => ({ ...mapper, owner: this.owners.of(mapper.pid) }));
    look.authors = new Map();
    for (const [node, misses] of look.misses) {
      const holds = (inodes: InodeId[], file: Node): boolean => inodes.includes(file.id);
      const suspects = owned.filter(({ inodes, unmapping, owner }) => {
        if (holds(inodes, node)) return true;
        if (!unmapping) return false;
        // Nothing says which file it is unmapping. It is cleared only if another one explains its wait.
        const explains = (file: Node): boolean => holds(inodes, file) || this.lastUser.get(file) === owner;
        return explains(node) || !flushing.some(explains);
      });
      if (suspects.length > 0) look.authors.set(node, authorAmong(suspects.map(({ owner }) => owner)));
      else if (misses + 1 >= LOOKS) {
        look.authors.set(node, authorAmong([undefined, this.lastUser.get(node), ...this.owners.running]));
      }
    }
  }
}
