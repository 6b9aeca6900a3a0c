import { type FSWatcher, watch } from "node:fs";
import type { Log } from "../log.ts";
import { codeOf, type Disk, isMissing, type Seen } from "./disk.ts";

/** macOS watches a whole tree at once. On Linux, Node would do that with a watch on every file. */
const WATCHES_TREES = process.platform === "darwin";

/** Tells that something in the folder has changed. A watch ends at its first event, and the next scan renews it. */
export class Watcher {
  /** The system has refused a watch, so only scanning finds every change. */
  blind = false;
  /** An event has come since the last scan began. */
  heard = false;
  private readonly watches = new Map<string, FSWatcher>();

  constructor(
    private readonly disk: Disk,
    private readonly log: Log,
    private readonly stirred: () => void,
  ) {}

  add(path: string, { key }: Seen): void {
    if (this.blind || this.watches.has(key) || (WATCHES_TREES && path !== "")) return;
    const end = (): void => {
      this.drop(key);
      this.heard = true;
      this.stirred();
    };
    try {
      const options = { persistent: false, recursive: WATCHES_TREES };
      this.watches.set(key, watch(this.disk.absolute(path), options, end).on("error", end));
    } catch (error) {
      if (isMissing(error) || ["EACCES", "ENAMETOOLONG"].includes(codeOf(error) ?? "")) return;
      this.blind = true;
      this.keepOnly(new Map());
      this.log.warn(`cannot watch the folder (${codeOf(error)}), so it is scanned at intervals`);
    }
  }

  keepOnly(keys: ReadonlyMap<string, unknown>): void {
    for (const key of this.watches.keys()) if (!keys.has(key)) this.drop(key);
  }

  private drop(key: string): void {
    this.watches.get(key)?.close();
    this.watches.delete(key);
  }
}
