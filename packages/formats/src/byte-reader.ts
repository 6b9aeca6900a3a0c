import { cutShort } from "./errors.ts";

/** Reads a stream in lengths of the caller's choosing, and holds one of its pieces at a time. */
export class ByteReader {
  /** How many bytes were read. */
  position = 0;
  private piece: Uint8Array = new Uint8Array();
  /** What comes after `piece`, the last first. */
  private readonly held: Uint8Array[] = [];

  constructor(private readonly source: AsyncIterator<Uint8Array>) {}

  /** At most `limit` bytes, and none only at the end. They last until the next read. */
  async some(limit = Infinity): Promise<Uint8Array> {
    while (this.piece.length === 0) {
      const held = this.held.pop();
      const next = held ? { done: false, value: held } : await this.source.next();
      if (next.done) return this.piece;
      this.piece = next.value;
    }
    const piece = this.piece.subarray(0, Math.min(limit, this.piece.length));
    this.piece = this.piece.subarray(piece.length);
    this.position += piece.length;
    return piece;
  }

  /** Short only at the end. */
  async upTo(length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(length);
    for (let at = 0; at < length; ) {
      const piece = await this.some(length - at);
      if (piece.length === 0) return bytes.subarray(0, at);
      bytes.set(piece, at);
      at += piece.length;
    }
    return bytes;
  }

  /** Gives back the end of what was just read. */
  unread(bytes: Uint8Array): void {
    if (this.piece.length > 0) this.held.push(this.piece);
    this.piece = bytes;
    this.position -= bytes.length;
  }

  /** As `upTo`, but the bytes are still to be read. */
  async peek(length: number): Promise<Uint8Array> {
    if (this.piece.length >= length) return this.piece.subarray(0, length);
    const bytes = await this.upTo(length);
    this.unread(bytes);
    return bytes;
  }

  async exactly(length: number): Promise<Uint8Array> {
    const bytes = await this.upTo(length);
    if (bytes.length < length) throw cutShort();
    return bytes;
  }

  async *pieces(length: number): AsyncGenerator<Uint8Array> {
    for (const end = this.position + length; this.position < end; ) {
      const piece = await this.some(end - this.position);
      if (piece.length === 0) throw cutShort();
      yield piece;
    }
  }

  async skipTo(position: number): Promise<void> {
    while (this.position < position) if ((await this.some(position - this.position)).length === 0) throw cutShort();
  }

  async *rest(): AsyncGenerator<Uint8Array> {
    for (let piece = await this.some(); piece.length > 0; piece = await this.some()) yield piece;
  }
}
