/** `durable-workspace/agent/deepagents`: a `SandboxBackendProtocolV2`, matched by its shape. */
import { errorCode } from "../../../core/src/errors.ts";
import { readText, wellFormed, withLf } from "../../../core/src/text.ts";
import type { DirentData } from "../../../workspace/src/index.ts";
import { outputOf } from "../exec/report.ts";
import { lexical, ROOT, unlessMissing } from "../paths.ts";
import { pictureIn } from "../picture.ts";
import { refusal } from "../refusal.ts";
import { ToolError } from "../tool.ts";
import { edit, write } from "../tools/change.ts";
import { read } from "../tools/read.ts";
import { findAll, grepAll } from "./search.ts";
import { type AdapterOptions, Turn, type WorkspaceSource } from "./turn.ts";

export type { AdapterOptions, WorkspaceSource };

/** deepagents keeps its own notes here, outside the project, and reads them back with its file tools alone. */
const OWN_FOLDERS = /^\/(large_tool_results|conversation_history)\//;
const MAX_FOUND = 10_000;
const PAGE_CHARS = 1_000_000;
const TEXT = "text/plain";
const TRANSFER_ERRORS = {
  ENOENT: "file_not_found",
  EISDIR: "is_directory",
  EACCES: "permission_denied",
  EINVAL: "invalid_path",
  ENOTDIR: "invalid_path",
  ENAMETOOLONG: "invalid_path",
} as const;
/** Its prompts and its tests know failures by these words. */
const WORDS: Record<string, string> = {
  ENOENT: "File not found. ",
  NO_MATCH: "String not found. ",
  SEVERAL_MATCHES: "Multiple occurrences. ",
};

/** It searches from "/" by default, and means the project by that. */
const startOf = (path: string | null | undefined): string => (!path || path === "/" ? ROOT : path);

const infoOf = ({ type, size, mtimeMs }: DirentData, path: string) => ({
  path,
  is_dir: type === "directory",
  size,
  modified_at: new Date(mtimeMs).toISOString(),
});

/** The protocol wants a failure as a result. */
async function answered<T extends object>(work: () => Promise<T>): Promise<Partial<T> & { error?: string }> {
  try {
    return await work();
  } catch (error) {
    const { code, message } = refusal(error);
    return { error: (WORDS[code] ?? "") + message } as Partial<T> & { error: string };
  }
}

/** A failure that the protocol has no word for, such as a full workspace, is thrown. */
function transferError(error: unknown) {
  const code = error instanceof ToolError ? error.code : errorCode(error);
  const known = Object.entries(TRANSFER_ERRORS).find(([name]) => name === code);
  if (!known) throw error;
  return known[1];
}

export function deepagentsBackend(workspace: WorkspaceSource, options: AdapterOptions) {
  const turn = new Turn("deepagentsBackend", workspace, options);
  const isOwn = (path: string): boolean => OWN_FOLDERS.test(lexical(path));
  const writeOwn = async (path: string, data: string | Uint8Array): Promise<unknown> =>
    (await turn.fs()).writeFile(lexical(path), data, { recursive: true });

  return {
    id: "durable-workspace",

    async execute(command: string) {
      const result = await turn.run(command);
      const parts = [
        outputOf(result, "stdout"),
        outputOf(result, "stderr"),
        result.timedOut && "The command ran out of time and was killed.",
      ];
      return {
        output: parts.filter(Boolean).join("\n"),
        exitCode: result.exitCode,
        truncated: result.truncated !== undefined,
      };
    },

    /** As with its own backends, a missing directory is an empty one. */
    ls: (path: string) =>
      answered(async () => {
        const entries =
          (await unlessMissing((await turn.fs()).readdir(path, { withFileTypes: true }), ["ENOENT"])) ?? [];
        return { files: entries.map((entry) => infoOf(entry, entry.path + (entry.type === "directory" ? "/" : ""))) };
      }),

    read: (path: string, offset = 0, limit = 500) =>
      answered(
        async (): Promise<{
          content: string | Uint8Array;
          mimeType: string;
          totalLines?: number;
          startLine?: number;
          endLine?: number;
          nextOffset?: number;
        }> => {
          if (limit < 1) return { content: "", mimeType: TEXT };
          const startLine = Math.max(0, offset) + 1;
          const {
            content,
            binary,
            images,
            note,
            totalLines,
            next,
            path: real,
          } = await turn.tool(read, { path, offset: startLine, limit, raw: true }, PAGE_CHARS);
          const mimeType = images?.[0]?.mediaType ?? (binary && /\.pdf$/i.test(path) ? "application/pdf" : undefined);
          if (mimeType) return { content: await (await turn.fs()).readFile(real, "bytes"), mimeType };
          if (binary) throw new ToolError("EINVAL", note ?? "");
          if (content === "") return { content, mimeType: TEXT };
          const endLine = next ? next.offset - Number(next.column === 1) : totalLines;
          return { content, mimeType: TEXT, totalLines, startLine, endLine, nextOffset: next && endLine };
        },
      ),

    readRaw: (path: string) =>
      answered(async () => {
        const fs = await turn.fs();
        const [{ mtimeMs, ctimeMs }, bytes] = [await fs.stat(path), await fs.readFile(path, "bytes")];
        const text = readText(bytes)?.text;
        const mimeType =
          text === undefined ? (pictureIn(bytes)?.picture?.mediaType ?? "application/octet-stream") : TEXT;
        const times = {
          created_at: new Date(Math.min(mtimeMs, ctimeMs)).toISOString(),
          modified_at: new Date(mtimeMs).toISOString(),
        };
        return { data: { content: text === undefined ? bytes : wellFormed(text), mimeType, ...times } };
      }),

    write: (path: string, content: string) =>
      answered(async () => {
        await (isOwn(path) ? writeOwn(path, content) : turn.tool(write, { path, content }));
        return { path, filesUpdate: null };
      }),

    edit: (path: string, oldText: string, newText: string, replaceAll = false) =>
      answered(async () => {
        if (!isOwn(path) && withLf(oldText) !== withLf(newText)) {
          const { replaced } = await turn.tool(edit, { path, oldText, newText, replaceAll, raw: true });
          return { path, filesUpdate: null, occurrences: replaced };
        }
        // The `edit` tool refuses both an edit that changes nothing and a file outside the project.
        const parts = withLf(await turn.readText(path)).split(withLf(oldText));
        if (parts.length === 1 || oldText === "") throw new ToolError("NO_MATCH", `the text is not in ${path}`);
        if (parts.length > 2 && !replaceAll)
          throw new ToolError("SEVERAL_MATCHES", `the text is in ${path} ${parts.length - 1} times`);
        if (isOwn(path)) await writeOwn(path, parts.join(newText));
        return { path, filesUpdate: null, occurrences: parts.length - 1 };
      }),

    delete: (path: string) =>
      answered(async () => {
        await (await turn.changing(isOwn(path) ? [] : [path], { follow: false })).rm(path, { recursive: true });
        return { path, filesUpdate: null };
      }),

    grep: (pattern: string, path?: string | null, glob?: string | null, maxCount?: number | null) =>
      answered(async () => {
        const most = Math.min(maxCount ?? MAX_FOUND, MAX_FOUND);
        const found = await grepAll(
          turn,
          pattern,
          { path: startOf(path), glob: glob || undefined, exclude: [] },
          { literal: true },
          most + 1,
        );
        return {
          matches: found.slice(0, most).map(({ path, line, text }) => ({ path, line, text })),
          truncated: found.length > most,
        };
      }),

    /** Its sandboxes give each path from the start on. */
    glob: (glob: string, path?: string) =>
      answered(async () => {
        const start = await (await turn.fs()).realpath(startOf(path));
        const found = await findAll(turn, { path: start, glob, exclude: [] }, MAX_FOUND + 1);
        const shown = (entry: DirentData): string =>
          path && path !== "/" ? entry.path.slice(start.length + 1) : entry.path;
        return {
          files: found.slice(0, MAX_FOUND).map((entry) => infoOf(entry, shown(entry))),
          truncated: found.length > MAX_FOUND,
        };
      }),

    uploadFiles: (files: [string, Uint8Array][]) =>
      Promise.all(
        files.map(async ([path, bytes]) => ({
          path,
          error: await (isOwn(path) ? writeOwn(path, bytes) : turn.write(path, bytes)).then(() => null, transferError),
        })),
      ),

    async downloadFiles(paths: string[]) {
      const fs = await turn.fs();
      const download = (path: string) =>
        fs.readFile(path, "bytes").then(
          (content) => ({ path, content, error: null }),
          (error) => ({ path, content: null, error: transferError(error) }),
        );
      return Promise.all(paths.map(download));
    },
  };
}
