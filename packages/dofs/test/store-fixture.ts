import { nativeCodec } from "../../wsd/src/codec.ts";
import { beginImport, exportPage, importPage, lackingChunks, Store } from "../src/index.ts";
import { strictSql } from "./strict-sql.ts";
import { editsOf } from "./tree-edits.ts";

export * from "./tree-edits.ts";

/** A store with a clock that ticks at each reading, and edits by path from the root. */
export function openStore({ sql = strictSql(), ...options } = {}) {
  const clock = { ms: 1_700_000_000_000 };
  const store = new Store({ sql, codec: nativeCodec, now: () => ++clock.ms, ...options });
  const edit = editsOf(store);
  return { store, history: store.history, sql, clock, edit };
}

export function fork(source, at, rows = undefined, between = () => {}) {
  const target = openStore();
  const pin = source.history.pin(at);
  beginImport(target.store);
  for (let page = exportPage(source, pin, undefined, rows); ; page = exportPage(source, pin, page.next, rows)) {
    for (const hash of lackingChunks(target.store, page)) target.store.chunks.put(source.chunks.get(hash));
    importPage(target.store, page);
    if (!page.next) break;
    between();
  }
  source.history.unpin(pin);
  return target;
}
