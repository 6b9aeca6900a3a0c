/** Stores a pack that arrives from elsewhere, and works out its index. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import { PIECE_BYTES } from "../../../process/src/protocol.ts";
import { fatal, unsupported } from "../errors.ts";
import { hashObject, OID_BYTES, type Oid } from "./formats.ts";
import type { Objects } from "./objects.ts";
import { PACK_HEADER_BYTES, PackFile } from "./pack-file.ts";
import { encodePackIndex, MAX_PACK_BYTES, type Placed } from "./pack-index.ts";

/** Each takes about 200 bytes while the index is made. */
const MAX_OBJECTS = 150_000;
const ABANDONED_AFTER_MS = 3_600_000;

export async function receivePack(objects: Objects, pieces: AsyncIterable<Uint8Array>): Promise<void> {
  const { disk } = objects;
  // A killed fetch leaves its file behind, and there is no `git gc` here to remove it.
  for (const { name, mtimeMs } of await disk.list(`${objects.directory}/pack`)) {
    const isAbandoned = name.startsWith("tmp_pack_") && mtimeMs < Date.now() - ABANDONED_AFTER_MS;
    if (isAbandoned) await disk.removeTree(`${objects.directory}/pack/${name}`);
  }
  const temporary = `${objects.directory}/pack/tmp_pack_${crypto.randomUUID().slice(0, 8)}`;
  try {
    const { size, checksum } = await store(objects, temporary, pieces);
    const placed = await placeAll(objects, temporary, size - OID_BYTES);
    if (placed.length === 0) return;
    const name = `${objects.directory}/pack/pack-${checksum.toString("hex")}`;
    const index = await encodePackIndex(placed, checksum, disk);
    await disk.rename(temporary, `${name}.pack`);
    await disk.update([{ path: `${name}.idx`, bytes: index }]);
    objects.rescan();
  } finally {
    await disk.removeTree(temporary);
  }
}

async function store({ disk }: Objects, path: string, pieces: AsyncIterable<Uint8Array>) {
  const hash = createHash("sha1");
  let [held, heldSize, size] = [[] as Uint8Array[], 0, 0];
  let tail = Buffer.alloc(0);
  const flush = async (): Promise<void> => {
    const bytes = Buffer.concat([tail, ...held]);
    if (size === 0) checkHeader(bytes);
    size += heldSize;
    if (size > MAX_PACK_BYTES) throw unsupported("packs of over 2 GiB");
    [held, heldSize] = [[], 0];
    await disk.update([{ path, bytes: bytes.subarray(tail.length), append: true }]);
    if (disk.due(bytes.length)) await disk.rest();
    hash.update(bytes.subarray(0, -OID_BYTES));
    tail = Buffer.from(bytes.subarray(-OID_BYTES));
  };
  for await (const piece of pieces) {
    held.push(piece);
    heldSize += piece.length;
    if (heldSize >= PIECE_BYTES / 2) await flush();
  }
  await flush();
  if (!hash.digest().equals(tail)) throw fatal("early EOF: the pack is corrupt, or was cut short");
  return { size, checksum: tail };
}

function checkHeader(bytes: Buffer): void {
  if (bytes.length < PACK_HEADER_BYTES || bytes.toString("latin1", 0, 4) !== "PACK") throw fatal("bad pack header");
  if (bytes.readUInt32BE(PACK_HEADER_BYTES - 4) <= MAX_OBJECTS) return;
  throw unsupported(`fetching over ${MAX_OBJECTS} objects at once; try --depth=1`);
}

async function placeAll({ disk, memory }: Objects, path: string, end: number): Promise<Placed[]> {
  const offsets = new Map<Oid, number>();
  const pack = new PackFile(path, memory, (oid) => offsets.get(oid));
  const placed: Placed[] = [];
  const deltas = new Map<number | Oid | undefined, Placed[]>();
  for (let offset = PACK_HEADER_BYTES; offset < end; ) {
    const entry = await pack.entry(offset);
    const { data, end: next } = await pack.inflate(entry);
    const object = { oid: entry.type ? hashObject({ type: entry.type, data }) : "", offset, crc: 0 };
    while (offset < next) {
      const bytes = (await pack.from(offset)).subarray(0, next - offset);
      object.crc = crc32(bytes, object.crc);
      offset += bytes.length;
    }
    placed.push(object);
    if (!entry.type && !deltas.get(entry.base)?.push(object)) deltas.set(entry.base, [object]);
    if (disk.due(1500 + (data.length >> 1))) await disk.rest();
  }
  // Depth first, so that a delta's base is still in the cache.
  const pending = placed.filter(({ oid }) => oid).reverse();
  for (let object = pending.pop(); object; object = pending.pop()) {
    if (!object.oid) {
      const whole = await pack.read(object.offset);
      object.oid = hashObject(whole);
      if (disk.due(1500 + (whole.data.length >> 1))) await disk.rest();
    }
    if (deltas.has(object.oid)) offsets.set(object.oid, object.offset);
    for (const key of [object.offset, object.oid]) {
      for (const delta of deltas.get(key) ?? []) pending.push(delta);
      deltas.delete(key);
    }
  }
  if (deltas.size > 0) throw fatal("the pack has unresolved deltas");
  return placed;
}
