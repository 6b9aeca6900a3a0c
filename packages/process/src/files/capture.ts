import { Refusal } from "../errors.ts";
import { MAX_DATA_BYTES, MIB } from "../protocol.ts";
import { concat } from "../text.ts";
import { OpenFile } from "./open-file.ts";

export const tooLarge = (what: string): Refusal =>
  new Refusal(`${what} is too large for this shell, which holds at most ${MAX_DATA_BYTES / MIB} MiB of it in memory`);

/** Keeps what is written to it. */
export class Capture extends OpenFile {
  private readonly pieces: Uint8Array[] = [];
  private size = 0;

  get bytes(): Uint8Array {
    return concat(this.pieces);
  }

  override async write(bytes: Uint8Array): Promise<void> {
    this.size += bytes.length;
    if (this.size > MAX_DATA_BYTES) throw tooLarge("the output");
    this.pieces.push(bytes);
  }
}
