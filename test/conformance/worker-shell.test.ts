import { fileHost } from "../../packages/bash/src/host/files.ts";
import { concat } from "../../packages/dofs/src/index.ts";
import { Files } from "../../packages/process/src/files/files.ts";
import { newScratchVolume } from "../../packages/vfs/src/namespace.ts";
import { localFs } from "../../packages/workspace/test/local-workspace.ts";
import { workspaceOperations } from "./adapters.ts";
import { conformance } from "./suite.ts";

/** One adapter serves every case, so its cache is under test too. Messages are cloned, as RPC clones them. */
function shellOperations(core) {
  const host = fileHost(core, newScratchVolume(), {}, core.closed);
  const fs = new Files({ files: async (...call) => structuredClone(await host.files(...structuredClone(call))) }, []);
  const { signal } = new AbortController();
  const opened = async (path, access, work) => {
    const file = await fs.open(path, access, { umask: 0o022, descriptors: new Map() });
    try {
      return await work(file);
    } finally {
      await file.release();
    }
  };
  const readAll = async (file) => {
    const pieces: Uint8Array[] = [];
    for (let bytes = await file.read(signal); bytes.length > 0; bytes = await file.read(signal)) pieces.push(bytes);
    return concat(pieces);
  };
  const same = ["link", "symlink", "readlink", "realpath", "rename", "stat"];
  return {
    ...Object.fromEntries(same.map((name) => [name, fs[name].bind(fs)])),
    writeFile: (path, bytes) => opened(path, "write", (file) => file.write(bytes, signal)),
    appendFile: (path, bytes) => opened(path, "append", (file) => file.write(bytes, signal)),
    readFile: (path) => opened(path, "read", readAll),
    // Opening for an update would make a missing file.
    truncate: (path, length) => fs.stat(path).then(() => opened(path, "update", (file) => file.truncate(length))),
    mkdir: (path, { recursive }) => (recursive ? fs.makeDirectories(path) : fs.mkdir(path, 0o755)),
    readdir: async (path) => (await fs.list(path)).map(({ name }) => name),
    rmdir: (path) => fs.remove(path, "directory"),
    unlink: (path) => fs.remove(path, "file"),
    removeTree: (path) => fs.remove(path, "tree"),
    copyFile: (from, to) => fs.copy(from, to, { follow: true }),
    chmod: (path, mode) => fs.setAttributes(path, { mode }),
    utimes: (path, atime, mtime) => fs.setAttributes(path, { atimeMs: atime * 1000, mtimeMs: mtime * 1000 }),
    lstat: (path) => fs.stat(path, false),
  };
}

conformance("the worker shell's /workspace", () => {
  const { core, fs } = localFs();
  const behind = async () => ({ fs: workspaceOperations(fs), root: "/workspace" });
  return { fs: shellOperations(core), root: "/workspace", behind };
});

conformance("the worker shell's /tmp", () => {
  const fs = shellOperations(localFs().core);
  return { fs, root: "/tmp" };
});
