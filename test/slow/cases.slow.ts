/** Faults that people have met in similar systems, each at the size that showed it. */
import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { localFs } from "../../packages/workspace/test/local-workspace.ts";
import { EVERYTHING, makeFiles } from "../history-checks.ts";
import { canMount, countsOver, python, useServer } from "../mount/rig.ts";

const MIB = 1024 * 1024;
const FILES = 5000;

async function storedBytes(ws) {
  await ws.json("/gc", EVERYTHING);
  return (await ws.json("/status")).databaseBytes;
}

describe.runIf(canMount)("what stays stored after a collection", () => {
  const rig = useServer();

  test("10 MiB that were overwritten 50 times take about 10 MiB", async () => {
    const ws = rig.server.workspace();
    for (let i = 0; i < 50; i++) await ws.write("f", randomBytes(10 * MIB));
    expect(await storedBytes(ws)).toBeLessThan(11 * MIB);
  });

  test("64 MiB that were written in pieces of 4 KiB are 128 chunks, and take no more through the mount", async () => {
    const { core, fs } = localFs();
    await fs.writeFile("/workspace/f", ReadableStream.from(Array.from({ length: 16_384 }, () => randomBytes(4096))));
    expect(core.store.chunks.rows.list(-1, 20_000)).toHaveLength(128);
    const { ws, sh } = await rig.mount();
    await sh("dd if=/dev/urandom of=f bs=4k count=16384");
    expect(await storedBytes(ws)).toBeLessThan(66 * MIB);
  });

  test("1,000 appends of 100 bytes take about 100 KB, beside their events", async () => {
    const ws = rig.server.workspace();
    const append = async (name, bytes) => {
      for (let i = 0; i < 1000; i++) {
        const response = await ws.fetch(`/file/workspace/${name}?append=true`, { method: "PUT", body: bytes() });
        expect([response.status, await response.json()]).toMatchObject([200, {}]);
      }
      return storedBytes(ws);
    };
    const empty = await storedBytes(ws);
    const zeros = await append("zeros", () => Buffer.alloc(100));
    const random = await append("random", () => randomBytes(100));
    expect((await ws.bytes("random")).length).toBe(100_000);
    // Zeros store nothing, so their appends show what the events take.
    expect(random - zeros - (zeros - empty)).toBeLessThan(130_000);
  });
});

describe.runIf(canMount)("many files at once", () => {
  const rig = useServer();

  test("a tree of 5,000 files is whole after the object is killed while the worker backend moves it", async () => {
    const ws = rig.server.workspace();
    await makeFiles(ws, FILES, () => "x");
    const rev = async () => (await ws.json("/status")).rev;
    const start = await rev();
    const moving = ws.exec("while mv tree moved && mv moved tree; do :; done").then(JSON.stringify, () => "cut short");
    await expect.poll(rev).toBeGreaterThan(start + 10);
    await rig.server.restart();
    expect(await moving).toBe("cut short");
    expect((await ws.exec("ls; find . -type f | wc -l")).stdout).toMatch(/^(tree|moved)\n5000\n$/);
    expect(await ws.json("/fsck")).toEqual({ problems: [] });
  });

  test("a git clone of 5,000 files does not wait for the object, 50 ms away, for each", async () => {
    const { daemon, proxy, sh } = await rig.mount();
    const origin = `${daemon.cache}/../origin`;
    const history = python(`
      print("commit refs/heads/main\\ncommitter Test <test@example.com> 0 +0000\\ndata 0")
      for i in range(${FILES}): print(f"M 644 inline d{i // 100}/f{i}\\ndata <<END\\n{i}\\nEND")`);
    await sh(`git init -q --bare -b main ${origin}; {\n${history}} | git -C ${origin} fast-import --quiet`);
    proxy.delayMs = 25;
    const { calls } = await countsOver(daemon, async () => {
      expect((await sh(`git clone -q ${origin} clone`)).changeCount).toBeGreaterThan(FILES);
    });
    expect(calls).toBeLessThan(FILES / 20);
  });
});
