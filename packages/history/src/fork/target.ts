/** The end of a fork that receives. Until the last page the store refuses to be read or changed. */

import { WorkspaceError } from "../../../core/src/errors.ts";
import type { ForkTargetCalls, ForkWelcome, PeerEntry } from "../../../core/src/peer.ts";
import { beginImport, FsError, importPage, inherit, verifyChunk } from "../../../dofs/src/index.ts";
import type { PartHost } from "../../../exec/src/part.ts";

/** A copy that has been silent for this long is taken to have failed. */
const SILENCE_MS = 60_000;

export function forkTargetCalls({ core, view, carried }: PartHost): ForkTargetCalls {
  const { store, chunks } = core;
  /** In memory only: after a restart, what was copied is dropped and the fork starts again. */
  let current: { attempt: string; parent: string; heard: number } | undefined;

  function check(attempt: string): void {
    core.closed.throwIfAborted();
    if (current?.attempt !== attempt || !store.importing) {
      throw new WorkspaceError("EIO", "the fork's object restarted or was taken over during the copy; fork again");
    }
    current.heard = store.now();
  }

  return {
    async begin(offer) {
      const { attempt, parent, origin, family } = offer;
      if (store.importing) {
        // A parent makes one fork to a name at a time, so its own earlier try is over.
        if (current && current.parent !== parent && store.now() < current.heard + SILENCE_MS) {
          throw new FsError("EEXIST", "another fork is being copied there");
        }
        await view().destroy();
        return (await (view() as unknown as { history: PeerEntry }).history._peer("begin", [offer])) as ForkWelcome;
      }
      if (!store.chunks.isEmpty) throw new FsError("EEXIST");
      beginImport(store, origin);
      current = { attempt, parent, heard: store.now() };
      if (family) await chunks.tier.join(family);
      return { takesPacks: true, identity: store.identity };
    },

    async lacking(attempt, hashes) {
      check(attempt);
      return store.chunks.lacking(hashes);
    },

    async putChunks(attempt, arrived) {
      check(attempt);
      const shared = arrived.filter(({ data }) => !data);
      const copied = arrived.flatMap(({ data, ...chunk }) => (data ? [{ ...chunk, data }] : []));
      for (const chunk of copied) verifyChunk(store.codec, chunk);
      await chunks.put(copied);
      await chunks.adopt(shared, []);
    },

    async putPacks(attempt, copied, shared) {
      check(attempt);
      await chunks.putPacks(copied);
      await chunks.adopt([], shared);
    },

    async putStored(attempt, rows, packs) {
      check(attempt);
      await chunks.adopt(rows, packs);
    },

    async putBlocks(attempt, image, blocks) {
      check(attempt);
      store.sql.transaction(() => {
        for (const block of blocks) store.images.addBlock(image, block);
      });
    },

    async putImage(attempt, image) {
      check(attempt);
      if (image.shared) await chunks.tier.upload([{ name: image.name, data: null }], () => inherit(store, image));
      else inherit(store, image);
    },

    async putCarried(attempt, name, page) {
      check(attempt);
      const part = carried().find((candidate) => candidate.name === name);
      if (!part) throw new WorkspaceError("ENOTSUP", `the fork's object does not know the state named ${name}`);
      part.importPage(page);
    },

    async putPage(attempt, page) {
      check(attempt);
      importPage(store, page);
    },

    async abort(attempt) {
      if (store.importing && current?.attempt === attempt) await view().destroy();
    },
  };
}
