/** The methods of a provider for `@platformatic/vfs`. Each is synchronous, and has a twin that returns a promise. */
import { Buffer } from "node:buffer";
import type { Core } from "../../../../core/src/core.ts";
import { withPath } from "../../../../core/src/errors.ts";
import type { Marks } from "../../../../core/src/origin.ts";
import { decodeName, EMPTY_CONTENT, FsError, type Inode, isSymlink } from "../../../../dofs/src/index.ts";
import { appends } from "../../../../vfs/src/arguments.ts";
import { extendNow } from "../../../../vfs/src/bytes-in.ts";
import { contentOf, readNow } from "../../../../vfs/src/bytes-out.ts";
import { Committer } from "../../../../vfs/src/committer.ts";
import { type Edit, previewWrite } from "../../../../vfs/src/edit.ts";
import { optionsOf } from "../../../../vfs/src/options.ts";
import { isWithin, joinPath, lookup } from "../../../../vfs/src/paths.ts";
import type { WriteOptions } from "../../../../vfs/src/types.ts";
import { direntOf, statsOf } from "../../../../vfs/src/view.ts";
import { walk } from "../../../../vfs/src/walk.ts";

const ROOT = "/workspace";
const COPYFILE_EXCL = 1;

type Options = BufferEncoding | (Pick<WriteOptions, "mode" | "flag"> & { encoding?: BufferEncoding | null }) | null;
type Data = string | NodeJS.ArrayBufferView;

const settingsOf = (options?: Options) => (typeof options === "string" ? { encoding: options } : (options ?? {}));

/**
 * The provider stands in for `node:fs`, whose callers pass it keys of their own, so those pass as they do there.
 * Only the options of Node's that the provider does not obey in full are checked.
 */
function checkNodeOptions(method: Parameters<typeof optionsOf>[0], options: unknown): void {
  const { bigint, flag, encoding } = settingsOf(options as Options) as Record<string, unknown>;
  if (method === "stat") optionsOf(method, { bigint });
  else optionsOf(method, method === "readFile" || method === "writeFile" ? { flag } : { encoding });
}

const inside = (path: string): string => ROOT + path;
const outside = (path: string): string => path.slice(ROOT.length) || "/";

/** Makes `nameSync` and `name` of each method. An error names the call and its path. */
function twins(methods: Record<string, (...args: never[]) => unknown>, path?: string): object {
  const entries = Object.entries(methods).flatMap(([name, method]) => {
    const now = (...args: never[]): unknown => {
      try {
        return method(...args);
      } catch (error) {
        throw withPath(error, name, path ?? String(args[name === "symlink" ? 1 : 0]));
      }
    };
    return [
      [`${name}Sync`, now],
      [name, async (...args: never[]) => now(...args)],
    ];
  });
  return Object.fromEntries(entries);
}

export function vfsMethods(coreOf: () => Core, marks: Marks): object {
  const find = (path: string, follow = true) => lookup(coreOf().store, inside(path), follow);
  const edit = <T>(work: (edit: Edit) => T): T => new Committer(coreOf(), marks).now(work).value;

  function stats(node: Inode, options?: unknown): object {
    checkNodeOptions("stat", options);
    const data = statsOf(coreOf().store, node);
    const blocks = Math.ceil(data.size / 512);
    return Object.assign(data, { dev: 0, blksize: 4096, blocks, birthtime: data.ctime, birthtimeMs: data.ctimeMs });
  }

  function readWhole(node: Inode, options?: Options): Buffer | string {
    checkNodeOptions("readFile", options);
    const content = contentOf(node);
    const bytes = Buffer.alloc(content.size);
    readNow(coreOf().store, content, bytes);
    const { encoding } = settingsOf(options);
    return encoding ? bytes.toString(encoding) : bytes;
  }

  function write(path: string, data: Data, options: Options | undefined, usualFlag: "w" | "a"): void {
    const { encoding, mode, flag = usualFlag } = settingsOf(options);
    checkNodeOptions("writeFile", options);
    if (typeof data !== "string" && !ArrayBuffer.isView(data)) throw new FsError("EINVAL", "data is text or bytes");
    const bytes =
      typeof data === "string"
        ? Buffer.from(data, encoding ?? "utf8")
        : new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    edit((tree) => {
      const present = previewWrite(tree.store, inside(path), { flag });
      const base = present && appends(flag) ? present.content : EMPTY_CONTENT;
      tree.write(inside(path), extendNow(tree.store, { base, bytes, previous: present?.content }), { flag, mode });
    });
  }

  /** The library only reads through descriptors. One sees the file as it was when it was opened. */
  function open(path: string, flags = "r"): object {
    if (flags !== "r") throw new FsError("ENOTSUP", "a descriptor can only read; use writeFile or appendFile");
    const { node } = find(path);
    const pin = coreOf().chunks.pin(node.content.chunks.map(([, hash]) => hash));
    let cursor = 0;
    const readSync = (buffer: Uint8Array, offset = 0, length = buffer.length - offset, position?: number | null) => {
      const at = Number(position ?? -1);
      const into = buffer.subarray(offset, offset + length);
      const bytesRead = readNow(coreOf().store, contentOf(node), into, at < 0 ? cursor : at);
      if (at < 0) cursor += bytesRead;
      return bytesRead;
    };
    const methods = {
      read: readSync,
      readFile: (options?: Options) => readWhole(node, options),
      stat: (options?: unknown) => stats(node, options),
      close: () => pin.release(),
    };
    const read = async (...args: Parameters<typeof readSync>) => ({ bytesRead: readSync(...args), buffer: args[0] });
    return { ...twins(methods, path), read, path, flags };
  }

  function readdir(path: string, options?: { withFileTypes?: boolean; recursive?: boolean } | null): unknown[] {
    checkNodeOptions("readdir", options);
    const start = find(path);
    const visits = walk(coreOf().store, start, { enter: () => Boolean(options?.recursive) });
    return Array.from(visits, ({ name, relative, node }) => {
      if (!options?.withFileTypes) return relative;
      return direntOf(name === relative ? path : joinPath(path, relative.slice(0, -name.length - 1)), name, node);
    });
  }

  const methods = twins({
    open,
    readdir,
    stat: (path: string, options?: unknown) => stats(find(path).node, options),
    lstat: (path: string, options?: unknown) => stats(find(path, false).node, options),
    readFile: (path: string, options?: Options) => readWhole(find(path).node, options),
    writeFile: (path: string, data: Data, options?: Options) => write(path, data, options, "w"),
    appendFile: (path: string, data: Data, options?: Options) => write(path, data, options, "a"),
    copyFile(from: string, to: string, how = 0) {
      const { node } = find(from);
      const options = { flag: how & COPYFILE_EXCL ? "wx" : "w", mode: node.mode & 0o777 } as const;
      edit((tree) => tree.write(inside(to), contentOf(node), options));
    },
    mkdir(path: string, given?: number | { recursive?: boolean; mode?: number } | null) {
      const options = typeof given === "number" ? { mode: given } : given;
      const first = edit((tree) => tree.mkdir(inside(path), options ?? {}));
      return options?.recursive && first ? outside(first) : undefined;
    },
    rmdir: (path: string) => edit((tree) => tree.rmdir(inside(path))),
    unlink: (path: string) => edit((tree) => tree.unlink(inside(path))),
    rename: (from: string, to: string) => edit((tree) => tree.rename(inside(from), inside(to))),
    symlink: (target: string, path: string) => edit((tree) => tree.symlink(target, inside(path))),
    readlink(path: string, options?: unknown) {
      checkNodeOptions("readlink", options);
      const { node } = find(path, false);
      if (!isSymlink(node)) throw new FsError("EINVAL", "not a symlink");
      return decodeName(node.content.inline);
    },
    realpath(path: string, options?: unknown) {
      checkNodeOptions("realpath", options);
      const real = find(path).path;
      if (!isWithin(real, ROOT)) throw new FsError("ENOENT", `it leads out of ${ROOT}`);
      return outside(real);
    },
  });
  return { ...methods, supportsSymlinks: true };
}
