/** Reads the entries of a pack by range, so that a pack of any size costs a few megabytes. */
import { Buffer } from "node:buffer";
import { Lru } from "../../../dofs/src/lru.ts";
import { MIB } from "../../../process/src/protocol.ts";
import { asBuffer } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import type { Disk } from "./disk.ts";
import { type GitObject, type ObjectType, OID_BYTES, type Oid } from "./formats.ts";
import { Inflater } from "./zlib.ts";

/** An object is held whole, beside its base or its compressed copy. */
export const MAX_OBJECT_BYTES = 24 * MIB;
export const PACK_HEADER_BYTES = 12;
/** By the number that a pack gives each. */
export const PACK_TYPES: (ObjectType | undefined)[] = [undefined, "commit", "tree", "blob", "tag"];
const OFFSET_DELTA = 6;
const REF_DELTA = 7;
const BLOCK = MIB / 2;
const MAX_ENTRY_HEADER = 32;
const MAX_CHAIN = 10_000;

export function checkObjectSize(size: number, what = "an object"): void {
  if (size > MAX_OBJECT_BYTES) throw unsupported(`${what} of over ${MAX_OBJECT_BYTES / MIB} MiB`);
}

/** What all the packs of a repository share, so that their number does not add to the memory. */
export class PackMemory {
  readonly blocks = new Lru<string, Buffer>(8 * MIB);
  readonly objects = new Lru<string, GitObject>(8 * MIB);
  readonly inflater: Inflater;

  constructor(readonly disk: Disk) {
    this.inflater = new Inflater(disk);
  }
}

export interface PackEntry {
  /** Undefined for a delta, whose `base` is an offset or an id. */
  type: ObjectType | undefined;
  base: number | Oid | undefined;
  size: number;
  /** Where the compressed bytes begin. */
  start: number;
}

export class PackFile {
  private latest: { number: number; bytes: Buffer } | undefined;

  constructor(
    readonly path: string,
    private readonly memory: PackMemory,
    private readonly offsetOf: (oid: Oid) => number | undefined,
  ) {}

  /** The bytes from a position to the end of its block. */
  readonly from = async (position: number): Promise<Buffer> => {
    const number = Math.floor(position / BLOCK);
    if (this.latest?.number !== number) {
      const { blocks, disk } = this.memory;
      const key = `${number} ${this.path}`;
      const known = blocks.get(key);
      const bytes = known ?? asBuffer(await disk.readRange(this.path, number * BLOCK, BLOCK));
      if (!known) blocks.set(key, bytes, bytes.length);
      this.latest = { number, bytes };
    }
    return this.latest.bytes.subarray(position % BLOCK);
  };

  async entry(offset: number): Promise<PackEntry> {
    let bytes = await this.from(offset);
    if (bytes.length < MAX_ENTRY_HEADER) {
      bytes = Buffer.concat([bytes, (await this.from(offset + bytes.length)).subarray(0, MAX_ENTRY_HEADER)]);
    }
    let at = 0;
    let byte = bytes[at++] ?? 0;
    const code = (byte >> 4) & 7;
    let size = byte & 15;
    for (let scale = 16; byte & 128; scale *= 128) {
      byte = bytes[at++] ?? 0;
      size += (byte & 127) * scale;
    }
    checkObjectSize(size);
    let base: PackEntry["base"];
    if (code === REF_DELTA) {
      base = bytes.toString("hex", at, at + OID_BYTES);
      at += OID_BYTES;
    } else if (code === OFFSET_DELTA) {
      let distance = -1;
      do {
        byte = bytes[at++] ?? 0;
        distance = (distance + 1) * 128 + (byte & 127);
      } while (byte & 128);
      base = offset - distance;
    } else if (!PACK_TYPES[code]) throw this.corrupt();
    if (typeof base === "number" && (base < PACK_HEADER_BYTES || base >= offset)) throw this.corrupt();
    return { type: PACK_TYPES[code], base, size, start: offset + at };
  }

  inflate({ start, size }: PackEntry): Promise<{ data: Buffer; end: number }> {
    return this.memory.inflater.inflate(this.from, start, size);
  }

  async read(offset: number): Promise<GitObject> {
    const { objects, disk } = this.memory;
    const deltas: [key: string, entry: PackEntry][] = [];
    let object: GitObject | undefined;
    for (let at: number | undefined = offset; !object; ) {
      if (at === undefined || deltas.length > MAX_CHAIN) throw this.corrupt();
      const key = `${at} ${this.path}`;
      object = objects.get(key);
      if (object) break;
      const entry = await this.entry(at);
      if (entry.type) {
        object = { type: entry.type, data: (await this.inflate(entry)).data };
        if (deltas.length > 0) objects.set(key, object, entry.size);
      } else deltas.push([key, entry]);
      at = typeof entry.base === "string" ? this.offsetOf(entry.base) : entry.base;
    }
    for (const [key, entry] of deltas.reverse()) {
      object = { type: object.type, data: await applyDelta(object.data, (await this.inflate(entry)).data, disk) };
      objects.set(key, object, object.data.length);
    }
    return object;
  }

  private corrupt(): Error {
    return fatal(`the pack ${this.path} is corrupt`);
  }
}

/** A delta has the sizes of its base and result, and then steps that copy from the base or insert new bytes. */
export async function applyDelta(base: Buffer, delta: Buffer, disk: Disk): Promise<Buffer> {
  let at = 0;
  const readSize = (): number => {
    let size = 0;
    for (let scale = 1, byte = 128; byte & 128; scale *= 128) {
      byte = delta[at++] ?? 0;
      size += (byte & 127) * scale;
    }
    return size;
  };
  const readBytes = (present: number): number => {
    let value = 0;
    for (let i = 0; i < 4; i++) if (present & (1 << i)) value += (delta[at++] ?? 0) * 256 ** i;
    return value;
  };
  const [baseSize, size] = [readSize(), readSize()];
  checkObjectSize(size);
  const result = Buffer.allocUnsafe(size);
  let filled = 0;
  while (at < delta.length) {
    const step = delta[at++] ?? 0;
    const [source, start] = step & 128 ? [base, readBytes(step & 15)] : [delta, at];
    const length = step & 128 ? readBytes((step >> 4) & 7) || 0x10000 : step;
    if (length === 0 || start + length > source.length || filled + length > size) throw fatal("a delta is corrupt");
    result.set(source.subarray(start, start + length), filled);
    filled += length;
    if (source === delta) at += length;
    if (disk.due(20 + (length >> 5))) await disk.rest();
  }
  if (baseSize !== base.length || filled !== size) throw fatal("a delta is corrupt");
  return result;
}
