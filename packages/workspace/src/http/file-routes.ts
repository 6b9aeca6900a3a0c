import * as z from "zod";
import type { Core } from "../../../core/src/core.ts";
import { errorCode, WorkspaceError, withPath } from "../../../core/src/errors.ts";
import { json, type Route, type RouteCall, readJson, readQuery } from "../../../core/src/route.ts";
import { piecesIn } from "../../../core/src/upload.ts";
import { decodeName, isDirectory, isSymlink, PERMISSION_BITS } from "../../../dofs/src/index.ts";
import { BATCH } from "../../../vfs/src/batch.ts";
import { Fs } from "../../../vfs/src/fs.ts";
import { lookup } from "../../../vfs/src/paths.ts";
import { find } from "../../../vfs/src/search.ts";
import type { BatchOperation } from "../../../vfs/src/types.ts";
import { statsOf, viewAt } from "../../../vfs/src/view.ts";
import { download, tagsIn } from "./download.ts";

const flag = z.stringbool().optional();
const mode = z.int().min(0).max(0o177777).optional();
const FILE = z.object({ at: z.string().optional() });
const LIST = FILE.extend({ limit: z.coerce.number().optional(), cursor: z.string().optional(), recursive: flag });
const PUT = z.object({
  mode: z
    .string()
    .regex(/^[0-7]{1,6}$/, "expected octal digits, such as 644")
    .transform((digits) => Number.parseInt(digits, 8) & PERMISSION_BITS)
    .optional(),
  mtime: z.coerce.number().optional(),
  append: flag,
  exec: z.string().optional(),
});
const PATCH = z.strictObject({ mode, mtimeMs: z.number().optional(), atimeMs: z.number().optional() });
const DELETE = z.object({ recursive: flag, force: flag });
const STAT = FILE.extend({ follow: flag });
const MKDIR = z.strictObject({ path: z.string(), mode, recursive: z.boolean().default(true) });
const SYMLINK = z.strictObject({ path: z.string(), target: z.string(), force: z.boolean().optional() });
const RENAME = z.strictObject({ from: z.string(), to: z.string() });

const pathIn = ({ params }: RouteCall): string => params["*"] ?? "/";
const parentOf = (path: string): string => path.replace(/[^/]+\/*$/, "") || ".";

/** A client that sends one of these counts on it to hold the change back, or to narrow it. */
function refuseHeaders({ request }: RouteCall, names: string[]): void {
  const name = names.find((one) => request.headers.has(one));
  if (name === undefined) return;
  const header = `${name}: ${request.headers.get(name)}`;
  throw new WorkspaceError("BAD_REQUEST", `${request.method} of a file does not support the header ${header}`);
}

export function fileRoutes(core: Core): Route[] {
  const fsOf = ({ origin, access }: RouteCall): Fs => new Fs(core, origin, access);
  const done = (): Response => json({ rev: core.store.rev });

  function naming<T>(syscall: string, path: string, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw withPath(error, syscall, path);
    }
  }

  /** `fs` takes one tag, so of several this picks the one that can match. */
  async function ifMatchOf(call: RouteCall): Promise<string | undefined> {
    const tags = tagsIn(call.request.headers.get("If-Match"));
    if (!tags || tags.length === 1 || !(await fsOf(call).exists(pathIn(call)))) return tags?.[0];
    const { etag } = await fsOf(call).stat(pathIn(call));
    return tags.includes(etag) ? etag : tags[0];
  }

  function get(call: RouteCall): Response {
    const { at, recursive, ...page } = readQuery(call.url, LIST);
    const view = viewAt(core.store, at, call.access);
    const found = lookup(view, pathIn(call));
    if (!isDirectory(found.node)) {
      readQuery(call.url, FILE);
      return download(core, call.request, found.node);
    }
    const listing = find(view, found, { ...page, maxDepth: recursive ? undefined : 1 });
    return json(listing, { headers: { "X-File-Type": "directory", "X-Content-Type-Options": "nosniff" } });
  }

  async function put(call: RouteCall): Promise<Response> {
    const { mode, mtime, append, exec } = readQuery(call.url, PUT);
    const [fs, path] = [fsOf(call), pathIn(call)];
    const exclusive = call.request.headers.get("If-None-Match") === "*";
    refuseHeaders(call, exclusive ? ["Content-Range"] : ["Content-Range", "If-None-Match"]);
    const result = await fs
      .writeFile(path, piecesIn(call.request), {
        recursive: true,
        mode,
        exec,
        mtime: mtime === undefined ? undefined : mtime / 1000,
        flag: `${append ? "a" : "w"}${exclusive ? "x" : ""}`,
        ifMatch: await ifMatchOf(call),
      })
      .catch((error: unknown) => {
        if (errorCode(error) !== "EEXIST") throw error;
        throw new WorkspaceError("ETAG_MISMATCH", `${path} exists already`);
      });
    if (mode !== undefined && ((await fs.stat(path)).mode & PERMISSION_BITS) !== mode) {
      result.rev = (await fs.batch([{ op: "chmod", path, mode }])).rev;
    }
    return json(result, { headers: { ETag: `"${result.etag}"` } });
  }

  async function patch(call: RouteCall): Promise<Response> {
    const { mode, mtimeMs, atimeMs } = await readJson(call.request, PATCH);
    refuseHeaders(call, ["If-Match", "If-None-Match"]);
    const [fs, path] = [fsOf(call), pathIn(call)];
    const present = await fs.stat(path);
    const operations: BatchOperation[] = mode === undefined ? [] : [{ op: "chmod", path, mode }];
    if (mtimeMs !== undefined || atimeMs !== undefined) {
      const [atime, mtime] = [(atimeMs ?? present.atimeMs) / 1000, (mtimeMs ?? present.mtimeMs) / 1000];
      operations.push({ op: "utimes", path, atime, mtime });
    }
    return json(await fs.batch(operations));
  }

  async function remove(call: RouteCall): Promise<Response> {
    refuseHeaders(call, ["If-None-Match"]);
    await fsOf(call).rm(pathIn(call), { ...readQuery(call.url, DELETE), ifMatch: await ifMatchOf(call) });
    return done();
  }

  function stat(call: RouteCall): Response {
    const { at, follow } = readQuery(call.url, STAT);
    const { node } = lookup(viewAt(core.store, at, call.access), pathIn(call), follow);
    const target = isSymlink(node) ? decodeName(node.content.inline) : undefined;
    return json({ ...statsOf(core.store, node), target });
  }

  async function mkdir(call: RouteCall): Promise<Response> {
    const { path, mode, recursive } = await readJson(call.request, MKDIR);
    const parents: BatchOperation[] = recursive ? [{ op: "mkdir", path: parentOf(path), recursive }] : [];
    return json(await fsOf(call).batch([...parents, { op: "mkdir", path, mode, recursive }]));
  }

  async function symlink(call: RouteCall): Promise<Response> {
    const { path, target, force } = await readJson(call.request, SYMLINK);
    const operations: BatchOperation[] = [{ op: "mkdir", path: parentOf(path), recursive: true }];
    if (force) operations.push({ op: "rm", path, force });
    return json(await fsOf(call).batch([...operations, { op: "symlink", path, target }]));
  }

  async function rename(call: RouteCall): Promise<Response> {
    const { from, to } = await readJson(call.request, RENAME);
    await fsOf(call).rename(from, to);
    return done();
  }

  async function batch(call: RouteCall): Promise<Response> {
    return json(await fsOf(call).batch((await readJson(call.request, BATCH)).operations));
  }

  return [
    {
      method: "GET",
      path: "/file/*",
      right: "read",
      narrows: true,
      readsQuery: true,
      handle: (call) => naming("open", pathIn(call), () => get(call)),
    },
    { method: "PUT", path: "/file/*", right: "write", narrows: true, readsQuery: true, handle: put },
    { method: "PATCH", path: "/file/*", right: "write", narrows: true, handle: patch },
    { method: "DELETE", path: "/file/*", right: "write", narrows: true, readsQuery: true, handle: remove },
    {
      method: "GET",
      path: "/stat/*",
      right: "read",
      narrows: true,
      readsQuery: true,
      handle: (call) => naming("stat", pathIn(call), () => stat(call)),
    },
    { method: "POST", path: "/mkdir", right: "write", narrows: true, handle: mkdir },
    { method: "POST", path: "/symlink", right: "write", narrows: true, handle: symlink },
    { method: "POST", path: "/rename", right: "write", narrows: true, handle: rename },
    { method: "POST", path: "/batch", right: "write", narrows: true, handle: batch },
  ];
}
