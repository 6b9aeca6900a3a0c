import { vfsMethods } from "../../packages/workspace/src/node/vfs/provider.ts";
import { localFs } from "../../packages/workspace/test/local-workspace.ts";
import { workspaceOperations } from "./adapters.ts";
import { conformance } from "./suite.ts";

const ROOT = "/workspace";

/** The provider's root is `/workspace`. A link's target is stored as it is given, so it keeps that prefix. */
function providerOperations(provider) {
  const inner = (path) => path.slice(ROOT.length);
  const onePath = "writeFile appendFile readFile mkdir readdir rmdir unlink readlink stat lstat".split(" ");
  return {
    ...Object.fromEntries(onePath.map((name) => [name, (path, ...rest) => provider[name](inner(path), ...rest)])),
    rename: (from, to) => provider.rename(inner(from), inner(to)),
    copyFile: (from, to) => provider.copyFile(inner(from), inner(to)),
    symlink: (target, path) => provider.symlink(target, inner(path)),
    realpath: async (path) => ROOT + (await provider.realpath(inner(path))),
  };
}

conformance("the Node provider", () => {
  const { core, fs } = localFs();
  const behind = { fs: workspaceOperations(fs), root: ROOT };
  const provided = providerOperations(vfsMethods(() => core, {}));
  return { fs: { ...behind.fs, ...provided }, root: ROOT, behind: async () => behind };
});
