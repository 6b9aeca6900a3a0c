/** Reads many chunks in order: small ones together, so that a pack is opened once, and from a bucket side by side. */
import { CHUNK_SIZE, type ChunkStore, FsError, type Hash } from "../../dofs/src/index.ts";
import { Claim } from "./lookahead.ts";

/** Something for a reader to do, which may need a chunk. */
export interface Need {
  hash?: Hash;
  /** About the memory that it takes with its chunk. */
  bytes: number;
}

interface Group<T> {
  needs: T[];
  loading?: Promise<(Uint8Array | undefined)[]>;
}

export const notStored = (hash: Hash): FsError =>
  new FsError("ESTALE", `chunk ${hash} is not stored; it may have been collected`);

/** Each takes about the memory of one window. */
function* groupsOf<T extends Need>(all: Iterable<T>): Generator<Group<T>, undefined> {
  let [needs, bytes]: [T[], number] = [[], 0];
  for (const need of all) {
    if (needs.length > 0 && bytes + need.bytes > CHUNK_SIZE) {
      yield { needs };
      [needs, bytes] = [[], 0];
    }
    needs.push(need);
    bytes += need.bytes;
  }
  if (needs.length > 0) yield { needs };
}

/**
 * Yields each need with its chunk. It keeps a chunk from collection only while it loads it. Unless it is `eager`, a reader gets
 * further ahead the more it has taken, so that a look at a file's start does not fetch megabytes.
 */
export async function* readAhead<T extends Need>(
  chunks: ChunkStore,
  needs: Iterable<T>,
  { eager = false } = {},
): AsyncGenerator<[need: T, chunk: Uint8Array | undefined]> {
  const groups = groupsOf(needs);
  /** The first `begun` of them are loading, and hold a slot each. */
  const queue: Group<T>[] = [];
  let begun = 0;
  const claim = new Claim(chunks, () => {
    for (const group of queue) group.loading = undefined;
    begun = 0;
  });
  const load = (group: Group<T>): NonNullable<Group<T>["loading"]> => {
    const hashes = group.needs.flatMap(({ hash }) => hash ?? []);
    group.loading = chunks.getMany(hashes).finally(chunks.pin(hashes).release);
    // A failure is thrown when the group's turn comes, which may be never.
    group.loading.catch(() => {});
    return group.loading;
  };
  const loadAhead = (most: number): void => {
    for (; begun < most && claim.take(); begun++) {
      const group = queue[begun] ?? groups.next().value;
      if (!group) {
        claim.give();
        return;
      }
      queue[begun] = group;
      load(group);
    }
  };
  try {
    for (let taken = 0; ; taken++) {
      const group = queue.shift() ?? groups.next().value;
      if (!group) return;
      if (begun > 0) {
        begun--;
        claim.give();
      }
      const loading = group.loading ?? load(group);
      loadAhead(eager ? Number.POSITIVE_INFINITY : 2 * taken);
      const found = (await loading).values();
      for (const need of group.needs) {
        const chunk = need.hash === undefined ? undefined : found.next().value;
        if (need.hash !== undefined && !chunk) throw notStored(need.hash);
        yield [need, chunk];
      }
    }
  } finally {
    claim.end();
  }
}
