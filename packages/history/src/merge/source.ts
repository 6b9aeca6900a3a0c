/** The calls that a workspace answers when its parent or its fork merges from it. */
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { Caller, MergeOffer, MergeSourceCalls } from "../../../core/src/peer.ts";
import { Numbering, type Relative, type Store } from "../../../dofs/src/index.ts";
import type { PartHost } from "../../../exec/src/part.ts";
import { whenSettled } from "../../../exec/src/present.ts";
import type { Kin } from "../fork/kin.ts";
import { isSideRead, LocalSide } from "./side.ts";

/** No job may be under way. The caller releases the pin. */
export function offerOf(store: Store, { name, base }: Relative): MergeOffer {
  return { pin: store.history.pin(), seq: store.events.head().seq, base, records: store.relatives.mergesFrom(name) };
}

export function mergeSourceCalls(host: PartHost, kin: Kin): MergeSourceCalls {
  const { core } = host;
  const { store } = core;

  function known(caller: Caller): Relative {
    const relative = kin.recognize(caller);
    if (!relative) throw new WorkspaceError("ENOENT", "the source was destroyed or detached during the merge");
    return relative;
  }

  return {
    async openMerge(caller) {
      if (!kin.recognize(caller)) return undefined;
      return whenSettled(host, () => offerOf(store, known(caller)));
    },

    async readSide(caller, method, values) {
      if (!isSideRead(method)) throw new WorkspaceError("ENOTSUP", `this release cannot answer ${method} for a merge`);
      const side = new LocalSide(core, new Numbering(known(caller)));
      return Reflect.apply(side[method], side, values);
    },

    async keepMerged(caller, revs, order) {
      const relative = known(caller);
      if (kin.receiving.has(caller.name) || store.relatives.mergesFrom(caller.name).at(-1)?.order !== order)
        return false;
      for (const rev of revs) store.history.resolve({ rev });
      store.relatives.put({ ...relative, merged: [...new Set(revs)] });
      return true;
    },

    async closeMerge(_caller, pin) {
      store.history.unpin(pin);
    },
  };
}
