/** Files that are written straight to the chunk store, in packs and patches as a daemon sends them. */
import { expect } from "vitest";
import { makePacks, newAttributes, patchBetween, S_IFREG, trimWindow, WORKSPACE } from "../../dofs/src/index.ts";
import { noise } from "../../dofs/test/sample-bytes.ts";
import { nativeCodec as codec } from "../../wsd/src/codec.ts";
import { coreOf } from "./archive/upkeep.ts";
import { family } from "./local-family.ts";

export const EVERYTHING = { graceMs: 0, keepCheckpoints: 0 };
export const PLACES = [
  ["SQLite", { bucket: undefined }],
  ["a bucket", {}],
];

export const chunkOf = (bytes) => ({ hash: codec.hash(trimWindow(bytes)), bytes: trimWindow(bytes) });

/** Text that deflates to about half. */
export const sampleFiles = (prefix, count, size = 4000) =>
  Array.from({ length: count }, (_, i) => [`${prefix}${i}`, Buffer.from(noise(prefix + i, size / 2).toString("hex"))]);

/** A workspace, and a model of its files, each of which has one window. */
export function storedFiles(options = {}) {
  const world = family(options);
  const files = new Map();
  const core = () => coreOf(world.get());

  function commit(entries) {
    core().store.commit({}, (tx) => {
      const dir = tx.inode(WORKSPACE);
      for (const [name, bytes] of entries) {
        const content = { size: bytes.length, inline: "", chunks: [[0, chunkOf(bytes).hash]] };
        const old = tx.child(dir, name);
        if (old) tx.setContent(old, content);
        else tx.create(dir, name, newAttributes(S_IFREG | 0o644, tx.time), content);
      }
    });
    for (const [name, bytes] of entries) files.set(name, bytes);
  }

  async function pinned(put, entries) {
    const pin = core().chunks.pin();
    await put(core().chunks, { pin })
      .then(() => commit(entries))
      .finally(pin.release);
  }

  const packsOf = (entries) =>
    makePacks(
      codec,
      entries.map(([, bytes]) => chunkOf(bytes)),
    );

  return Object.assign(world, {
    files,
    core,
    commit,
    packsOf,
    write: (entries) => pinned((chunks, pin) => chunks.putPacks(packsOf(entries), pin), entries),
    edit(name, bytes) {
      const patch = patchBetween(codec, chunkOf(files.get(name)), chunkOf(bytes));
      const put = (chunks, pin) => (patch ? chunks.putPatch(patch, pin) : chunks.putBytes(chunkOf(bytes).bytes, pin));
      return pinned(put, [[name, bytes]]);
    },
    async remove(names) {
      await world.get().fs.batch(names.map((path) => ({ op: "rm", path })));
      for (const name of names) files.delete(name);
    },
    query: (statement, ...values) => core().sql.query(statement, ...values),
    count: (from) => core().sql.query(`SELECT count(*) AS n FROM ${from}`)[0].n,
    storedBytes: () => [...world.objects.values()].reduce((sum, { length }) => sum + length, core().sql.size()),
    /** After a restart, so that no cache can answer. */
    async expectWhole({ name = "main", model = files, at = undefined } = {}) {
      const ws = await world.restart(name);
      const wrong = [];
      for (const [path, bytes] of model) {
        if (!bytes.equals(await ws.fs.readFile(path, { encoding: "bytes", at }))) wrong.push(path);
      }
      expect({ wrong, ...(await ws.history.fsck()) }).toEqual({ wrong: [], problems: [] });
    },
  });
}
