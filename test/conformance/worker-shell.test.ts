import { fileHost } from "../../packages/bash/src/host/files.ts";
import { ShellFileSystem } from "../../packages/bash/src/shell/file-system.ts";
import { newScratchVolume } from "../../packages/vfs/src/namespace.ts";
import { localFs } from "../../packages/workspace/test/local-workspace.ts";
import { workspaceOperations } from "./adapters.ts";
import { conformance } from "./suite.ts";

/** One adapter serves every case, so its cache is under test too. Messages are cloned, as RPC clones them. */
function shellOperations(core) {
  const host = fileHost(core, newScratchVolume(), {}, core.closed);
  const fs = new ShellFileSystem({
    files: async (...call) => structuredClone(await host.files(...structuredClone(call))),
  });
  const same = ["writeFile", "appendFile", "mkdir", "readdir", "link", "symlink", "readlink", "realpath", "chmod"];
  return {
    ...Object.fromEntries(same.map((name) => [name, fs[name].bind(fs)])),
    readFile: (path) => fs.readFileBuffer(path),
    rmdir: (path) => fs.remove(path, "directory"),
    unlink: (path) => fs.remove(path, "file"),
    removeTree: (path) => fs.rm(path, { recursive: true }),
    rename: (from, to) => fs.mv(from, to),
    copyFile: (from, to) => fs.cp(from, to),
    utimes: (path, atime, mtime) => fs.utimes(path, new Date(atime * 1000), new Date(mtime * 1000)),
    stat: (path) => fs.info(path, true),
    lstat: (path) => fs.info(path, false),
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
