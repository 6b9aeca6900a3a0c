/** Writes into files that exist: what they download, what they send, and what becomes of half a window. */
import { createHash, randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { obstacleTo } from "../../packages/wsd/src/driver-choice.ts";
import { needs } from "../harness/needs.ts";
import { canMount, countsOver, eventually, goOffline, NO_COMMIT_TIMER, python, useServer } from "./rig.ts";

const KIB = 1024;
const MIB = 1024 * KIB;

const rig = useServer();

const put = (offset: number, length: number) =>
  `head -c ${length} /dev/zero | tr '\\0' x | dd of=data bs=${length} seek=${offset} oflag=seek_bytes iflag=fullblock conv=notrunc status=none`;

describe.runIf(canMount)("a write over a file that is not in the cache", () => {
  async function coldFile(size: number, args: string[] = []) {
    const mounted = await rig.mount({ args });
    const bytes = randomBytes(size);
    await mounted.ws.write("data", bytes);
    await mounted.sh("stat data");
    const stored = async () => (await mounted.ws.bytes("data")).equals(bytes);
    return { ...mounted, bytes, stored };
  }

  test.each([
    { block: 64 * KIB, start: 0, downloads: 0 },
    { block: 4 * KIB, start: 0, downloads: 0 },
    { block: 100_000, start: 1234, downloads: 1 },
  ])("downloads no window that blocks of $block bytes from $start cover", async ({ block, start, downloads }) => {
    const { daemon, sh, bytes, stored } = await coldFile(3 * MIB, NO_COMMIT_TIMER);
    const overwrite = python(`
      import os
      fd = os.open("data", os.O_WRONLY)
      for at in range(${start}, ${bytes.length}, ${block}): os.pwrite(fd, b"x" * min(${block}, ${bytes.length} - at), at)`);
    expect(await countsOver(daemon, () => sh(overwrite))).toMatchObject({ chunksReceived: downloads });
    bytes.fill("x", start);
    expect(await stored()).toBe(true);
  });

  test("keeps the rest of the window, for a reader and for the workspace, and goes up as a patch", async () => {
    const { proxy, sh, bytes, stored } = await coldFile(MIB, NO_COMMIT_TIMER);
    const before = proxy.bytes.up;
    const { stdout } = await sh(`${put(600 * KIB, 100)}; tail -c +${600 * KIB - 9} data | head -c 120 | base64 -w0`);
    bytes.fill("x", 600 * KIB, 600 * KIB + 100);
    expect(stdout).toBe(bytes.subarray(600 * KIB - 10, 600 * KIB + 110).toString("base64"));
    expect(await stored()).toBe(true);
    expect(proxy.bytes.up - before).toBeLessThan(8 * KIB);
  });

  test("is journalled while the link is down, and a daemon that restarts completes it", async () => {
    const mounted = await coldFile(MIB);
    const { daemon, proxy, ws, bytes, stored } = mounted;
    proxy.stall();
    await daemon.bash(`${put(0, 64 * KIB)}; mv data moved; mv moved data; echo later > after`);
    await goOffline(mounted);
    const journal = `cat ${daemon.cache}/journal.sqlite* | grep -ac '"name":"after"'`;
    await eventually(() => daemon.bash(journal));
    await daemon.kill();
    proxy.restore();
    await daemon.start();
    bytes.fill("x", 0, 64 * KIB);
    expect(await stored()).toBe(true);
    expect(await ws.read("after")).toBe("later\n");
  });
});

const DRIVERS = ["kernel", "libfuse", "mirror"].filter((driver) => needs(!obstacleTo(driver), `the ${driver} driver`));

describe.runIf(canMount)("a small write", () => {
  test.each(DRIVERS)("sends about its own size through the %s driver", async (driver) => {
    const { ws, proxy, sh } = await rig.mount({ args: ["--driver", driver] });
    await sh("head -c 900000 /dev/urandom > data");
    const before = proxy.bytes.up;
    for (const change of [put(5000, 100), "echo more >> data", "truncate -s -1000 data"]) await sh(change);
    expect(proxy.bytes.up - before).toBeLessThan(16 * KIB);
    const { stdout } = await sh("base64 -w0 data | sha256sum; stat -c %s data");
    const stored = (await ws.bytes("data")).toString("base64");
    expect(stdout).toBe(`${createHash("sha256").update(stored).digest("hex")}  -\n899005\n`);
  });
});

describe.runIf(canMount)("a command beside another's bulk upload", () => {
  async function uploading() {
    const mounted = await rig.mount();
    await mounted.sh("echo old > kept");
    // It would take longer than a test may.
    mounted.proxy.upBytesPerSecond = 1_000_000;
    await mounted.daemon.bash("head -c 64M /dev/urandom > bulk");
    const bulkSize = async () => Number((await mounted.ws.bytes("bulk").catch(() => [])).length);
    return { ...mounted, bulkSize };
  }

  test("ends with its own writes stored, sees new files, and survives a kill in that order", async () => {
    const { ws, sh, proxy, daemon, bulkSize } = await uploading();
    expect((await sh("echo hi")).stdout).toBe("hi\n");
    await sh("echo more >> kept; echo local > single");
    await ws.write("remote", "there");
    await ws.write("single", "edited");
    expect((await sh("cat remote single; mkdir out; echo hi > out/new")).stdout).toBe("thereedited");
    expect([await ws.read("out/new"), await ws.read("kept")]).toEqual(["hi\n", "old\nmore\n"]);
    expect(await bulkSize()).toBeLessThan(64 * MIB);
    await daemon.kill();
    proxy.upBytesPerSecond = Infinity;
    await daemon.start();
    expect(await bulkSize()).toBe(64 * MIB);
    expect((await sh("ls")).stdout).toBe("bulk\nkept\nout\nremote\nsingle\n");
  });

  test("keeps the time that it gave a directory, when the upload's older change to it arrives", async () => {
    const { sh, proxy } = await uploading();
    const { stdout } = await sh("echo hi > note; stat -c %y .");
    proxy.upBytesPerSecond = Infinity;
    await sh("sync .");
    expect((await sh("stat -c %y .")).stdout).toBe(stdout);
  });

  test("waits for that upload too if it calls fsync, which covers every earlier write", async () => {
    const { sh, proxy, bulkSize } = await uploading();
    proxy.upBytesPerSecond = 40_000_000;
    await sh("echo hi > single; sync single");
    expect(await bulkSize()).toBe(64 * MIB);
  });
});
