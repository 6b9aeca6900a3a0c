/** `durable-workspace/agent/think`: the `workspace` of an agent of `@cloudflare/think`. Its types are matched by their shape. */
import type { DirentData, GrepMatch, StatData } from "../../../workspace/src/index.ts";
import { outputOf } from "../exec/report.ts";
import { DEFAULT_TIMEOUT_MS, finish } from "../exec/run.ts";
import { lexical } from "../paths.ts";
import { findAll, grepAll } from "./search.ts";
import { ABOUT, type AdapterOptions, Turn, type WorkspaceSource } from "./turn.ts";

export type { AdapterOptions, WorkspaceSource };

interface Page {
  limit?: number;
  offset?: number;
}
type Range = { byteOffset?: number; byteLength?: number };
type Search = Page & { exclude?: string[] };

const endOf = ({ offset = 0, limit = Number.POSITIVE_INFINITY }: Page): number => offset + limit;

const traitsOf = ({ type, size, mtimeMs }: StatData | DirentData) => ({
  size,
  mtime: mtimeMs,
  isFile: type === "file",
  isDirectory: type === "directory",
  isSymbolicLink: type === "symlink",
});

function matchOf({ path, line, text, before, after = [] }: GrepMatch) {
  const context =
    before &&
    [...before, text, ...after].map((near, i) => ({
      line: line - before.length + i,
      text: near,
      isMatch: i === before.length,
    }));
  return { path, line, text, ...(context && { context }) };
}

export function thinkWorkspace(workspace: WorkspaceSource, options: AdapterOptions) {
  const turn = new Turn("thinkWorkspace", workspace, options);

  function readFile(path: string, given: "utf8" | (Range & { encoding: "utf8" })): Promise<string>;
  function readFile(path: string, given?: Range & { encoding?: undefined }): Promise<ReadableStream<Uint8Array>>;
  function readFile(path: string, given: Range & { encoding?: "utf8" }): Promise<string | ReadableStream<Uint8Array>>;
  async function readFile(path: string, given: "utf8" | (Range & { encoding?: "utf8" }) = {}) {
    const {
      encoding,
      byteOffset: start = 0,
      byteLength,
    } = given === "utf8" ? ({ encoding: given } as Range & { encoding: "utf8" }) : given;
    if (encoding && start === 0 && byteLength === undefined) return turn.readText(path);
    const fs = await turn.fs();
    // `end` is inclusive, so an empty range is one that starts past the file.
    const range =
      byteLength === 0 ? { start: Number.MAX_SAFE_INTEGER } : { start, end: byteLength && start + byteLength - 1 };
    return encoding ? fs.readFile(path, { ...range, encoding }) : fs.readFile(path, range);
  }

  const fs = {
    readFile,
    writeFile: (
      path: string,
      content: string | Uint8Array | ReadableStream<Uint8Array>,
      { mode, exclusive }: { mode?: number; exclusive?: boolean } = {},
    ) => turn.write(path, content, { mode, flag: exclusive ? "wx" : "w", recursive: false }),
    async mkdir(path: string, given?: { recursive?: boolean; mode?: number }): Promise<void> {
      await (await turn.changing([path])).mkdir(path, given);
    },
    rm: async (path: string, given?: { recursive?: boolean; force?: boolean }) => {
      const files = await turn.changing([path], { follow: false });
      // Think removes an empty directory without `recursive`.
      const isDirectory =
        !given?.recursive && (await files.exists(path)) && (await files.lstat(path)).type === "directory";
      return isDirectory ? files.rmdir(path) : files.rm(path, given);
    },
    async stat(path: string) {
      const stat = await (await turn.fs()).stat(path);
      return {
        name: lexical(path).split("/").at(-1) ?? "",
        inode: stat.ino,
        mode: stat.mode & 0o7777,
        ...traitsOf(stat),
      };
    },
    async readdir(path: string, page: Page = {}) {
      const limit = page.limit === undefined ? undefined : Math.max(1, endOf(page));
      const entries = await (await turn.fs()).readdir(path, { withFileTypes: true, limit });
      return entries
        .slice(page.offset, endOf(page))
        .map((entry) => ({ name: entry.name, parentPath: entry.parentPath, ...traitsOf(entry) }));
    },
    async find(path: string, glob?: string, { exclude = [], ...page }: Search = {}) {
      const entries = await findAll(turn, { path, glob, exclude }, Math.max(1, endOf(page)));
      return entries.slice(page.offset, endOf(page)).map((entry) => ({
        path: entry.path,
        type: entry.type === "directory" ? ("dir" as const) : ("file" as const),
      }));
    },
    async grep(
      pattern: string,
      path: string,
      given: Search & { regex?: boolean; ignoreCase?: boolean; context?: number; include?: string } = {},
    ) {
      const { include: glob, exclude = [], regex, ignoreCase, context } = given;
      const matches = await grepAll(
        turn,
        pattern,
        { path, glob, exclude },
        { literal: !regex, ignoreCase, context },
        Math.max(1, endOf(given)),
      );
      return matches.slice(given.offset, endOf(given)).map(matchOf);
    },
  };

  const runtime = {
    // Think cannot wait for the list, so it is told of one backend, which chooses among ours.
    backends: () => [{ id: "shell", protocol: "command" as const, callable: false, description: ABOUT }],
    async exec(command: string, { cwd, env }: { cwd?: string; env?: Record<string, string> } = {}) {
      const run = await turn.spawn(command, { cwd, env, encoding: "utf8" }, DEFAULT_TIMEOUT_MS);
      return {
        kill: () => run.kill(),
        async result() {
          const result = await finish(run);
          return { exitCode: result.exitCode, stdout: outputOf(result, "stdout"), stderr: outputOf(result, "stderr") };
        },
      };
    },
  };
  return { fs, runtime };
}
