/** Bounds what one side's calls make the other hold. The caller waits for room; the callee hangs up without it. */
import { CHUNK_SIZE } from "../../dofs/src/limits.ts";
import { MAX_CHUNK_BATCH_BYTES, MAX_DOWNLOAD_BYTES } from "./protocol.ts";

const MAX_OPEN_CALLS = 1024;
const MAX_OPEN_BYTES = 40 * 1024 * 1024;
const HASH_JSON_BYTES = 64;
const SYNC_REPLY_BYTES = 4 * 1024 * 1024;

/** A call's arguments plus the most that its result can take. */
export function costOf(method: string, argumentBytes: number): number {
  if (method === "sync" || method === "syncAbridged") return argumentBytes + SYNC_REPLY_BYTES;
  if (method !== "getPacks" && method !== "getChunks") return argumentBytes;
  const most = method === "getPacks" ? MAX_DOWNLOAD_BYTES : MAX_CHUNK_BATCH_BYTES;
  return argumentBytes + Math.min(most, Math.floor(argumentBytes / HASH_JSON_BYTES) * CHUNK_SIZE);
}

export class CallWindow {
  private calls = 0;
  private bytes = 0;
  private readonly waiting: { cost: number; admit(): void }[] = [];

  /** Takes room if there is some, and nobody waits for it. */
  tryEnter(cost: number): boolean {
    return this.waiting.length === 0 && this.take(cost);
  }

  /** Waits for room, first come first served. */
  enter(cost: number): Promise<void> {
    return new Promise((admit) => this.waiting.push({ cost, admit }));
  }

  leave(cost: number): void {
    this.calls--;
    this.bytes -= cost;
    while (this.waiting[0] && this.take(this.waiting[0].cost)) this.waiting.shift()?.admit();
  }

  private take(cost: number): boolean {
    if (this.calls >= MAX_OPEN_CALLS || this.bytes + cost > MAX_OPEN_BYTES) return false;
    this.calls++;
    this.bytes += cost;
    return true;
  }
}
