/** `fs` in the shape that crosses Workers RPC: plain functions, and results with no methods or symbols. */
import type * as T from "../../vfs/src/types.ts";

export interface RemoteWatcher {
  next(): Promise<IteratorResult<T.WatchEvent>>;
  close(): Promise<void>;
}

export interface RemoteFs extends Omit<T.WorkspaceFs, "stat" | "lstat" | "readdir" | "find" | "watch"> {
  stat(path: string, options?: T.AtOptions): Promise<T.StatData>;
  lstat(path: string, options?: T.AtOptions): Promise<T.StatData>;
  readdir(path: string, options?: T.ReaddirOptions & { withFileTypes?: false }): Promise<string[]>;
  readdir(path: string, options: T.ReaddirOptions & { withFileTypes: true }): Promise<T.DirentData[]>;
  find(path?: string, options?: string | T.FindOptions): Promise<{ entries: T.DirentData[]; cursor?: string }>;
  watch(path?: string, options?: T.WatchOptions): Promise<RemoteWatcher>;
}

/** Listed, so that a private method never becomes callable. The type makes the list complete. */
const FORWARDED: Record<Exclude<keyof T.WorkspaceFs, "watch">, true> = {
  readFile: true,
  writeFile: true,
  appendFile: true,
  truncate: true,
  stat: true,
  lstat: true,
  exists: true,
  realpath: true,
  readlink: true,
  readdir: true,
  mkdir: true,
  rm: true,
  rmdir: true,
  unlink: true,
  rename: true,
  cp: true,
  symlink: true,
  link: true,
  chmod: true,
  utimes: true,
  lutimes: true,
  find: true,
  grep: true,
  batch: true,
};

export function fsForRpc(fs: T.WorkspaceFs): RemoteFs {
  const names = Object.keys(FORWARDED) as (keyof typeof FORWARDED)[];
  const forwarded = names.map((name) => [name, (...values: unknown[]) => Reflect.apply(fs[name], fs, values)]);
  return {
    ...(Object.fromEntries(forwarded) as Omit<RemoteFs, "watch">),
    async watch(...given) {
      const watcher = fs.watch(...given);
      return {
        next: () => watcher.next(),
        close: async () => watcher.close(),
        [Symbol.dispose]: () => watcher.close(),
      };
    },
  };
}
