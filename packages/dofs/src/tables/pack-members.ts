import { fromHex, toHex, viewOf } from "../bytes.ts";
import type { Hash } from "../model.ts";

const HASH_BYTES = 32;
const WORD_BYTES = 4;
const MEMBER_BYTES = HASH_BYTES + 4;
/** Set in the size of a member that was collected, or that is stored elsewhere. Its bytes stay until the pack is rewritten. */
const DROPPED = 2 ** 31;

export interface Member {
  hash: Hash;
  size: number;
  dropped: boolean;
}

/** A pack's chunks in their stored form: each one's hash and big-endian size. */
export class PackMembers {
  private readonly view: DataView;
  private readonly end: number;

  constructor(readonly bytes: Uint8Array) {
    this.view = viewOf(bytes);
    this.end = bytes.length - (bytes.length % MEMBER_BYTES);
  }

  static of(members: readonly Member[]): PackMembers {
    const list = new PackMembers(new Uint8Array(members.length * MEMBER_BYTES));
    members.forEach(({ hash, size, dropped }, i) => {
      list.bytes.set(fromHex(hash), i * MEMBER_BYTES);
      list.view.setUint32(i * MEMBER_BYTES + HASH_BYTES, dropped ? size + DROPPED : size);
    });
    return list;
  }

  all(): Member[] {
    const members: Member[] = [];
    for (let at = 0; at < this.end; at += MEMBER_BYTES) {
      const size = this.view.getUint32(at + HASH_BYTES);
      const hash = toHex(this.bytes.subarray(at, at + HASH_BYTES));
      members.push({ hash, size: size % DROPPED, dropped: size >= DROPPED });
    }
    return members;
  }

  /** Where a member that is not dropped lies in the inflated pack. `prefix` is the hash's first 32 bits. */
  find(hash: Hash, prefix: number): { offset: number; size: number } | undefined {
    for (let at = 0, offset = 0; at < this.end; at += MEMBER_BYTES) {
      const size = this.view.getUint32(at + HASH_BYTES);
      const mayBe = size < DROPPED && this.view.getUint32(at) === prefix;
      if (mayBe && this.hasHashAt(at, hash)) return { offset, size };
      offset += size & (DROPPED - 1);
    }
    return undefined;
  }

  private hasHashAt(at: number, hash: Hash): boolean {
    for (let word = 0; word < HASH_BYTES; word += WORD_BYTES) {
      const digits = hash.slice(2 * word, 2 * (word + WORD_BYTES));
      if (this.view.getUint32(at + word) !== Number.parseInt(digits, 16)) return false;
    }
    return true;
  }
}

export const liveMembers = (members: readonly Member[]): Member[] => members.filter(({ dropped }) => !dropped);
export const totalSize = (chunks: readonly { size: number }[]): number =>
  chunks.reduce((sum, { size }) => sum + size, 0);
