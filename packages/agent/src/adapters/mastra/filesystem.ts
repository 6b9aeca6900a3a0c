/** Mastra's `WorkspaceFilesystem`. Its tools tell failures apart by their class. */
import {
  DirectoryNotEmptyError,
  DirectoryNotFoundError,
  FileExistsError,
  FileNotFoundError,
  IsDirectoryError,
  NotDirectoryError,
  type ProviderStatus,
  StaleFileError,
} from "@mastra/core/workspace";
import { errorCode } from "../../../../core/src/errors.ts";
import type { DirentData } from "../../../../workspace/src/index.ts";
import { lexical, parentOf, ROOT, unlessMissing } from "../../paths.ts";
import { ABOUT, type Turn } from "../turn.ts";

const ERRORS: Record<string, new (path: string) => Error> = {
  EEXIST: FileExistsError,
  EISDIR: IsDirectoryError,
  ENOTDIR: NotDirectoryError,
  ENOTEMPTY: DirectoryNotEmptyError,
};
/** Its `read_file` shows a file as a picture or a document by this. */
const MIME_TYPES: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
  pdf: "application/pdf",
};

type Content = string | Uint8Array;
type Removal = { recursive?: boolean; force?: boolean };
type Copying = { overwrite?: boolean; recursive?: boolean };

async function translated<T>(path: string, work: () => Promise<T>, Missing = FileNotFoundError): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const code = errorCode(error) ?? "";
    const Known = code === "ENOENT" ? Missing : ERRORS[code];
    throw Known ? Object.assign(new Known(path), { cause: error }) : error;
  }
}

const kindOf = (type: string | undefined): "file" | "directory" => (type === "directory" ? type : "file");

export function filesystemOf(turn: Turn) {
  async function entryOf(start: string, { path, type, size, target }: DirentData) {
    const name = path.slice(start.length).replace(/^\//, "");
    if (type !== "symlink") return { name, type: kindOf(type), size };
    const stat = await unlessMissing((await turn.fs()).stat(path), ["ENOENT", "ENOTDIR", "ELOOP"]);
    return { name, type: kindOf(stat?.type), size: stat?.size, isSymlink: true, symlinkTarget: target };
  }

  /** Makes room for a copy or a move. */
  async function vacate(paths: string[], to: string, overwrite = true) {
    const fs = await turn.changing(paths, { follow: false });
    if (!overwrite && (await fs.exists(to))) throw new FileExistsError(to);
    return { fs, parents: { op: "mkdir", path: parentOf(lexical(to)), recursive: true } as const };
  }

  return {
    id: "durable-workspace",
    name: "Durable Workspace",
    provider: "durable-workspace",
    status: "ready" as ProviderStatus,
    basePath: ROOT,
    getInstructions: () => ABOUT,

    readFile: (path: string, { encoding }: { encoding?: BufferEncoding } = {}) =>
      translated(path, async (): Promise<string | Buffer> => {
        if (encoding === "utf8" || encoding === "utf-8") return turn.readText(path);
        const bytes = Buffer.from(await (await turn.fs()).readFile(path, "bytes"));
        return encoding ? bytes.toString(encoding) : bytes;
      }),

    writeFile: (
      path: string,
      content: Content,
      { recursive, overwrite, expectedMtime }: Copying & { expectedMtime?: Date } = {},
    ) =>
      translated(
        path,
        async () => {
          const seen = expectedMtime && (await unlessMissing((await turn.fs()).stat(path)));
          const stale = (): Error =>
            new StaleFileError(path, expectedMtime ?? new Date(), new Date(seen?.mtimeMs ?? 0));
          if (seen && new Date(seen.mtimeMs).getTime() !== expectedMtime.getTime()) throw stale();
          await turn
            .write(path, content, { recursive, flag: overwrite === false ? "wx" : "w", ifMatch: seen?.etag })
            .catch((error) => {
              throw errorCode(error) === "ETAG_MISMATCH" ? stale() : error;
            });
        },
        DirectoryNotFoundError,
      ),

    appendFile: (path: string, content: Content) => translated(path, () => turn.write(path, content, { flag: "a" })),

    deleteFile: (path: string, { force }: Removal = {}) =>
      translated(path, async () => (await turn.changing([path], { follow: false })).rm(path, { force })),

    copyFile: (from: string, to: string, { overwrite, recursive }: Copying = {}) =>
      translated(from, async () => {
        const { fs } = await vacate([to], to, overwrite);
        await fs.stat(from);
        await fs.mkdir(parentOf(lexical(to)), { recursive: true });
        await fs.cp(from, to, { recursive });
      }),

    moveFile: (from: string, to: string, { overwrite }: Copying = {}) =>
      translated(from, async () => {
        const { fs, parents } = await vacate([from, to], to, overwrite);
        await fs.batch([parents, { op: "rename", from, to }]);
      }),

    mkdir: (path: string, { recursive = true }: { recursive?: boolean } = {}) =>
      translated(
        path,
        async () => void (await (await turn.changing([path])).mkdir(path, { recursive })),
        DirectoryNotFoundError,
      ),

    rmdir: (path: string, { recursive, force }: Removal = {}) =>
      translated(
        path,
        async () => {
          const fs = await turn.changing([path], { follow: false });
          if (force && !(await fs.exists(path))) return;
          const isTree = recursive && (await fs.stat(path)).type === "directory";
          await (isTree ? fs.rm(path, { recursive }) : fs.rmdir(path));
        },
        DirectoryNotFoundError,
      ),

    readdir: (
      path: string,
      {
        recursive,
        extension,
        maxDepth,
      }: { recursive?: boolean; extension?: string | string[]; maxDepth?: number } = {},
    ) =>
      translated(
        path,
        async () => {
          const fs = await turn.fs();
          const start = await fs.realpath(path || ROOT);
          const found = await fs.readdir(start, { withFileTypes: true, recursive });
          const entries = await Promise.all(found.map((entry) => entryOf(start, entry)));
          const endings = extension === undefined ? [""] : [extension].flat().map((one) => one.replace(/^\.?/, "."));
          return entries.filter(
            ({ name, type }) =>
              name.split("/").length - 1 <= (maxDepth ?? name.length) &&
              (type === "directory" || endings.some((one) => name.endsWith(one))),
          );
        },
        DirectoryNotFoundError,
      ),

    exists: async (path: string) => (await turn.fs()).exists(path || ROOT),
    realpath: (path: string) => translated(path, async () => (await turn.fs()).realpath(path)),

    stat: (path: string) =>
      translated(path, async () => {
        const { type, size, mtimeMs, ctimeMs } = await (await turn.fs()).stat(path || ROOT);
        const name = lexical(path).split("/").at(-1) ?? "";
        const mimeType = MIME_TYPES[/\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? ""];
        return {
          name,
          path,
          type: kindOf(type),
          size,
          createdAt: new Date(Math.min(mtimeMs, ctimeMs)),
          modifiedAt: new Date(mtimeMs),
          mimeType,
        };
      }),
  };
}
