import { existsSync } from "node:fs";
import { dirname, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../script/build/root.mjs";
import { bash, run } from "../harness/child.ts";
import { needs } from "../harness/needs.ts";
import { canMount, useServer } from "./rig.ts";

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
      // A mount namespace of its own gives the user /dev/fuse, the checkout and Node without changing the machine.
      const script = `
        cd ${folder}; chmod 755 .; mount -t tmpfs tmpfs .; cd ${folder}
        mknod -m 666 fuse c 10 229; mount --bind fuse /dev/fuse
        mkdir checkout; mount --rbind ${root} checkout; mkdir node; mount --rbind ${prefix} node
        mkdir home; chown 65534:65534 home; cd home
        exec setpriv --reuid=65534 --regid=65534 --clear-groups bash -ec '
          ../node/${relative(prefix, process.execPath)} ../checkout/dist/wsd.js --url ${ws.url} --mount m --cache c --driver kernel > log &
          until grep -q ready log; do kill -0 $!; sleep 0.05; done
          stat -c %u:%g m m/from-api; cat m/from-api; echo user > m/from-user
          kill $!; wait $!; ls m'`;
      // Node's own OpenSSL settings may lie in root's home.
      const env = { DWS_TOKEN: rig.server.token, OPENSSL_CONF: "/dev/null" };
      const outcome = await run("unshare", ["-m", "bash", "-ec", script], { env });
      await bash(`rmdir ${folder}`, "/");
      expect(outcome, outcome.stderr).toMatchObject({ code: 0, stdout: "65534:65534\n65534:65534\napi\n" });
      expect(await ws.read("from-user")).toBe("user\n");
    });
  },
);
