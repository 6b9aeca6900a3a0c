import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, stat, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, run, wsdPath } from "../harness/child.ts";
import { isMounted } from "../harness/daemon.ts";
import { needs } from "../harness/needs.ts";
import { BACKEND, canMount, countsOf, countsOver, eventually, goOffline, python, useServer } from "./rig.ts";

const MIB = 1024 * 1024;

async function segmentsOf({ cache }) {
  const folder = join(cache, "segments");
  return (await readdir(folder)).map((name) => join(folder, name));
}

/** Waits until the daemon has journalled a commit that names `name`. */
async function journalled(daemon, name: string) {
  await expect.poll(() => readFile(join(daemon.cache, "journal.sqlite-wal"), "latin1")).toContain(`"name":"${name}"`);
  // The name shows before its transaction ends. The thread that writes it answers this only afterwards.
  await countsOf(daemon);
}

describe.runIf(canMount)("when things fail", () => {
  const rig = useServer();

  test("with the object there, the cap only makes a writer wait", async () => {
    const { ws, sh } = await rig.mount({ args: ["--max-pending", "2M"] });
    await sh("head -c 7M /dev/urandom > much");
    expect((await ws.bytes("much")).length).toBe(7 * MIB);
  });

  test("a reader that waits for the object can be killed, and holds up nobody else", async () => {
    const mounted = await rig.mount();
    await mounted.ws.write("dir/cold", "x");
    await mounted.sh("echo warm > warm");
    await goOffline(mounted);
    const script = `
      ls dir &
      until grep -q '(ls) [SD]' /proc/$!/stat; do kill -0 $!; sleep 0.01; done
      cat warm; echo more >> warm; kill $!; wait $! || echo $?`;
    expect(await mounted.daemon.bash(script)).toBe("warm\n143\n");
  });

  test("a daemon that restarts on its old cache sends what it had journalled, and keeps it when it is stale", async () => {
    const mounted = await rig.mount();
    const { ws, daemon, sh, proxy } = mounted;
    await sh("echo base > both");
    await goOffline(mounted);
    await daemon.bash("echo mine > both; head -c 700000 /dev/urandom > data; cp data ../data; touch marker");
    await journalled(daemon, "marker");
    await daemon.kill();
    await ws.write("both", "theirs\n");
    proxy.restore();
    await daemon.start();
    expect((await ws.bytes("data")).equals(await readFile(daemon.path("../data")))).toBe(true);
    expect((await sh("cat both both.conflict-*")).stdout).toBe("theirs\nmine\n");
  });

  test("after a kill the mount gives errors, its commands end, and the next daemon clears it", async () => {
    const { ws, daemon, sh } = await rig.mount();
    const pidFile = join(daemon.cache, "../pid");
    const running = ws.exec(`echo $$ > ${pidFile}; sleep 600`, { backend: BACKEND }).catch(String);
    await expect.poll(() => readFile(pidFile, "utf8").catch(String)).toMatch(/^\d+\n/);
    await daemon.kill();
    await expect(writeFile(daemon.path("f"), "x")).rejects.toMatchObject({ code: "ENOTCONN" });
    const state = `/proc/${Number(await readFile(pidFile, "utf8"))}/stat`;
    await expect.poll(() => readFile(state, "utf8").catch(() => "gone) Z")).toMatch(/\) Z/);
    await daemon.restart();
    expect(await running).toContain("BACKEND_LOST");
    expect((await sh("ls -A")).stdout).toBe("");
    await daemon.kill("SIGTERM");
    expect(await readdir(daemon.mount)).toEqual([]);
  });

  test("writes go on across a dropped socket and a killed server", async () => {
    const { ws, daemon, proxy } = await rig.mount();
    const writing = daemon.bash(
      "for i in $(seq 60); do echo $i >> log; head -c 2000 /dev/urandom > f$i; sync log; done",
    );
    const lines = async () => (await ws.read("log").catch(() => "")).split("\n").length;
    await expect.poll(lines).toBeGreaterThan(5);
    proxy.cut();
    await rig.server.restart();
    await writing;
    expect(await ws.read("log")).toBe(await bash("seq 60", "/"));
    expect((await ws.json("/status")).conflicts).toEqual([]);
  });

  test("SIGTERM sends what is pending, unmounts and exits 0", async () => {
    const { ws, daemon } = await rig.mount();
    await daemon.bash("echo last > f");
    expect(await daemon.kill("SIGTERM")).toBe(0);
    expect(await isMounted(daemon.mount)).toBe(false);
    expect(await ws.read("f")).toBe("last\n");
  });

  test("a newer daemon of the same backend id takes over, and the older sends its changes and exits", async () => {
    const older = await rig.mount();
    await older.daemon.bash("echo old > f");
    const newer = await rig.mount({ workspace: older.ws, backend: BACKEND });
    expect((await older.daemon.child.done).code).toBe(0);
    expect((await newer.sh("pwd -P; cat f")).stdout).toBe(`${newer.daemon.mount}\nold\n`);
  });

  test("the clean cache keeps to its cap, and a damaged chunk in it is fetched again", async () => {
    const { ws, daemon, sh } = await rig.mount({ args: ["--max-cache", "8M"] });
    await sh("head -c 30M /dev/urandom > big");
    const sizes = await Promise.all((await segmentsOf(daemon)).map(async (file) => (await stat(file)).size));
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(8 * MIB);
    for (const file of await segmentsOf(daemon)) await writeFile(file, Buffer.alloc(MIB, "damage"), { flag: "r+" });
    const uncached = python(`
      import os
      fd = os.open("big", os.O_RDONLY)
      os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)`);
    await daemon.bash(uncached);
    const expected = await ws.bytes("big");
    const tail = () => daemon.bash("tail -c 100000 big > ../tail");
    expect((await countsOver(daemon, tail)).chunksReceived).toBeGreaterThan(0);
    expect((await readFile(daemon.path("../tail"))).equals(expected.subarray(-100_000))).toBe(true);
    expect((await readFile(daemon.path("big"))).equals(expected)).toBe(true);
  });

  test.runIf(needs(process.getuid?.() === 0, "root, to mount a small disk"))(
    "a full cache disk gives ENOSPC, and deleting files cures it",
    async () => {
      const { ws, daemon, sh } = await rig.mount();
      await daemon.kill("SIGTERM");
      await bash(`mount -t tmpfs -o size=6m tmpfs ${daemon.cache}`, "/");
      try {
        await daemon.start();
        await sh("head -c 20M /dev/urandom > larger-than-the-disk; echo old > old");
        await bash(`cat /dev/zero > ${daemon.cache}/filler 2>/dev/null || true`, "/");
        await sh("rm larger-than-the-disk");
        await expect(daemon.bash(`exec 3> open; rm open; head -c 7M /dev/urandom >&3`)).rejects.toThrow(
          "No space left",
        );
        await bash(`cat /dev/zero >> ${daemon.cache}/filler 2>/dev/null || true`, "/");
        await sh("rm old");
        await bash(`rm ${daemon.cache}/filler`, "/");
        await sh("head -c 1M /dev/urandom > new");
        expect((await ws.exec("ls; wc -c < new")).stdout).toBe(`new\n${MIB}\n`);
      } finally {
        await daemon.kill("SIGTERM");
        await bash(`umount ${daemon.cache}`, "/");
      }
    },
  );

  test.runIf(needs(process.getuid?.() === 0, "root, to mount a small disk"))(
    "the cache leaves half of a small disk to the commands",
    async () => {
      const { daemon, sh } = await rig.mount();
      await daemon.kill("SIGTERM");
      await bash(`mount -t tmpfs -o size=48m tmpfs ${daemon.cache}`, "/");
      try {
        await daemon.start();
        await sh("head -c 40M /dev/urandom > large");
        await eventually(async () => {
          const { bavail, bsize } = await statfs(daemon.cache);
          expect(bavail * bsize).toBeGreaterThan(24 * MIB);
        });
      } finally {
        await daemon.kill("SIGTERM");
        await bash(`umount ${daemon.cache}`, "/");
      }
    },
  );

  // These mostly wait out real timeouts. Their daemons last to the file's end, so that none ends another's.
  test.concurrent("with the object away, cached reads and writes go on up to the cap, and other reads fail with EIO", async () => {
    const mounted = await rig.mountForAll({ args: ["--timeout", "0.5", "--max-pending", "2M"] });
    const { ws, daemon, sh, proxy } = mounted;
    await ws.write("cold", randomBytes(5000));
    await sh("head -c 5000 /dev/urandom > warm");
    await goOffline(mounted);
    await daemon.bash("cat warm > again; mkdir d; echo offline > d/f");
    await expect(readFile(daemon.path("cold"))).rejects.toMatchObject({ code: "EIO" });
    await expect(daemon.bash("sync d/f")).rejects.toThrow("Input/output error");
    await expect(writeFile(daemon.path("much"), randomBytes(5 * MIB))).rejects.toMatchObject({ code: "ENOSPC" });
    proxy.restore();
    // With so short a timeout a slow answer is an EIO too, so the read follows the chunk that the failed one asked for.
    await eventually(async () => expect((await countsOf(daemon)).chunksReceived).toBe(1));
    expect(await readFile(daemon.path("cold"))).toEqual(await ws.bytes("cold"));
    await sh("true");
    expect(await ws.read("d/f")).toBe("offline\n");
  });

  test.concurrent("a daemon that is killed while it waits on its own mount still dies", async () => {
    const mounted = await rig.mountForAll();
    const { ws, daemon, proxy } = mounted;
    await mounted.sh("mkdir d; ls d");
    // The fsync holds the directory until its commit is acknowledged, and the invalidation waits for the directory.
    proxy.delayMs = 1000;
    const syncing = daemon.bash("while :; do touch d/local; sync d; done").catch(String);
    const threads = async () => {
      await ws.write(`d/${randomBytes(4).toString("hex")}`, "x");
      return bash(`cat /proc/${daemon.child.process.pid}/task/*/stat`, "/").catch(String);
    };
    await eventually(async () => expect(await threads()).toMatch(/\) D /), 100);
    await daemon.kill();
    await syncing;
    expect(await isMounted(daemon.mount)).toBe(true);
  });

  test.concurrent("a daemon that cannot start says why in one line, and leaves the running one alone", async () => {
    const { ws, daemon, sh } = await rig.mountForAll();
    const folder = (name) => join(daemon.cache, "..", name);
    const refusal = async (changes, token = rig.server.token) => {
      const flags = {
        "--url": ws.url,
        "--mount": folder("m"),
        "--cache": folder("c"),
        "--backend": BACKEND,
        ...changes,
      };
      const { code, stderr } = await run(process.execPath, [wsdPath, ...Object.entries(flags).flat()], {
        env: { DWS_TOKEN: token },
      });
      expect({ code, lines: stderr.trim().split("\n").length }, stderr).toEqual({ code: 1, lines: 1 });
      return stderr;
    };
    const closed = await rig.mountForAll();
    await closed.daemon.kill("SIGTERM");
    closed.proxy.partition();
    await mkdir(folder("m"));
    expect(await refusal({ "--mount": daemon.mount })).toMatch(/busy/);
    // It waits a while for the cache's lock, and the others need not wait for that.
    const locked = refusal({ "--mount": folder("other"), "--cache": daemon.cache });
    expect(await refusal({ "--cache": closed.daemon.cache })).toMatch(/another workspace/);
    expect(await refusal({ "--cache": folder("m/cache") })).toMatch(/cannot be in the mount/);
    expect(await refusal({ "--url": `${closed.proxy.url}/c/x`, "--dial-timeout": "0.2" })).toMatch(/cannot reach/);
    expect(await refusal({}, "wrong")).toMatch(/401/);
    expect(await refusal({}, "")).toMatch(/DWS_TOKEN/);
    expect(await locked).toMatch(/another daemon/);
    expect((await sh("env")).stdout).not.toContain(rig.server.token);
  });
});
