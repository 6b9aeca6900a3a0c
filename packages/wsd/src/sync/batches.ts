import { MAX_CHUNK_BATCH } from "../../../rpc/src/index.ts";

/** Small enough that several are in flight, so that both ends work at once, and that none holds up a reply for long. */
const BATCH_BYTES = 1024 * 1024;

/** Groups chunks, in order, into the batches that travel in one call each. */
export function* inBatches<T>(chunks: Iterable<T>, sizeOf: (chunk: T) => number): Generator<T[]> {
  let batch: T[] = [];
  let bytes = 0;
  for (const chunk of chunks) {
    if (batch.length > 0 && (bytes + sizeOf(chunk) > BATCH_BYTES || batch.length >= MAX_CHUNK_BATCH)) {
      yield batch;
      batch = [];
      bytes = 0;
    }
    batch.push(chunk);
    bytes += sizeOf(chunk);
  }
  if (batch.length > 0) yield batch;
}

/** Runs a bounded number of tasks at once, in the order that they came. */
export class Slots {
  private readonly waiting: (() => void)[] = [];

  constructor(private free: number) {}

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await task();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.free++;
    }
  }
}
