import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
import type { Pacer } from "../../../process/src/diff/index.ts";
import { type GitObject, OID_BYTES, type Oid } from "./formats.ts";
import { PACK_HEADER_BYTES, PACK_TYPES } from "./pack-file.ts";
import { type Placed, sealed } from "./pack-index.ts";
import { deflate } from "./zlib.ts";

/** Makes a pack in memory, with no deltas. */
export class PackBuilder {
  readonly placed: Placed[] = [];
  size = PACK_HEADER_BYTES;
  private readonly pieces: Uint8Array[] = [];

  constructor(private readonly pacer: Pacer) {}

  async add(oid: Oid, { type, data }: GitObject): Promise<void> {
    const groups = [(PACK_TYPES.indexOf(type) << 4) | (data.length & 15)];
    for (let rest = data.length >>> 4; rest > 0; rest >>>= 7) groups.push(rest & 127);
    const header = Uint8Array.from(groups, (group, i) => (i < groups.length - 1 ? group | 128 : group));
    const body = await deflate(data, this.pacer);
    this.placed.push({ oid, offset: this.size, crc: crc32(body, crc32(header)) });
    // A small result is a view of a buffer the size of the input, which a copy lets go of.
    this.pieces.push(header, 2 * body.length < data.length ? new Uint8Array(body) : body);
    this.size += header.length + body.length;
  }

  /** `lead` is put in front, which saves a second copy of the pack. */
  finish(lead: Uint8Array = new Uint8Array()): Buffer {
    const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0", "latin1");
    header.writeUInt32BE(this.placed.length, PACK_HEADER_BYTES - 4);
    const whole = Buffer.concat([lead, header, ...this.pieces.splice(0), Buffer.alloc(OID_BYTES)]);
    sealed(whole.subarray(lead.length));
    return whole;
  }
}
