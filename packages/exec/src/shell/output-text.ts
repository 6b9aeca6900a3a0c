/** One stream of a command's output as text. Where bytes are missing, the cut falls between characters. */

const MAX_CONTINUATIONS = 3;

const isContinuation = (byte: number | undefined): boolean => byte !== undefined && (byte & 0xc0) === 0x80;
const textDecoder = () => new TextDecoder("utf-8", { fatal: false, ignoreBOM: true });

export class OutputText {
  private decoder = textDecoder();
  /** The last bytes that were decoded. */
  private last: number[] = [];
  /** How many of the next bytes may still belong to a character that began in a gap. */
  private suspect = 0;

  /** Bytes are missing here. Gives how many before the gap are lost with them, as the start of a character. */
  cut(): number {
    const start = this.last.findLastIndex((byte) => !isContinuation(byte));
    const lead = this.last[start] ?? 0;
    const [held, needed] = [this.last.length - start, lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc2 ? 2 : 0];
    [this.decoder, this.last, this.suspect] = [textDecoder(), [], MAX_CONTINUATIONS];
    return held < needed ? held : 0;
  }

  /** `lost` counts the bytes at the start that ended a character of the gap. */
  decode(bytes: Uint8Array): { text: string; lost: number } {
    let lost = 0;
    while (lost < this.suspect && isContinuation(bytes[lost])) lost++;
    this.suspect = lost < bytes.length ? 0 : this.suspect - lost;
    const rest = bytes.subarray(lost);
    this.last = [...this.last, ...rest.subarray(-MAX_CONTINUATIONS)].slice(-MAX_CONTINUATIONS);
    return { text: this.decoder.decode(rest, { stream: true }), lost };
  }

  /** What is left of a character that the command itself did not finish. */
  end(): string {
    return this.decoder.decode();
  }
}
