/** The hashes and the random values of `crypto`. */
import { Buffer } from "node:buffer";
import { Transform } from "node:stream";
import { bytesOf } from "./bytes.ts";
import { ask, type Callback, coded, onlyOptions, refuse, wrongType } from "./host.ts";
import { complete } from "./lacking.ts";
import { completions } from "./loop.ts";

/** The most that the host gives at once. */
const RANDOM_PIECE = 65_536;

class Hash extends Transform {
  #id: number | undefined;

  constructor(algorithm: string, key?: Buffer) {
    super();
    if (typeof algorithm !== "string") throw wrongType("algorithm", "of type string", algorithm);
    this.#id = ask("startHash", [algorithm], key);
  }

  update(data: unknown, encoding?: string): this {
    ask("updateHash", [this.#open()], bytesOf(data, encoding));
    return this;
  }

  digest(encoding?: BufferEncoding | "buffer"): Buffer | string {
    const digest = Buffer.from(ask<ArrayBuffer>("finishHash", [this.#open()]));
    this.#id = undefined;
    return encoding && encoding !== "buffer" ? digest.toString(encoding) : digest;
  }

  copy(): never {
    return refuse("Hash.copy");
  }

  override _transform(bytes: Buffer, _encoding: string, done: () => void): void {
    this.update(bytes);
    done();
  }

  override _flush(done: (error: null, digest: unknown) => void): void {
    done(null, this.digest());
  }

  #open(): number {
    if (this.#id === undefined) throw coded(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
    return this.#id;
  }
}

function getRandomValues<T extends ArrayBufferView>(view: T): T {
  const bytes = bytesOf(view);
  for (let at = 0; at < bytes.length; at += RANDOM_PIECE) {
    bytes.set(new Uint8Array(ask<ArrayBuffer>("random", [Math.min(RANDOM_PIECE, bytes.length - at)])), at);
  }
  return view;
}

function randomUUID(): string {
  const bytes = getRandomValues(Buffer.alloc(16));
  // The version and the variant.
  bytes[6] = (bytes.readUInt8(6) & 0x0f) | 0x40;
  bytes[8] = (bytes.readUInt8(8) & 0x3f) | 0x80;
  return bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export const webcrypto = complete("webcrypto", { getRandomValues, randomUUID });

export const crypto = {
  webcrypto,
  getRandomValues,
  randomUUID,
  createHash(algorithm: string, options?: object): Hash {
    onlyOptions("crypto.createHash", options, "");
    return new Hash(algorithm);
  },
  createHmac: (algorithm: string, key: unknown): Hash => new Hash(algorithm, bytesOf(key, null, "key")),
  hash: (algorithm: string, data: unknown, encoding: BufferEncoding = "hex") =>
    new Hash(algorithm).update(data).digest(encoding),
  randomBytes(size: number, callback?: Callback): Buffer | undefined {
    const bytes = getRandomValues(Buffer.alloc(size));
    if (callback) completions.push(() => callback(null, bytes));
    return callback ? undefined : bytes;
  },
  randomFillSync(view: Uint8Array, offset = 0, size = view.byteLength - offset): Uint8Array {
    getRandomValues(bytesOf(view).subarray(offset, offset + size));
    return view;
  },
};
