/** A pack's `.idx` file, version 2: counts by first byte, then the sorted ids, their checksums and their offsets. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import type { Pacer } from "../../../process/src/diff/index.ts";
import { compare } from "../../../process/src/text.ts";
import { unsupported } from "../errors.ts";
import { OID_BYTES, type Oid } from "./formats.ts";

const SIGNATURE = "ff744f6300000002";
const FANOUT = 8;
const IDS = FANOUT + 256 * 4;
export const MAX_PACK_BYTES = 2 ** 31 - 1;

export interface Placed {
  oid: Oid;
  offset: number;
  crc: number;
}

export class PackIndex {
  readonly count: number;

  constructor(private readonly bytes: Buffer) {
    if (bytes.length < IDS || bytes.toString("hex", 0, FANOUT) !== SIGNATURE) throw unsupported("this pack index");
    this.count = bytes.readUInt32BE(IDS - 4);
  }

  offsetOf(oid: Oid): number | undefined {
    const position = this.search(oid);
    if (this.oidAt(position) !== oid) return undefined;
    const offset = this.bytes.readUInt32BE(IDS + this.count * (OID_BYTES + 4) + 4 * position);
    if (offset > MAX_PACK_BYTES) throw unsupported("packs of over 2 GiB");
    return offset;
  }

  /** `prefix` has at least four digits. */
  startingWith(prefix: string): Oid[] {
    const found: Oid[] = [];
    for (let at = this.search(prefix); this.oidAt(at).startsWith(prefix); at++) found.push(this.oidAt(at));
    return found;
  }

  private oidAt(position: number): Oid {
    const start = IDS + position * OID_BYTES;
    return position < this.count ? this.bytes.toString("hex", start, start + OID_BYTES) : "";
  }

  /** The position of the first id that is not less than `prefix`. Numbers compare faster, so they go first. */
  private search(prefix: string): number {
    const lead = Number.parseInt(prefix.slice(0, 8).padEnd(8, "0"), 16);
    let [low, high] = [0, this.count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      const seen = this.bytes.readUInt32BE(IDS + middle * OID_BYTES);
      if (seen < lead || (seen === lead && this.oidAt(middle) < prefix)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export async function encodePackIndex(objects: Placed[], packChecksum: Uint8Array, pacer: Pacer): Promise<Buffer> {
  const count = objects.length;
  const bytes = Buffer.alloc(IDS + count * (OID_BYTES + 8) + 2 * OID_BYTES);
  bytes.write(SIGNATURE, "hex");
  const buckets = Array.from({ length: 256 }, (): Placed[] => []);
  for (const object of objects) buckets[Number.parseInt(object.oid.slice(0, 2), 16)]?.push(object);
  let position = 0;
  for (const [first, bucket] of buckets.entries()) {
    for (const { oid, crc, offset } of bucket.sort((a, b) => compare(a.oid, b.oid))) {
      bytes.write(oid, IDS + position * OID_BYTES, "hex");
      bytes.writeUInt32BE(crc, IDS + count * OID_BYTES + 4 * position);
      bytes.writeUInt32BE(offset, IDS + count * (OID_BYTES + 4) + 4 * position++);
    }
    bytes.writeUInt32BE(position, FANOUT + 4 * first);
    if (pacer.due(200 * bucket.length)) await pacer.rest();
  }
  bytes.set(packChecksum, bytes.length - 2 * OID_BYTES);
  return sealed(bytes);
}

/** Fills the last twenty bytes with the checksum of the rest, as packs and both kinds of index have it. */
export function sealed(bytes: Buffer): Buffer {
  bytes.set(createHash("sha1").update(bytes.subarray(0, -OID_BYTES)).digest(), bytes.length - OID_BYTES);
  return bytes;
}
