import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../script/build/root.mjs";
import { bash, run } from "../harness/child.ts";
import { needs } from "../harness/needs.ts";
import { canMount, useServer } from "./rig.ts";

/** The folders of the installed packages that the daemon depends on, directly or not. */
function daemonPackages(): string[] {
  const needed = (manifest: string) => {
    const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(root, manifest), "utf8"));
    const folders = Object.keys({ ...dependencies, ...optionalDependencies }).map((name) => `node_modules/${name}`);
    return folders.filter((folder) => existsSync(join(root, folder)));
  };
  const found = new Set(needed("dist/wsd-package.json"));
  for (const folder of found) for (const next of needed(`${folder}/package.json`)) found.add(next);
  return [...found];
}

// Anyone else runs the whole suite through fusermount3 already.
describe.runIf(canMount && process.getuid?.() === 0 && needs(existsSync("/usr/bin/fusermount3"), "fusermount3"))(
  "a user who is not root",
  () => {
    const rig = useServer();

    test("mounts through fusermount3, owns the API's files, and unmounts", async () => {
      const ws = rig.server.workspace();
      await ws.write("from-api", "api\n");
      const folder = (await bash("mktemp -d", "/")).trim();
      // Some builds of Node load libraries from beside their own folder.
      const prefix = dirname(dirname(process.execPath));
      // A mount namespace of its own gives the user /dev/fuse and Node without changing the machine.
      // The daemon is copied, because the checkout may be readable by its owner alone.
      const script = `
        umask 022; cd ${folder}; chmod 755 .; mount -t tmpfs tmpfs .; cd ${folder}
        mknod -m 666 fuse c 10 229; mount --bind fuse /dev/fuse
        mkdir node; mount --rbind "$PREFIX" node
        mkdir copy; (cd "$ROOT"; cp -RL --parents package.json dist/*.js ${daemonPackages().join(" ")} ${folder}/copy)
        chmod -R a+rX copy
        mkdir home; chown 65534:65534 home; cd home
        exec setpriv --reuid=65534 --regid=65534 --clear-groups bash -ec '
          ../node/${relative(prefix, process.execPath)} ../copy/dist/wsd.js --url ${ws.url} --mount m --cache c --driver kernel > log &
          until grep -q ready log; do kill -0 $!; sleep 0.05; done
          stat -c %u:%g m m/from-api; cat m/from-api; echo user > m/from-user
          kill $!; wait $!; ls m'`;
      // Node's own OpenSSL settings may lie in root's home.
      const env = { DWS_TOKEN: rig.server.token, OPENSSL_CONF: "/dev/null", ROOT: root, PREFIX: prefix };
      const outcome = await run("unshare", ["-m", "bash", "-ec", script], { env });
      await bash(`rmdir ${folder}`, "/");
      expect(outcome, outcome.stderr).toMatchObject({ code: 0, stdout: "65534:65534\n65534:65534\napi\n" });
      expect(await ws.read("from-user")).toBe("user\n");
    });
  },
);
