import * as z from "zod";
import { type Access, forbidden } from "../../core/src/access.ts";
import { WorkspaceError, withPath } from "../../core/src/errors.ts";
import { json, type Route, readQuery } from "../../core/src/route.ts";
import { piecesIn } from "../../core/src/upload.ts";
import type { Origin, Store } from "../../dofs/src/index.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { whenSettled, withMounts } from "../../exec/src/present.ts";
import { piecesOf } from "../../vfs/src/bytes-in.ts";
import { Fenced, fenceOf } from "../../vfs/src/fence.ts";
import { locateAhead } from "../../vfs/src/paths.ts";
import { pointFor, resolvable } from "../../vfs/src/point.ts";
import { exportTar } from "./export.ts";
import { Imports } from "./imports.ts";
import type { ArchiveApi, ArchiveSource, ImportOptions } from "./types.ts";

const path = z.string();
const flagText = z.stringbool();
const IMPORT_QUERY = z.object({ path, strip: z.coerce.number().int().min(0), owners: flagText, state: flagText });
const EXPORT_QUERY = z.object({ path, at: z.string(), gzip: flagText, state: flagText });

async function* bytesOf(source: ArchiveSource, access: Access): AsyncGenerator<Uint8Array> {
  if (typeof source === "string") throw new WorkspaceError("EINVAL", "import takes an archive's bytes, not its name");
  for await (const piece of piecesOf(source, {})) {
    access.check();
    yield piece;
  }
  access.check();
}

/** A header holds only ASCII, and a host's or a backend's name may not. */
const asciiJson = (value: unknown): string =>
  JSON.stringify(value).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

const noState = (): Error => forbidden("an archive's `state` cannot be kept to paths, so it is closed to this grant");

/** An import follows no symlink below its target, so each entry is inside if the target is. */
function keptToPaths(store: Store, options: ImportOptions, access: Access): ImportOptions {
  const fence = fenceOf(access);
  if (!fence) return options;
  if (options.state) throw noState();
  const { path = "/workspace" } = options;
  try {
    const target = locateAhead(fence.live(store), path, { follow: true }).path;
    if (!fence.holds(target)) throw new Fenced();
    return { ...options, path: target, state: false };
  } catch (error) {
    throw withPath(error, "import", path);
  }
}

function archiveRoutes(api: (origin: Origin, access: Access) => ArchiveApi): Route[] {
  return [
    {
      method: "POST",
      path: "/import",
      right: "write",
      narrows: true,
      readsQuery: true,
      async handle({ request, url, origin, access }) {
        const options = readQuery(url, IMPORT_QUERY.partial());
        return json(await api(origin, access).import(piecesIn(request), options));
      },
    },
    {
      method: "GET",
      path: "/export",
      right: "read",
      narrows: true,
      readsQuery: true,
      async handle({ url, origin, access }) {
        const options = readQuery(url, EXPORT_QUERY.partial());
        const stream = await api(origin, access).export(options);
        const headers = {
          ...(stream.behind && { "X-Behind": asciiJson(stream.behind) }),
          "Content-Type": options.gzip ? "application/gzip" : "application/x-tar",
          "Content-Disposition": `attachment; filename="workspace.tar${options.gzip ? ".gz" : ""}"`,
          "Cache-Control": "no-store, no-transform",
          "X-Content-Type-Options": "nosniff",
        };
        return new Response(stream, { headers });
      },
    },
  ];
}

export function openArchive(host: PartHost): Part<ArchiveApi> {
  const { core, carried } = host;
  const imports = new Imports(core, carried);
  const api = (origin: Origin, access: Access): ArchiveApi => ({
    async import(source, options = {}) {
      const pieces = bytesOf(source, access);
      try {
        const run = () => imports.run(pieces, keptToPaths(core.store, options, access), origin, fenceOf(access));
        return await withMounts(host, run);
      } finally {
        await pieces.return(undefined);
      }
    },
    async export(options = {}) {
      const fence = fenceOf(access);
      const { path, gzip = false, state = path === undefined && !fence } = options;
      if (fence && state) throw noState();
      const { stream, behind } = await whenSettled(host, async () => {
        const at = resolvable(core.store, pointFor(access, options.at ?? undefined) ?? "now");
        return {
          stream: await exportTar(core, {
            path: path ?? "/workspace",
            at,
            gzip,
            carried: state ? carried() : [],
            fence,
          }),
        };
      });
      if (!behind) return stream;
      try {
        await options.onBehind?.(behind);
      } catch (error) {
        await stream.cancel();
        throw error;
      }
      return Object.assign(stream, { behind });
    },
  });
  return { api, routes: archiveRoutes(api) };
}
