/** Other people's work, run on the mount. Each test names the variable that must point at it. */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../script/build/root.mjs";
import { bash } from "../harness/child.ts";
import { needs } from "../harness/needs.ts";
import { canMount, LISTING, useServer } from "../mount/rig.ts";

const { FSX, PJDFSTEST, PROJECT } = process.env;

/** Each passing check of a `prove -v` report, as its file and number. */
function passesIn(report: string) {
  let file = "";
  return report.split("\n").flatMap((line) => {
    file = /^(\S+\.t) \./.exec(line)?.[1] ?? file;
    const number = /^ok (\d+)/.exec(line)?.[1];
    return number ? [`${file} ${number}`] : [];
  });
}

describe.runIf(canMount)("on the mount", () => {
  const rig = useServer();

  test.runIf(needs(Boolean(PJDFSTEST), "PJDFSTEST, a folder with a built pjdfstest"))(
    "pjdfstest passes every check that it passes on the local disk",
    async () => {
      const { ws, daemon } = await rig.mount();
      const disk = await mkdtemp(join(tmpdir(), "dws-pjdfstest-"));
      // pjdfstest picks its checks by the type that `df` names, so the mount is held to those of the disk's type.
      await bash(
        `chmod 755 .; mkdir t; printf '#!/bin/sh\\ncd %s; exec %s "$@"' "$PWD" "$(command -v df)" > df; chmod +x df`,
        disk,
      );
      const prove = (folder) =>
        bash(`chmod 755 ..; PATH=${disk}:$PATH prove -rv -j8 ${PJDFSTEST}/tests 2>&1 || true`, folder);
      const [local, mounted] = (await Promise.all([join(disk, "t"), daemon.mount].map(prove))).map(passesIn);
      await rm(disk, { recursive: true });
      console.log(`pjdfstest passes ${local.length} on the disk and ${mounted.length} on the mount`);
      const passed = new Set(mounted);
      expect(local.length).toBeGreaterThan(8000);
      expect(local.filter((check) => !passed.has(check))).toEqual([]);
      await daemon.bash("sync .");
      expect(await ws.json("/status")).toMatchObject({ conflicts: [] });
      expect(await ws.json("/fsck")).toMatchObject({ problems: [] });
    },
  );

  test.runIf(needs(Boolean(FSX), "FSX, the path of xfstests' fsx")).each([
    ["within one chunk", "-S 1 -N 9000 -l 262144"],
    ["over many chunks, with fsync", "-S 2 -N 2000 -l 4000000 -o 700000 -y"],
    ["with small writes, reopening", "-S 3 -N 9000 -l 2000000 -o 5000 -c 20"],
  ])("fsx passes %s, and the object stores what the disk does", async (_, flags) => {
    const { ws, daemon } = await rig.mount();
    const disk = await mkdtemp(join(tmpdir(), "dws-fsx-"));
    // What a seed does depends on the filesystem, so both replay one record, without the calls that only some have.
    const fsx = `${FSX} -q -F -H -z -C -I -J -B -u -0 -a -P ${disk} ${flags}`;
    const replay = `${fsx} --replay-ops=${disk}/ops file && sync file`;
    await bash(`${fsx} --record-ops=ops recorded > /dev/null && ${replay}`, disk);
    console.log(await daemon.bash(replay));
    const expected = await readFile(join(disk, "file"));
    await rm(disk, { recursive: true });
    expect((await ws.bytes("file")).equals(expected)).toBe(true);
    expect(await ws.json("/fsck")).toMatchObject({ problems: [] });
  });

  test.runIf(
    needs(Boolean(PROJECT), "PROJECT, a git repository with a lockfile of 10,000 files or more and `npm test`"),
  )("a clone, an npm ci and a commit outlive the daemon, its cache and the server", async () => {
    const { daemon, sh } = await rig.mount();
    await sh(`set -e; git clone -q --no-local ${root} self; git clone -q --no-local ${PROJECT} project
        (cd project; npm ci --prefer-offline --no-audit --no-fund)
        cd self; echo note > note; git add note; git -c user.name=t -c user.email=t@example.com commit -qm note`);
    const before = await daemon.bash(LISTING);
    expect(Number(await daemon.bash("find project/node_modules -type f | wc -l"))).toBeGreaterThanOrEqual(10_000);
    await Promise.all([daemon.kill(), rig.server.restart()]);
    await daemon.restart();
    expect((await daemon.bash(LISTING)) === before).toBe(true);
    expect(
      await sh("set -e; for r in self project; do git -C $r fsck --no-dangling; git -C $r status -s; done"),
    ).toMatchObject({ stdout: "" });
    const { stdout, stderr } = await sh("cd project; unshare -n sh -c 'ip link set lo up; npm test --offline'");
    console.log((stdout + stderr).slice(-600));
  });
});
