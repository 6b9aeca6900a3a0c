import { setTimeout as sleep } from "node:timers/promises";
import type { ChunkBucket } from "../../packages/dofs/src/index.ts";

/** What a request to R2 takes, whatever its size. */
export const R2_REQUEST_MS = 50;

/** A stand-in for R2, in memory. Each request takes its time, and any number run side by side. */
export class SlowBucket implements ChunkBucket {
  readonly objects = new Map<string, Uint8Array>();
  /** `inSeries` is the longest chain of requests of which each began after the one before had ended. */
  counts = { requests: 0, inSeries: 0, mostAtOnce: 0 };
  private open = 0;

  constructor(private readonly requestMs = R2_REQUEST_MS) {}

  async countsOver(work: () => Promise<unknown>): Promise<SlowBucket["counts"]> {
    this.counts = { requests: 0, inSeries: 0, mostAtOnce: 0 };
    await work();
    return { ...this.counts };
  }

  async get(key: string): Promise<{ arrayBuffer(): Promise<ArrayBuffer> } | null> {
    await this.request();
    const bytes = this.objects.get(key);
    return bytes ? { arrayBuffer: async () => new Uint8Array(bytes).buffer } : null;
  }

  /** It looks at the bytes only in the end, so a caller that reuses its buffer too soon stores the wrong ones. */
  async put(key: string, value: Uint8Array): Promise<void> {
    await this.request();
    this.objects.set(key, new Uint8Array(value));
  }

  async delete(keys: string[]): Promise<void> {
    await this.request();
    for (const key of keys) this.objects.delete(key);
  }

  async list({ prefix }: { prefix: string }): ReturnType<ChunkBucket["list"]> {
    await this.request();
    const keys = [...this.objects.keys()].filter((key) => key.startsWith(prefix));
    return { objects: keys.map((key) => ({ key, size: this.objects.get(key)?.length })), truncated: false };
  }

  private async request(): Promise<void> {
    const { counts } = this;
    const place = counts.inSeries + 1;
    counts.requests++;
    counts.mostAtOnce = Math.max(counts.mostAtOnce, ++this.open);
    await sleep(this.requestMs);
    this.open--;
    counts.inSeries = Math.max(counts.inSeries, place);
  }
}
