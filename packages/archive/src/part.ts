import * as z from "zod";
import { WorkspaceError } from "../../core/src/errors.ts";
import { json, type Route, readQuery } from "../../core/src/route.ts";
import { piecesIn } from "../../core/src/upload.ts";
import type { Origin } from "../../dofs/src/index.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { whenSettled, withMounts } from "../../exec/src/present.ts";
import { piecesOf } from "../../vfs/src/bytes-in.ts";
import { resolvable } from "../../vfs/src/point.ts";
import { exportTar } from "./export.ts";
import { Imports } from "./imports.ts";
import type { ArchiveApi, ArchiveSource } from "./types.ts";

const path = z.string();
const flagText = z.stringbool();
const IMPORT_QUERY = z.object({ path, strip: z.coerce.number().int().min(0), owners: flagText, state: flagText });
const EXPORT_QUERY = z.object({ path, at: z.string(), gzip: flagText, state: flagText });

async function* bytesOf(source: ArchiveSource): AsyncGenerator<Uint8Array> {
  if (typeof source === "string") throw new WorkspaceError("EINVAL", "import takes an archive's bytes, not its name");
  yield* piecesOf(source, {});
}

/** A header holds only ASCII, and a host's or a backend's name may not. */
const asciiJson = (value: unknown): string =>
  JSON.stringify(value).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

function archiveRoutes(api: (origin: Origin) => ArchiveApi): Route[] {
  return [
    {
      method: "POST",
      path: "/import",
      right: "write",
      readsQuery: true,
      async handle({ request, url, origin }) {
        const options = readQuery(url, IMPORT_QUERY.partial());
        return json(await api(origin).import(piecesIn(request), options));
      },
    },
    {
      method: "GET",
      path: "/export",
      right: "read",
      readsQuery: true,
      async handle({ url, origin }) {
        const options = readQuery(url, EXPORT_QUERY.partial());
        const stream = await api(origin).export(options);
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
  const api = (origin: Origin): ArchiveApi => ({
    async import(source, options = {}) {
      const pieces = bytesOf(source);
      try {
        return await withMounts(host, () => imports.run(pieces, options, origin));
      } finally {
        await pieces.return(undefined);
      }
    },
    async export(options = {}) {
      const { path, gzip = false, state = path === undefined } = options;
      const { stream, behind } = await whenSettled(host, async () => {
        const at = resolvable(core.store, options.at ?? "now");
        return {
          stream: await exportTar(core, { path: path ?? "/workspace", at, gzip, carried: state ? carried() : [] }),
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
