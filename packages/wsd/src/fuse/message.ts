import type { Name } from "../../../dofs/src/index.ts";
import { InHeader } from "./protocol.ts";

const HIGH_WORD = 2 ** 32;

/** A kernel message in a buffer. 64-bit fields are read as doubles, which is exact for every value that we accept. */
export class Message {
  private readonly view: DataView;

  constructor(readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  u32(at: number): number {
    return this.view.getUint32(at, true);
  }

  u64(at: number): number {
    return this.view.getUint32(at, true) + this.view.getUint32(at + 4, true) * HIGH_WORD;
  }

  i64(at: number): number {
    return this.view.getUint32(at, true) + this.view.getInt32(at + 4, true) * HIGH_WORD;
  }

  /** The NUL-terminated name at `at`. */
  name(at: number): Name {
    let end = at;
    while (end < this.bytes.length && this.bytes[end] !== 0) end++;
    return this.bytes.toString("latin1", at, end);
  }

  setU16(at: number, value: number): void {
    this.view.setUint16(at, value, true);
  }

  /** A negative value is written in two's complement. */
  set32(at: number, value: number): void {
    this.view.setUint32(at, value, true);
  }

  set64(at: number, value: number): void {
    this.view.setUint32(at, value >>> 0, true);
    this.view.setInt32(at + 4, Math.floor(value / HIGH_WORD), true);
  }

  /** Returns where the name ends. */
  setName(at: number, name: Name): number {
    for (let i = 0; i < name.length; i++) this.bytes[at + i] = name.charCodeAt(i);
    return at + name.length;
  }

  /** Copies a 64-bit field that must stay exact, such as a request's id. */
  copy64(at: number, source: Message, from: number): void {
    this.set32(at, source.u32(from));
    this.set32(at + 4, source.u32(from + 4));
  }

  /** A copy of a request, for when its buffer is needed for the next one. */
  keep(): Message {
    return new Message(Buffer.from(this.bytes.subarray(0, this.u32(InHeader.len))));
  }
}
